"""torchvision's RAFT (large) as a flow method. Not tested with the published weights, only with random ones."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from torchmes.errors import SettingsError, WeightsError
from torchmes.flow.solver import grey_levels

_MIN_SIDE_PX = 128  # the correlation pyramid has four levels at an eighth of the size


class Raft:
    """`weights` is a state dict as `.safetensors` or `.pth`. Without it, torchvision downloads its default ones."""

    def __init__(self, weights: Path | None = None, *, device: torch.device | str = "cpu") -> None:
        try:
            from torchvision.models.optical_flow import Raft_Large_Weights, raft_large
        except ImportError as error:
            raise SettingsError("--flow raft needs torchvision: install torchmes with the extra [raft]") from error

        self.model = raft_large().eval().to(device)
        try:
            if weights is None:
                state = Raft_Large_Weights.DEFAULT.get_state_dict(check_hash=True, weights_only=True)
            else:
                state = load_file(weights) if weights.suffix == ".safetensors" else torch.load(weights, "cpu")
            self.model.load_state_dict(state)
        except (OSError, EOFError, RuntimeError, TypeError, pickle.UnpicklingError, SafetensorError) as error:
            raise WeightsError(
                f"{weights or 'the published RAFT weights'}: cannot be loaded ({str(error).partition(chr(10))[0]}); "
                "name a raft_large state dict with --raft-weights"
            ) from error

    def prepare(self, frames: Tensor) -> list[Tensor]:
        return [grey_levels(frames) / 127.5 - 1]

    @torch.no_grad()
    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        height, width = first[0].shape[2:]
        extra_y, extra_x = (max(_MIN_SIDE_PX - side, -side % 8) for side in (height, width))
        a, b = (F.pad(x[0], (0, extra_x, 0, extra_y), mode="replicate").expand(-1, 3, -1, -1) for x in (first, second))
        return self.model(a, b)[-1][..., :height, :width]
