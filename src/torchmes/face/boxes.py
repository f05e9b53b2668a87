"""Square, turned boxes in a picture, and cutting them out.

A box is `(centre x, centre y, side, angle)`, in pixels and radians. Pixel centres lie on whole numbers.
"""

import math

import cv2
import numpy as np

from torchmes.io.frames import Picture, shrunk_window

_BLUR_PER_STEP = 0.45  # Gaussian sigma against aliasing, in output pixels
_BLUR_KERNEL = (5, 5)
_MARGIN_STEPS = 3  # what the blur and the interpolation reach beyond a box


def box_axes(boxes: np.ndarray, size: int) -> np.ndarray:
    """`(..., 2, 2)`: the step in the picture for one cut-out pixel along x (first row) and y.

    Args:
        boxes: `(..., 4)`.
        size: The cut-outs' side in pixels.
    """
    step = boxes[..., 2] / size
    along = step * np.cos(boxes[..., 3])
    across = step * np.sin(boxes[..., 3])
    return np.stack((along, across, -across, along), axis=-1).reshape(*boxes.shape[:-1], 2, 2)


def to_picture(points: np.ndarray, boxes: np.ndarray, size: int) -> np.ndarray:
    """`(..., P, 3)` points in `size`-pixel cut-outs of `(..., 4)` boxes, as points in the picture."""
    from_centre = points[..., :2] - (size - 1) / 2
    flat = from_centre @ box_axes(boxes, size) + boxes[..., None, :2]
    depth = points[..., 2:] * boxes[..., None, 2:3] / size
    return np.concatenate((flat, depth), axis=-1)


def to_cutout(points: np.ndarray, boxes: np.ndarray, size: int) -> np.ndarray:
    """`(..., P, 3)` `points` in the picture, as points in `size`-pixel cut-outs of `(..., 4)` `boxes`."""
    from_centre = points[..., :2] - boxes[..., None, :2]
    flat = from_centre @ np.linalg.inv(box_axes(boxes, size)) + (size - 1) / 2
    depth = points[..., 2:] * size / boxes[..., None, 2:3]
    return np.concatenate((flat, depth), axis=-1)


def same_place(box: np.ndarray, other: np.ndarray) -> bool:
    """Whether the centre of one box lies in the other, so that both stand for one face."""
    return math.dist(box[:2], other[:2]) < max(box[2], other[2]) / 2


def box_shift(box: np.ndarray, later: np.ndarray) -> float:
    """How far a `box` moved or grew to become the `later` one, as a share of its side."""
    return float(np.abs(later - box)[:3].max() / box[2])


def cropped(picture: np.ndarray | Picture, box: np.ndarray, size: int) -> np.ndarray:
    """What lies in a box, upright and free of aliasing: `(size, size)` or `(size, size, C)` uint8.

    Args:
        picture: `(H, W)` or `(H, W, C)` uint8; or a `Picture`, for its RGB. Its edge is repeated outside.
        box: `(4,)`.
        size: The result's side in pixels.
    """
    x, y, side, angle = box.tolist()
    cos, sin = math.cos(angle), math.sin(angle)
    step = side / size

    # First average whole squares of pixels. They lie on a fixed grid, so that a moving box averages the same pixels.
    shrink = max(1, int(step))
    reach = side / 2 * (abs(cos) + abs(sin)) + _MARGIN_STEPS * max(step, 1)
    left = math.floor((x - reach) / shrink) * shrink
    top = math.floor((y - reach) / shrink) * shrink
    width = math.ceil(2 * reach / shrink) * shrink
    if isinstance(picture, np.ndarray):
        part = shrunk_window(picture, left, top, width, width, shrink)
    else:
        part = picture.rgb_window(left, top, width, width, shrink)

    # Then blur by as much as the averaging has left to do.
    variance = (_BLUR_PER_STEP * step) ** 2 - (shrink**2 + 1) / 12
    if variance > 0:
        part = cv2.GaussianBlur(part, _BLUR_KERNEL, math.sqrt(variance) / shrink)

    along, across = cos * step / shrink, sin * step / shrink
    middle = (size - 1) / 2
    origin_x = (x - left + 0.5) / shrink - 0.5 - middle * (along - across)
    origin_y = (y - top + 0.5) / shrink - 0.5 - middle * (along + across)
    to_part = np.array([[along, -across, origin_x], [across, along, origin_y]])
    return cv2.warpAffine(part, to_part, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
