"""Trying each Triton kernel on a GPU before it is used there. One that fails leaves its step to plain torch."""

import threading
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torchmes.devices import DeviceNote
from torchmes.flow import plain
from torchmes.flow.schedule import Level

TOLERANCE = 1e-3
"""The largest difference allowed, as a share of the largest value. Rounding gives about 1e-5, and a fault over 0.01."""
_SIZES = ((17, 30), (64, 64), (70, 131))  # one for each tile, and one that takes several
_LEVEL = Level(warps=1, iterations=12, data_weight=0.15, theta=0.3)  # more iterations than one launch does
_first_use = threading.Lock()


class Verdict(NamedTuple):
    """How one kernel did on one GPU."""

    step: Callable[..., Tensor]
    """The kernel if it passed, and else the step's plain version."""
    difference: float | None
    """From plain torch, in the measure of `TOLERANCE`. None if the kernel did not run."""
    problem: str | None


def cuda_steps(device: torch.device) -> plain.Steps:
    """The fastest steps that are right on `device`. The first call checks them, and warns of each that is not used."""
    return plain.Steps(**{name: verdict.step for name, verdict in verdicts(device).items()})


def verdicts(device: torch.device) -> dict[str, Verdict]:
    """How the kernel for each of `plain.Steps` did on `device`. Each is tried once in a process."""
    with _first_use:
        return _verdicts(device)


@cache
def _verdicts(device: torch.device) -> dict[str, Verdict]:
    found = {name: _verdict(name, device) for name in plain.Steps._fields}
    for problem in dict.fromkeys(verdict.problem for verdict in found.values() if verdict.problem):
        warnings.warn(f"flow runs in plain torch on {device}, which is slower: {problem}", DeviceNote, stacklevel=1)
    return found


def _verdict(name: str, device: torch.device) -> Verdict:
    reference = getattr(plain, name)
    try:
        kernel = _kernel(name)
        differences = [_difference(kernel(*inputs), reference(*inputs)) for inputs in _trials(name, device)]
    except torch.OutOfMemoryError:
        raise  # that says nothing about the kernel
    except Exception as error:  # Triton, its compiler and the driver each have errors of their own
        return Verdict(reference, None, _explained(error))
    difference = torch.stack(differences).max().item()
    if not difference <= TOLERANCE:
        problem = f"the {name} kernel differs from it by {difference:.1e}; please report `torchmes doctor`'s output"
        return Verdict(reference, difference, problem)
    return Verdict(kernel, difference, None)


def _kernel(name: str) -> Callable[..., Tensor]:
    return getattr(import_module(f"torchmes.flow.cuda.{name}"), name)


def _trials(name: str, device: torch.device) -> Iterator[tuple[Any, ...]]:
    """A step's arguments: random images, and flow of a few pixels that leaves them at the borders."""
    generator = torch.Generator().manual_seed(0)
    for size in _SIZES:
        noise = torch.rand(4, 2, *size, generator=generator, dtype=torch.float32, device="cpu").to(device)
        first, second = (255 * noise[:2]).split(1, dim=1)
        state = plain.new_state(8 * noise[2:] - 4)
        flow = state[:, :2]
        yield (first, second, flow) if name == "linearize" else (state, plain.linearize(first, second, flow), _LEVEL)


def _difference(result: Tensor, expected: Tensor) -> Tensor:
    return (result - expected).abs().max() / expected.abs().max()


def _explained(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "triton":
        return "Triton is not installed"
    lines = str(error).strip().splitlines() or [""]
    return f"Triton, which needs a C compiler and Python's headers, failed with {type(error).__name__}: {lines[-1]}"
