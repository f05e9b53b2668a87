"""Choosing devices and counting cores."""

import os
import re

import torch

from torchmes.errors import SettingsError


def devices(name: str | torch.device = "auto") -> list[torch.device]:
    """`auto` and `cuda` give every GPU; `auto` falls back to the CPU."""
    name, count = str(name), torch.cuda.device_count() if str(name) != "cpu" and torch.cuda.is_available() else 0
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise SettingsError(f"device {name!r} is not one of auto, cpu, cuda, cuda:N")
    if name == "cpu" or (name == "auto" and not count):
        return [torch.device("cpu")]
    indices = [int(name.removeprefix("cuda:"))] if ":" in name else range(max(count, 1))
    if max(indices) >= count:
        raise SettingsError(f"device {name!r} was asked for, but torch sees {count} CUDA device(s)")
    return [torch.device("cuda", index) for index in indices]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
