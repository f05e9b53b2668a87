"""The flow methods that extraction can use, behind one interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from torchmes.errors import SettingsError
from torchmes.flow.schedule import REFERENCE, TUNED, Schedule
from torchmes.flow.solver import grey_levels, pyramid, solve


class FlowMethod(Protocol):
    """Each frame is in several pairs, so the work on single frames is split from the work on pairs."""

    def prepare(self, frames: Tensor) -> list[Tensor]:
        """What the method needs of `(B, 1, H, W)` `frames`, as tensors with one row per frame."""

    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        """Flow `(B, 2, H, W)` in pixels from the prepared frames `first` to `second`."""


@dataclass(frozen=True)
class TVL1:
    """Our TV-L1 as a `FlowMethod`, with the work of a `schedule`. A frame is prepared by building its pyramid."""

    schedule: Schedule = TUNED

    def prepare(self, frames: Tensor) -> list[Tensor]:
        """The pyramids of `(B, 1, H, W)` `frames`."""
        return pyramid(frames, self.schedule)

    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        """Flow `(B, 2, H, W)` in pixels from the pyramids `first` to `second`."""
        return solve(first, second, self.schedule)


class OpenCVTVL1:
    """OpenCV's own DualTVL1 as a `FlowMethod`, with its defaults. It runs on the CPU wherever the frames are."""

    def prepare(self, frames: Tensor) -> list[Tensor]:
        """`(B, 1, H, W)` `frames` as floats in [0, 1]."""
        return [grey_levels(frames) / 255]

    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        """Flow `(B, 2, H, W)` in pixels from the prepared frames `first` to `second`."""
        from cv2 import optflow

        pairs = zip(first[0][:, 0].cpu().numpy(), second[0][:, 0].cpu().numpy(), strict=True)
        # A small image lowers the object's number of scales for good, so each pair gets a new one.
        flows = [optflow.DualTVL1OpticalFlow.create().calc(a, b, np.empty((*a.shape, 2), "f")) for a, b in pairs]
        return torch.from_numpy(np.stack(flows)).permute(0, 3, 1, 2).to(first[0].device)


def flow_method(name: str, *, device: torch.device, raft_weights: Path | None = None) -> FlowMethod:
    """The method of this `name`, as `--flow` takes it. RAFT is put on `device`, with `raft_weights` if given."""
    if name == "raft":
        from torchmes.flow.raft import Raft

        return Raft(raft_weights, device=device)
    methods: dict[str, FlowMethod] = {"tvl1": TVL1(), "tvl1-reference": TVL1(REFERENCE), "opencv": OpenCVTVL1()}
    if name not in methods:
        raise SettingsError(f"flow {name!r} stands for a function; give that in Python, as torchmes.spot(..., flow=f)")
    return methods[name]


def flow_between(method: FlowMethod, a: Tensor, b: Tensor) -> Tensor:
    """Flow `(B, 2, H, W)` in pixels by a `method`, from `a` to `b`: `(B, 1, H, W)`, uint8 or float in [0, 1]."""
    return method.between(method.prepare(a), method.prepare(b))
