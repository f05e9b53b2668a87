"""Square, turned boxes in a picture, and cutting them out.

A box is `(centre x, centre y, side, angle)`, in pixels and radians. Pixel centres lie on whole numbers.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from kornia.geometry.transform import remap
from torch import Tensor

_BLUR_PER_STEP = 0.45  # Gaussian sigma against aliasing, in output pixels


def box_axes(boxes: np.ndarray, size: int) -> np.ndarray:
    """`(..., 2, 2)`: the step in the picture for one cut-out pixel along x (first row) and y."""
    along, across = (boxes[..., 2] / size * turn(boxes[..., 3]) for turn in (np.cos, np.sin))
    return np.stack((along, across, -across, along), axis=-1).reshape(*boxes.shape[:-1], 2, 2)


def to_picture(points: np.ndarray, boxes: np.ndarray, size: int) -> np.ndarray:
    """`(..., P, 3)` points in `size`-pixel cut-outs of `(..., 4)` boxes, as points in the picture."""
    flat = (points[..., :2] - (size - 1) / 2) @ box_axes(boxes, size) + boxes[..., None, :2]
    return np.concatenate((flat, points[..., 2:] * boxes[..., None, 2:3] / size), axis=-1)


def to_cutout(points: np.ndarray, boxes: np.ndarray, size: int) -> np.ndarray:
    """The inverse of `to_picture`."""
    flat = (points[..., :2] - boxes[..., None, :2]) @ np.linalg.inv(box_axes(boxes, size)) + (size - 1) / 2
    return np.concatenate((flat, points[..., 2:] * size / boxes[..., None, 2:3]), axis=-1)


def window(picture: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
    """A part of a picture, with the edge repeated where it reaches outside."""
    rows, columns = picture.shape[:2]
    x0, y0 = min(max(left, 0), columns - 1), min(max(top, 0), rows - 1)
    x1, y1 = max(min(left + width, columns), x0 + 1), max(min(top + height, rows), y0 + 1)
    part = picture[y0:y1, x0:x1]
    if part.shape[:2] == (height, width):
        return part
    spare_y, spare_x = height - len(part), width - part.shape[1]
    above, before = min(max(y0 - top, 0), spare_y), min(max(x0 - left, 0), spare_x)
    return cv2.copyMakeBorder(part, above, spare_y - above, before, spare_x - before, cv2.BORDER_REPLICATE)


def prefiltered(picture: np.ndarray, box: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The box's surroundings, made small and smooth enough to sample without aliasing, and the box within them."""
    x, y, side, angle = box.tolist()
    step = side / size
    factor = max(1, int(step))
    reach = side / 2 * (abs(math.cos(angle)) + abs(math.sin(angle))) + 3 * max(step, 1)
    count = math.ceil(2 * reach / factor)
    # On multiples of the factor, so that a moving box does not change which pixels are averaged together.
    left, top = (math.floor((centre - reach) / factor) * factor for centre in (x, y))
    part = window(picture, left, top, count * factor, count * factor)
    if factor > 1:
        part = cv2.resize(part, (count, count), interpolation=cv2.INTER_AREA)
    variance = (_BLUR_PER_STEP * step) ** 2 - (factor**2 + 1) / 12
    if variance > 0:
        part = cv2.GaussianBlur(part, (5, 5), math.sqrt(variance) / factor)
    return part, np.array([(x - left + 0.5) / factor - 0.5, (y - top + 0.5) / factor - 0.5, side / factor, angle])


def warped(parts: Sequence[tuple[np.ndarray, np.ndarray]], size: int) -> Tensor:
    """Cut-outs `(B, C, size, size)`, from 0 to 255, of what `prefiltered` gave."""
    side = max(len(part) for part, _ in parts)
    canvas = np.zeros((len(parts), side, side, *parts[0][0].shape[2:]), np.uint8)
    for sheet, (part, _) in zip(canvas, parts, strict=True):
        sheet[: len(part), : len(part)] = part
    boxes = np.stack([box for _, box in parts])
    # In `remap`'s units, from -1 to 1. A grid that is a row plus a column costs far less than `warp_affine`'s.
    axes = torch.from_numpy(box_axes(boxes, size) * (2 / (side - 1))).float()
    centres = torch.from_numpy(boxes[:, :2] * (2 / (side - 1)) - 1).float()
    steps = torch.arange(size) - (size - 1) / 2
    x, y = (
        (axes[:, 0, axis, None] * steps + centres[:, axis, None])[:, None] + (axes[:, 1, axis, None] * steps)[..., None]
        for axis in (0, 1)
    )
    images = torch.from_numpy(canvas).reshape(len(parts), side, side, -1).permute(0, 3, 1, 2).float()
    return remap(images, x, y, align_corners=True, normalized_coordinates=True)


def cut_out(picture: np.ndarray, boxes: np.ndarray, size: int) -> Tensor:
    """`(B, 4)` boxes of one `(H, W)` or `(H, W, C)` picture, as `(B, C, size, size)` from 0 to 255."""
    return warped([prefiltered(picture, box, size) for box in boxes], size)
