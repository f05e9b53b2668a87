"""Google's face detector (BlazeFace) and Face Mesh. Each takes one square cut-out at a time."""

from pathlib import Path

import numpy as np

from torchmes.face import weights
from torchmes.face.tflite_graph import TFLiteGraph


class BlazeFace:
    """The short-range face detector.

    Args:
        folder: Holds the model's file, in place of the cache.
    """

    SIZE = 128
    _ANCHOR_GRIDS = ((16, 2), (8, 6))  # cells a side, and anchors in each cell

    def __init__(self, folder: Path | None = None) -> None:
        self._graph = TFLiteGraph(weights.model_file(weights.DETECTOR, folder))
        grids = []
        for cells, per_cell in self._ANCHOR_GRIDS:
            along_side = (np.arange(cells) + 0.5) * self.SIZE / cells - 0.5
            centres = np.stack(np.meshgrid(along_side, along_side), axis=-1).reshape(-1, 2)
            grids.append(centres.repeat(per_cell, axis=0))
        self._anchors = np.concatenate(grids)

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes `(896, 4)` in the image's pixels, as in `face.boxes`, and the log-odds `(896,)` that each is a face.

        Args:
            image: `(128, 128, 3)` uint8 RGB.
        """
        raw, logits = self._graph(image / np.float32(127.5) - 1)
        centres = raw[:, :2] + self._anchors
        sides = np.maximum(raw[:, 2], raw[:, 3])
        between_eyes = raw[:, 6:8] - raw[:, 4:6]
        angles = np.arctan2(between_eyes[:, 1], between_eyes[:, 0])
        return np.column_stack((centres, sides, angles)), logits[:, 0]


class FaceMesh:
    """468 points in 3D, from an upright cut-out of `MARGIN` times the face's box.

    Args:
        folder: Holds the model's file, in place of the cache.
    """

    SIZE = 192
    MARGIN = 1.5
    _FEATURE_TENSORS = (83, 113, 141)  # the last activations at 24, 12 and 6 cells a side
    _PIXEL_CENTRE = (0.5, 0.5, 0)  # the model counts from a pixel's corner

    def __init__(self, folder: Path | None = None) -> None:
        self._graph = TFLiteGraph(weights.model_file(weights.MESH, folder), self._FEATURE_TENSORS)

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, float, list[np.ndarray]]:
        """Points `(468, 3)` in the image's pixels, the log-odds of a face, and inner feature maps `(side, side, C)`.

        Args:
            image: `(192, 192, 3)` uint8 RGB.
        """
        points, presence, *feature_maps = self._graph(image * np.float32(1 / 255))
        return points.reshape(-1, 3) - self._PIXEL_CENTRE, presence.item(), feature_maps
