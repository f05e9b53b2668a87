"""What a run may use: its devices, cores and memory."""

import math
import os
import re
import sys
import threading
import warnings

import torch

from torchmes.devices import cgroups
from torchmes.devices.driver import why_no_gpu
from torchmes.errors import SettingsError

_loading_solvers = threading.Lock()


class DeviceNote(UserWarning):
    """The results are right, but the machine could give them sooner. The command prints it as a note."""


def devices(name: str | torch.device = "auto") -> list[torch.device]:
    """The devices that a name stands for, ready for use from any number of threads.

    Args:
        name: `cpu`, `cuda:N`, `cuda` for every GPU, or `auto` for every GPU or else the CPU. If the machine has a GPU
            that torch cannot use, `auto` warns with a `DeviceNote`. A device that was named and is missing is an error.

    >>> devices("cpu")
    [device(type='cpu')]
    """
    name = str(name)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise SettingsError(f"device {name!r} is not one of auto, cpu, cuda, cuda:N")
    if name == "cpu":
        return [torch.device("cpu")]

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    indices = [int(name.removeprefix("cuda:"))] if ":" in name else range(count)
    gpus = [torch.device("cuda", index) for index in indices if index < count]
    obstacle = _why_unusable(gpus) if count else why_no_gpu()
    if gpus and not obstacle:
        return gpus
    if name != "auto":
        because = f": {obstacle}" if obstacle else ""
        raise SettingsError(f"device {name!r} was asked for, but torch sees {count} CUDA device(s){because}")
    if obstacle:
        warnings.warn(f"running on the CPU: {obstacle}", DeviceNote, stacklevel=1)
    return [torch.device("cpu")]


def _why_unusable(gpus: list[torch.device]) -> str | None:
    """What went wrong in a first computation on one of `gpus`, if anything."""
    if not gpus:
        return None
    # A cluster's processes each try their own GPU, so that they do not all take memory on the first.
    rank = int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)
    gpu = gpus[rank % len(gpus)]
    try:
        load_solvers(gpu)
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"torch {torch.__version__} cannot compute on {gpu} ({cause})"
    return None


def load_solvers(device: torch.device) -> None:
    """Make torch load its linear solvers for `device`. Two threads that do so together fail (pytorch#90613)."""
    with _loading_solvers:
        identity = torch.eye(2, device=device)
        torch.linalg.solve_ex(identity, identity)


def usable_cores() -> int:
    """How many cores this process can keep busy, given its affinity and its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cgroups.cpu_quota()))


def usable_memory() -> int:
    """The bytes that this process and its workers may take in all: the machine's memory, or its container's limit."""
    # Windows has no sysconf, and is taken to have enough.
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else sys.maxsize
    return int(min(physical, cgroups.memory_limit()))
