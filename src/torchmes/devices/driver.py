"""What NVIDIA's driver says of the machine, whether or not torch can use it."""

import os
import subprocess
from typing import NamedTuple

import torch

_QUERY = ("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
_TIMEOUT_S = 10  # an idle driver takes a few seconds to wake


class Card(NamedTuple):
    """A GPU's model, and the version of its driver."""

    name: str
    driver: str


def cards() -> list[Card]:
    """The machine's NVIDIA GPUs. There are none without a working driver."""
    try:
        answer = subprocess.run(_QUERY, capture_output=True, text=True, timeout=_TIMEOUT_S, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return [Card(*line.rsplit(", ", 1)) for line in answer.stdout.splitlines() if ", " in line]


def why_no_gpu() -> str | None:
    """Why torch sees no GPU, and what to do. It is None if the machine has none, or the user has hidden them."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not (found := cards()):
        return None
    card = found[0]
    start = f"this machine has a GPU ({card.name}), but torch {torch.__version__}"
    if torch.version.cuda is None:
        return f"{start} was built without CUDA; install a CUDA build from pytorch.org"
    advice = "install a torch for an older CUDA from pytorch.org, or update the driver"
    if visible is not None:
        advice = f"check CUDA_VISIBLE_DEVICES, {advice}"
    return f"{start}, built for CUDA {torch.version.cuda}, cannot use it with driver {card.driver}; {advice}"
