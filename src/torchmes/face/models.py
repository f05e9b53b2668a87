"""BlazeFace and Face Mesh as batched torch modules."""

from pathlib import Path

import torch
from torch import Tensor, nn

from torchmes.face import weights
from torchmes.face.tflite_graph import TFLiteGraph


class BlazeFace(nn.Module):
    """The short-range face detector."""

    SIZE = 128
    anchors: Tensor

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__()
        self.graph = TFLiteGraph(weights.model_file(weights.DETECTOR, folder))
        layers = []
        for cells, per_cell in ((16, 2), (8, 6)):
            centres = (torch.arange(cells) + 0.5) * self.SIZE / cells - 0.5
            layers.append(torch.cartesian_prod(centres, centres).flip(1).repeat_interleave(per_cell, dim=0))
        self.register_buffer("anchors", torch.cat(layers))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """`(B, 3, 128, 128)` RGB from 0 to 255 to boxes `(B, 896, 4)`, as in `face.boxes`, and scores `(B, 896)`."""
        raw, logits = self.graph(images / 127.5 - 1)
        between_eyes = raw[..., 6:8] - raw[..., 4:6]
        angle = torch.atan2(between_eyes[..., 1:], between_eyes[..., :1])
        side = raw[..., 2:4].amax(-1, keepdim=True)
        return torch.cat((raw[..., :2] + self.anchors, side, angle), dim=-1), logits[..., 0].sigmoid()


class FaceMesh(nn.Module):
    """468 points in 3D, from an upright cut-out of 1.5 times the face's box."""

    SIZE = 192
    MARGIN = 1.5
    _FEATURE_LAYERS = (37, 51, 64)  # the last activations at 24, 12 and 6 cells a side

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__()
        self.graph = TFLiteGraph(weights.model_file(weights.MESH, folder), self._FEATURE_LAYERS)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Points `(B, 468, 3)` in pixels, the logit of a face `(B,)`, and inner feature maps `(B, C, side, side)`.

        Args:
            images: `(B, 3, 192, 192)` RGB from 0 to 255.
        """
        points, presence, *feature_maps = self.graph(images / 255)
        return points.reshape(-1, 468, 3) - points.new_tensor((0.5, 0.5, 0)), presence.flatten(), feature_maps
