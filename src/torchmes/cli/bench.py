"""`torchmes bench`."""

from enum import StrEnum
from importlib import import_module
from typing import Annotated

from typer import Option

from torchmes.cli import options


class Part(StrEnum):
    """The modules of `torchmes.bench` that have `rows`."""

    kernels = "kernels"
    video = "video"
    intensity = "intensity"
    blendshapes = "blendshapes"


def bench(
    device: options.Device = "auto",
    only: Annotated[list[Part] | None, Option(help="Run just this part. Repeatable.")] = None,
    full: Annotated[bool, Option("--full", help="Also time a tenfold corpus and sweeps of 100 settings.")] = False,
    weights: options.Weights = None,
) -> None:
    """Check each kernel against plain torch, then time each stage beside its peer.

    \b
      torchmes bench
      torchmes bench --device cuda:0 --only kernels
    """
    import platform

    import torch

    from torchmes.devices import devices, usable_cores
    from torchmes.errors import WeightsError

    chosen = devices(device)[0]
    hardware = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else f"{platform.machine()} CPU"
    print(f"{hardware}, {usable_cores()} core(s), torch {torch.__version__}. Kernels and their peers run on one core.")
    arguments = {Part.kernels: (chosen,), Part.video: (chosen, weights, full), Part.intensity: (chosen,)}
    for part in only or Part:
        try:
            for what, ours, peer in import_module(f"torchmes.bench.{part}").rows(*arguments.get(part, ())):
                print(f"{what:<50}  {ours:<42}  {peer}".rstrip(), flush=True)
        except (ImportError, WeightsError) as error:
            print(f"{part:<50}  skipped: {error}")
