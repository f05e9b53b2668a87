"""Made-up chunks, for tests of the device half of extraction."""

import numpy as np
import torch
import torch.nn.functional as F

from torchmes.bench.pairs import scenes
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.measure import _COPIED_FIELDS
from torchmes.face.regions import PX_PER_PD, STEADY_POINTS, TEMPLATE, region_centres

POINTS = np.float32(np.r_[region_centres(TEMPLATE), TEMPLATE[STEADY_POINTS]] * PX_PER_PD + (63.5, 37.4, 0))


def drifting_rows(count=16):
    """A texture that slides a pixel to the right every four rows."""
    scene = F.interpolate(scenes(1, size=140), scale_factor=4 / 3, mode="bilinear")
    views = torch.cat([scene[..., :512, 40 - row : 552 - row] for row in range(count)])
    return {name: np.zeros(count, np.int32) for name in _COPIED_FIELDS} | {
        "frame": np.arange(count, dtype=np.int32),
        "crops": (F.avg_pool2d(views, 4)[:, 0] * 255).byte().numpy(),
        "points": np.tile(POINTS, (count, 1, 1)),
        "in_view": np.ones((count, len(POINTS)), bool),
    }


def chunk(rows, part=slice(None)):
    return Chunk({name: values[part] for name, values in rows.items()}, 0, (3, 8), 30, 30, 16)
