"""A coarse sample of a crop's colours. Crops are grey, and with this the report shows them in colour."""

import cv2
import numpy as np

from torchmes.face.boxes import box_axes
from torchmes.io.frames import Picture

COLOURS_PX = 24
"""Samples along a crop's side. By eye, the fewest at which lips and teeth keep their own colours."""
_STEPS = np.arange(COLOURS_PX) - (COLOURS_PX - 1) / 2
_GRID = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1)


def crop_colours(picture: Picture, box: np.ndarray) -> np.ndarray:
    """`(COLOURS_PX, COLOURS_PX, 3)` uint8 RGB, evenly spread over a crop.

    Args:
        picture: The whole frame.
        box: `(4,)`: the crop, as in `face.boxes`.
    """
    points = np.rint(_GRID @ box_axes(box, COLOURS_PX) + box[:2]).astype(np.intp)
    rgb = picture.rgb()
    return rgb[points[..., 1].clip(0, rgb.shape[0] - 1), points[..., 0].clip(0, rgb.shape[1] - 1)]


def coloured(crop: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """`(H, W, 3)` uint8 RGB, with the detail of a grey crop and the colours of its sample.

    Args:
        crop: `(H, W)` uint8.
        colours: What `crop_colours` gave for it.
    """
    height, width = crop.shape
    planes = cv2.resize(cv2.cvtColor(colours, cv2.COLOR_RGB2YCrCb), (width, height))
    planes[..., 0] = crop
    return cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)
