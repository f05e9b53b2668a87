"""Run commands on the stand-in GPU: `python -m tests.devices.on_stand_in COMMANDS.json RESULTS.json`."""

import json
import sys
import traceback
from pathlib import Path

import torch

from tests.devices import stand_in
from tests.support import run


def outcome(arguments):
    for counter in (stand_in.waits, stand_in.unrepeatable, stand_in.operations):
        counter.clear()
    try:
        result = vars(run(*arguments, "--device", "cuda"))
    except Exception:
        result = {"status": None, "out": "", "err": traceback.format_exc()}
    counts = {"waits": dict(stand_in.waits.most_common()), "unrepeatable": dict(stand_in.unrepeatable)}
    return result | counts | {"operations": stand_in.operations.total()}


def refusals():
    """What the stand-in says to some faults, which shows that it would catch them."""
    ones = torch.ones(2, device="cuda")
    faults = {
        "mixed": lambda: ones + torch.ones(2),
        "index": lambda: torch.ones(2)[ones.long()],
        "numpy": ones.numpy,
        "generator": lambda: torch.rand(2, device="cuda", generator=torch.Generator()),
        "integers": lambda: ones.long() @ ones.long(),
    }
    refused = []
    for name, fault in faults.items():
        try:
            fault()
        except RuntimeError:
            refused.append(name)
    stand_in.waits.clear()
    _ = ones[0].item(), ones[ones > 0], ones.cpu(), ones.sum() + torch.tensor(1)
    return {"refused": refused, "waits": stand_in.waits.total()}


if __name__ == "__main__":
    commands = json.loads(Path(sys.argv[1]).read_text())
    stand_in.install()
    results = {"itself": refusals()} | {name: outcome(arguments) for name, arguments in commands.items()}
    Path(sys.argv[2]).write_text(json.dumps(results, indent=1))
