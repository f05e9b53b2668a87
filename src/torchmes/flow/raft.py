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

_CELL_PX = 8  # RAFT works on cells of this side
_MIN_SIDE_PX = 128  # its correlation pyramid halves the cells three times, and needs two left
MAX_CELLS = 65_535
"""Each cell of each pair is one item of a `grid_sample` batch, and cuDNN's fails on more (pytorch#88380)."""


class Raft:
    """A `FlowMethod`.

    Args:
        weights: A state dict as `.safetensors` or `.pth`. Without it, torchvision downloads its default ones.
        device: Where the network runs.
    """

    def __init__(self, weights: Path | None = None, *, device: torch.device | str = "cpu") -> None:
        try:
            from torchvision.models.optical_flow import Raft_Large_Weights, raft_large
        except ImportError as error:
            raise SettingsError("--flow raft needs torchvision: install torchmes with the extra [raft]") from error

        self.model = raft_large().eval().to(device)
        try:
            if weights is None:
                state = Raft_Large_Weights.DEFAULT.get_state_dict(check_hash=True, weights_only=True)
            elif weights.suffix == ".safetensors":
                state = load_file(weights)
            else:
                state = torch.load(weights, "cpu", weights_only=True)
            self.model.load_state_dict(state)
        except (OSError, EOFError, RuntimeError, TypeError, pickle.UnpicklingError, SafetensorError) as error:
            cause = str(error).partition("\n")[0]
            raise WeightsError(
                f"{weights or 'the published RAFT weights'}: cannot be loaded ({cause}); "
                "name a raft_large state dict with --raft-weights"
            ) from error

    def prepare(self, frames: Tensor) -> list[Tensor]:
        """`(B, 1, H, W)` `frames` in the network's range, from -1 to 1."""
        return [grey_levels(frames) / 127.5 - 1]

    @torch.no_grad()
    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        """Flow `(B, 2, H, W)` in pixels from the prepared frames `first` to `second`."""
        height, width = first[0].shape[2:]
        a, b = _padded_rgb(first[0]), _padded_rgb(second[0])
        cells_per_pair = a.shape[2] * a.shape[3] // _CELL_PX**2
        at_once = max(1, MAX_CELLS // cells_per_pair)
        batches = zip(a.split(at_once), b.split(at_once), strict=True)
        flows = [self.model(*batch)[-1] for batch in batches]  # the last of its refinements
        return torch.cat(flows)[..., :height, :width]


def _padded_rgb(images: Tensor) -> Tensor:
    """Grey images with three channels, and with sides that RAFT takes."""
    extra_y, extra_x = (max(_MIN_SIDE_PX - side, -side % _CELL_PX) for side in images.shape[2:])
    return F.pad(images, (0, extra_x, 0, extra_y), mode="replicate").expand(-1, 3, -1, -1)
