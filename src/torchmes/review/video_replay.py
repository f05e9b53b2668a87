"""One person in a video, on the page."""

import base64
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from torchmes.blendshapes.channels import CHANNELS
from torchmes.errors import InputError
from torchmes.face.regions import HALF_OF_REGION, HALVES, MOVING, REGION_NAMES
from torchmes.intensity.event_regions import EYE_REGIONS, halves_in, own_regions
from torchmes.motion.displacement import velocity
from torchmes.motion.store import load_motion
from torchmes.review.crops import CROP_PX, Crops
from torchmes.review.replay import Replay, Signals
from torchmes.review.spotted import Spotted

_BLOCK_FRAMES = 8  # a jump waits for this many crops, and stepping backwards seeks once in as many frames
_JPEG_QUALITY = 90
_HEATMAP_REGIONS = [*MOVING, *EYE_REGIONS]
# What a region's movement stands for: the blendshape, and the direction (outward, down) in which FACS has it move.
_ACTIONS: dict[str, dict[str, tuple[float, float]]] = {
    "brow_inner": {"InnerBrowRaiser": (0, -1), "BrowLowerer": (-0.5, 0.87)},
    "brow_outer": {"OuterBrowRaiser": (0, -1)},
    "nose_wing": {"NoseWrinkler": (0, -0.7), "UpperLipRaiser": (0, -0.7)},
    "cheek": {"CheekRaiser": (0, -1)},
    "mouth_corner": {"LipCornerPuller": (0.6, -0.8), "LipCornerDepressor": (0, 1)},
}


class VideoReplay(Replay):
    """A half of the face shows no movement where it could not be analysed, so that a hand does not pass for a face.

    Args:
        spotted: The video.
        face: Which of its `motions` to show.
        crops: Of the video. All its faces share them.
    """

    def __init__(self, spotted: Spotted, face: int, crops: Crops) -> None:
        motion_file = spotted.motions[face]
        if not motion_file:
            raise InputError(f"{spotted.path}: its motion was not stored; spot it again")
        motion = load_motion(motion_file)
        self._motion = motion
        self._crops = crops

        frames = motion.frame.numpy()
        tracked = motion.track.numpy() >= 0
        self._tracked_frames = frames[tracked]
        self._boxes = motion.box.double().numpy()[tracked]
        self._usable = np.repeat(tracked[:, None], len(HALVES), axis=1)  # (T, 2)
        for stretch in spotted.shown_with(face, spotted.unusable):
            start, stop = np.searchsorted(frames, (stretch["onset"], stretch["offset"] + 1))
            self._usable[start:stop, halves_in(stretch["part"])] = False
        super().__init__(crops.times, motion.time_s.numpy(), motion.rate_hz, self._activity(), _BLOCK_FRAMES)

    def _activity(self) -> np.ndarray:
        """`(T,)`: the fastest region's flow over the short lag, placed at the middle of that lag."""
        flow = self._motion.local[:, 0].float().nan_to_num().numpy()
        speed = np.linalg.norm(flow, axis=-1) * self._usable[:, HALF_OF_REGION]
        fastest = speed[:, MOVING].max(1)
        half_lag = self._motion.lags[0] // 2
        return np.pad(fastest, (0, half_lag))[half_lag:]

    def signals(self, samples: slice, event: slice, regions: str) -> Signals:
        """How far each region is from where it was at the event's onset, in pupil distances. See `Replay.signals`."""
        position = self._positions(samples)
        displacement = position - position[event.start]
        distance = displacement.norm(dim=-1).numpy()
        distance[~self._usable[samples][:, HALF_OF_REGION]] = np.nan

        own = own_regions(regions)
        shown = [region for region in _HEATMAP_REGIONS if own[region]]
        names = [REGION_NAMES[region].replace("_", " ") for region in shown]
        during = displacement[event] * torch.from_numpy(own)[:, None]
        peak = during[:, MOVING].square().sum((1, 2)).argmax()
        return Signals(names, distance[:, shown], _pattern(during[peak].numpy()))

    def _positions(self, samples: slice) -> Tensor:
        """`(S, R, 2)`. Flow tells of the lag before its row; a position is in step with that row's picture."""
        lags = self._motion.lags
        start = max(samples.start - max(lags), 0)
        rows = slice(start, samples.stop + max(lags))
        flows = self._motion.local[rows].float().nan_to_num()
        positions = torch.zeros_like(flows[:, 0])
        for half in range(len(HALVES)):
            members = np.flatnonzero(half == HALF_OF_REGION)
            paired = self._motion.paired[rows] & _usable_throughout(self._usable[rows, half], lags)
            steps = velocity(flows[:, :, members].flatten(2), paired.float(), lags)
            positions[:, members] = steps.cumsum(0).unflatten(1, (-1, 2))
        return positions[samples.start - start : samples.stop - start]

    def faces(self, frames: range) -> dict[str, Any]:
        """The crops of `frames`, side by side in one JPEG `strip`, and the frames that are `blank` there."""
        # Between analysed frames, and where the face was lost, the box glides from one known place to the next.
        boxes = np.stack([np.interp(frames, self._tracked_frames, known) for known in self._boxes.T], axis=1)
        crops = self._crops.cut(frames, boxes)
        nothing = np.zeros((CROP_PX, CROP_PX, 3), np.uint8)
        strip = np.hstack([crops.get(frame, nothing) for frame in frames])
        _, jpeg = cv2.imencode(
            ".jpg", cv2.cvtColor(strip, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY)
        )
        return {
            "strip": f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}",
            "blank": [frame for frame in frames if frame not in crops],
        }


def _usable_throughout(usable: np.ndarray, lags: tuple[int, ...]) -> Tensor:
    """`(S, L)`: whether all rows from t - lag to t are among the `(S,)` that are `usable`."""
    rows = np.arange(len(usable))
    last_unusable = np.maximum.accumulate(np.where(usable, -1, rows))
    return torch.from_numpy((rows - last_unusable)[:, None] > np.array(lags))


def _pattern(displacement: np.ndarray) -> Tensor:
    """`(70,)`: the blendshapes that the regions' `(R, 2)` displacement stands for."""
    pattern = torch.zeros(len(CHANNELS))
    for region, actions in _ACTIONS.items():
        for side, letter, outward in (("left", "L", 1), ("right", "R", -1)):
            moved = displacement[REGION_NAMES.index(f"{side}_{region}")] * (outward, 1)
            for blendshape, direction in actions.items():
                pattern[CHANNELS.index(blendshape + letter)] = max(float(moved @ direction), 0)
    return pattern
