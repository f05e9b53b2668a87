"""The limits that a container or a batch job sets through Linux's control groups (cgroups), versions 1 and 2."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path("/")
"""Where `proc` and `sys` are."""


def cpu_quota() -> float:
    """How many cores' worth of time this process may take. It is infinite without a quota."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        # Version 2 has the quota and its period in one file, and version 1 in two.
        numbers = _numbers(group / "cpu.max")
        numbers = numbers or _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        if len(numbers) == 2:
            quota_us, period_us = numbers
            quotas.append(quota_us / period_us)
    return min(quotas)


def memory_limit() -> float:
    """How many bytes this process's group may take. It is infinite without a limit."""
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [limit for group in _groups("memory") for name in names for limit in _numbers(group / name)]
    return min(limits, default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all groups above it, as each of their limits holds.

    A container often sees its own group at the top, so some of these folders may not exist.
    """
    mount = ROOT / "sys/fs/cgroup"
    for line in _text(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, place = line.split(":", 2)
        is_version_2 = not controllers
        if is_version_2 or controller in controllers.split(","):
            top = mount if is_version_2 else mount / controller
            own = PurePosixPath(place.lstrip("/"))
            yield from (top / group for group in (own, *own.parents))


def _numbers(file: Path) -> list[int]:
    """The numbers in a file. `max` and `-1`, which mean no limit, are left out."""
    return [int(word) for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
