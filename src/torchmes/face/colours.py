"""A coarse sample of a crop's colours. Crops are grey, and with this the report shows them in colour."""

import cmath
from collections.abc import Sequence

import numpy as np

from torchmes.io.frames import Picture

COLOURS_PX = 24
"""Samples along a crop's side. By eye, the fewest at which lips and teeth keep their own colours."""
ROWS_PER_SAMPLE = 5
"""Extraction samples one row in so many. By eye, a neighbour's colours will do, and every row's would be slow."""
_STEPS = (np.arange(COLOURS_PX) + 0.5) / COLOURS_PX - 0.5
_GRID = _STEPS + 1j * _STEPS[:, None]  # x + iy, in sides of the crop from its centre


def crop_colours(picture: Picture, box: np.ndarray) -> np.ndarray:
    """`(COLOURS_PX, COLOURS_PX, 3)` uint8 RGB, evenly spread over a crop.

    Args:
        picture: The whole frame.
        box: `(4,)`: the crop, as in `face.boxes`.
    """
    x, y, side, angle = box.tolist()
    points = _GRID * cmath.rect(side, angle) + complex(x + 0.5, y + 0.5)
    return picture.rgb_at(points.real.astype(np.intp), points.imag.astype(np.intp))


def nearest_samples(samples: Sequence[np.ndarray | None], crops: np.ndarray) -> np.ndarray:
    """`(N, COLOURS_PX, COLOURS_PX, 3)`: for each row, the sample of the nearest row that has one.

    Args:
        samples: For each of N rows, what `crop_colours` gave, or None.
        crops: `(N, H, W)`: their grey crops, which stand in if no row has a sample.
    """
    known = {row: sample for row, sample in enumerate(samples) if sample is not None}
    if not known:
        pixels = ((_STEPS + 0.5) * crops.shape[1]).astype(np.intp)
        return crops[:, pixels[:, None], pixels, None].repeat(3, axis=-1)
    distances = np.abs(np.arange(len(samples))[:, None] - list(known))
    return np.stack(list(known.values()))[distances.argmin(1)]


def coloured(crops: np.ndarray, colours: np.ndarray) -> list[np.ndarray]:
    """`(H, W, 3)` uint8 RGB for each of N frames, with the detail of its grey crop and the colours of its sample.

    Args:
        crops: `(N, H, W)` uint8.
        colours: `(N, COLOURS_PX, COLOURS_PX, 3)`: what `crop_colours` gave for each.
    """
    import cv2

    _, height, width = crops.shape
    samples = cv2.cvtColor(colours.reshape(-1, COLOURS_PX, 3), cv2.COLOR_RGB2YCrCb).reshape(colours.shape)
    # A video's grey levels may span only 16 to 235, so they are stretched to the brightness of the samples.
    brightness, some_greys = samples[..., 0], crops[:, ::4, ::4]
    gain = (brightness.std() + 1) / (some_greys.std() + 1)
    levels = (np.arange(256) - some_greys.mean()) * gain + brightness.mean()
    stretched = levels.round().clip(0, 255).astype(np.uint8)

    pictures = []
    for crop, sample in zip(crops, samples, strict=True):
        planes = cv2.resize(sample, (width, height))
        planes[..., 0] = cv2.LUT(crop, stretched)
        pictures.append(cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB))
    return pictures
