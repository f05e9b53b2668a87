"""OF-FD's features: Farneback flow from the first frame of overlapping windows, in a crop kept on the nose."""

import cv2
import numpy as np
import torch
from torch import Tensor

from torchmes.baselines.pixels import pictures
from torchmes.io.frames import window
from torchmes.motion.record import Motion
from torchmes.signal.ragged import Ragged
from torchmes.spotting.video import Video

CURVES = 16
"""13 patches, both whole brows and the whole mouth."""
# From the paper and its author's code.
_CROP_PX = 320
_CROP_UNITS, _EYES_AT_UNITS = 8, (4, 3)  # a unit is half the distance between the inner eye corners
_STEP_S = 100 / 30  # half a window
_MOST_MOVES = 3  # of the crop after the nose, for one frame
_PATCH_REACH_PX, _NOSE_REACH_PX, _AREA_EDGE_PX = 10, 13, 9
_NOSE_SHARE, _PATCH_SHARE, _AREA_SHARE = 0.7, 0.2, 0.3  # of the vectors, the longest
_FARNEBACK = 0.5, 3, 15, 5, 7, 1.5, 0  # OpenCV's arguments from `pyr_scale` on
# Flow is taken per area: its landmarks, its margins (left, top, right, bottom), and the landmarks of its patches.
_AREAS = (
    (slice(17, 22), (5, 15, 0, 5), (18, 19, 20)),
    (slice(22, 27), (0, 15, 0, 5), (23, 24, 25)),
    (slice(48, 68), (20, 15, 20, 10), (48, 51, 54, 57, 62)),
    (slice(30, 36), (30, 20, 30, 5), (31, 35)),
)
_WHOLE_AREAS = 3  # the brows and the mouth also give a curve each
_Box = tuple[slice, slice]


def windows(motion: Motion) -> list[tuple[range, int]]:
    """The rows of each window of `motion`, and which of two slots it takes, as no row lies in more than two."""
    step, tracks, found = round(_STEP_S * motion.rate_hz), Ragged.of_runs(motion.track), []
    for first, last in zip(tracks.starts.tolist(), tracks.ends.tolist(), strict=True):
        if motion.track[first] >= 0:
            starts = range(first, max(last + 1 - step, first + 1), step)
            found += [(range(start, min(start + 2 * step, last + 1)), place % 2) for place, start in enumerate(starts)]
    return found


def _around(points: np.ndarray, margins: tuple[int, ...]) -> _Box:
    low = np.clip(points.min(0) - margins[:2], 0, _CROP_PX - 2 * _PATCH_REACH_PX)
    high = np.clip(points.max(0) + margins[2:], low + 2 * _PATCH_REACH_PX, _CROP_PX)
    return slice(low[1], high[1]), slice(low[0], high[0])


def _largest(flow: np.ndarray, share: float) -> np.ndarray:
    """The mean of the longest vectors."""
    vectors = flow.reshape(-1, 2)
    count = max(1, int(share * len(vectors)))
    return vectors[np.argpartition(np.hypot(*vectors.T), -count)[-count:]].mean(0)


class _Window:
    """Measures frames against a window's first one."""

    def __init__(self, grey: np.ndarray, landmarks: np.ndarray, align: bool) -> None:
        unit = max(np.linalg.norm(landmarks[42] - landmarks[39]) / 2, 1)
        between_eyes = (landmarks[39] + landmarks[42]) / 2
        self._corner = (between_eyes - unit * np.array(_EYES_AT_UNITS)).round().astype(int)
        self._side = round(_CROP_UNITS * unit)
        self._moves = _MOST_MOVES if align else 0
        points = ((landmarks - self._corner) * _CROP_PX / self._side).round().astype(int)
        self._reference = self._crop(grey)
        self._nose = _around(points[29:31], (_NOSE_REACH_PX,) * 4)
        self._areas = [_around(points[own], margins) for own, margins, _ in _AREAS]
        self._patches = [
            [_around(points[[point]], (_PATCH_REACH_PX,) * 4) for point in centres] for _, _, centres in _AREAS
        ]

    def _crop(self, grey: np.ndarray) -> np.ndarray:
        left, top = self._corner.tolist()
        return cv2.resize(window(np.ascontiguousarray(grey), left, top, self._side, self._side), (_CROP_PX, _CROP_PX))

    def _flow(self, crop: np.ndarray, area: _Box) -> np.ndarray:
        flow = np.empty((*crop[area].shape, 2), "f")
        return cv2.calcOpticalFlowFarneback(self._reference[area], crop[area], flow, *_FARNEBACK)

    def sizes(self, grey: np.ndarray) -> np.ndarray:
        """`(CURVES,)`: how far each patch has moved against the nose, in the crop's pixels."""
        for move in range(self._moves + 1):
            crop = self._crop(grey)
            flow = self._flow(crop, self._nose)
            nose = _largest(flow[len(flow) // 3 : -len(flow) // 5, 5:-5], _NOSE_SHARE)
            shift = (nose * self._side / _CROP_PX).round().astype(int)
            if move == self._moves or np.hypot(*nose) <= 1 or not shift.any():
                break
            self._corner += shift
        vectors, whole = [], np.zeros((_CROP_PX, _CROP_PX, 2), "f")
        for place, (area, patches) in enumerate(zip(self._areas, self._patches, strict=True)):
            whole[area] = self._flow(crop, area)
            vectors += [_largest(whole[patch], _PATCH_SHARE) for patch in patches]
            if place < _WHOLE_AREAS:
                inner = slice(_AREA_EDGE_PX, -_AREA_EDGE_PX)
                vectors.append(_largest(whole[area][inner, inner], _AREA_SHARE))
        return np.hypot(*(np.array(vectors) - nose).T)


def window_flow(video: Video, align: bool) -> Tensor:
    """`(T, 2, CURVES)` for `video`, by the slots of `windows`. With `align`, the crop follows the nose."""
    sizes = np.zeros((len(video.motion), 2, CURVES), np.float32)
    landmarks = video.motion.landmarks[..., :2].numpy()
    starting, running = {rows.start: (rows, slot) for rows, slot in windows(video.motion)}, {}
    for row, grey in pictures(video):
        if row in starting:
            rows, slot = starting[row]
            running[slot] = rows, _Window(grey, landmarks[row], align)
        for slot, (rows, one) in running.items():
            if row in rows[1:]:
                sizes[row, slot] = one.sizes(grey)
    return torch.from_numpy(sizes)
