"""What the page shows of a recording: its activity, and around an event, its channels and its face."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes.channels import CHANNELS, EXPRESSIVE, EYELIDS, observed
from torchmes.blendshapes.emotions import suggested
from torchmes.blendshapes.logs import read_log
from torchmes.errors import InputError
from torchmes.face.regions import MOVING, REGION_NAMES
from torchmes.intensity.event_regions import EYE_REGIONS, HALF_OF_REGION, halves_in, own_regions
from torchmes.io.recording import Recording
from torchmes.motion.store import load_motion
from torchmes.report.clips import ClipCache
from torchmes.report.svg import thinned

_MARGIN_S = 0.6
_MOST_SAMPLES, _MOST_CROPS, _HEATMAP_ROWS, _TIMELINE_POINTS = 2000, 60, 12, 1500
_EVENTS_CUT_AHEAD = 24
_HEATMAP_REGIONS = [*MOVING, *EYE_REGIONS]
# What a region's movement stands for in a video: the channel, and the direction (right, down) in the crop.
_ACTIONS: dict[str, dict[str, tuple[float, float]]] = {
    "brow_inner": {"InnerBrowRaiser": (0, -1), "BrowLowerer": (-0.5, 0.87)},
    "brow_outer": {"OuterBrowRaiser": (0, -1)},
    "nose_wing": {"NoseWrinkler": (0, -0.7), "UpperLipRaiser": (0, -0.7)},
    "cheek": {"CheekRaiser": (0, -1)},
    "mouth_corner": {"LipCornerPuller": (0.6, -0.8), "LipCornerDepressor": (0, 1)},
}


@dataclass(eq=False)
class Replay(ABC):
    """T samples of C named signals."""

    time_s: np.ndarray
    rows: np.ndarray
    """`(T, 2)`: the first and last frame that show a sample."""
    names: Sequence[str]
    signals: np.ndarray
    activity: np.ndarray

    def overview(self, items: list[dict[str, Any]]) -> dict[str, Any]:
        time_s, activity = thinned(self.time_s, self.activity, _TIMELINE_POINTS)
        times = self.time_s[self._sample(np.array([(item["onset"], item["offset"]) for item in items], int))]
        return {
            "end_s": float(self.time_s[-1]),
            "time_s": time_s.tolist(),
            "activity": activity.tolist(),
            "items": [
                item | {"onset_s": own[0], "offset_s": own[1]} for item, own in zip(items, times.tolist(), strict=True)
            ],
        }

    def frame_at(self, time_s: float) -> int:
        return int(self.rows[min(int(np.searchsorted(self.time_s, time_s)), len(self.rows) - 1), 0])

    def window(
        self, onset: int, offset: int, upcoming: Sequence[tuple[int, int]] = (), regions: str = ""
    ) -> dict[str, Any]:
        """The samples around a span of frames.

        Args:
            onset: The span's first frame.
            offset: Its last.
            upcoming: Spans that are likely to be asked for next.
            regions: Those of the event there. The heatmap and the suggestion keep to its half of the face.
        """
        at, (first, last) = self._around(onset, offset), self._sample(np.array((onset, offset)))
        signals = self.signals[at]
        by_change = np.argsort(-np.ptp(signals, axis=0), kind="stable")
        top = by_change[self._own_signals(regions)[by_change]][:_HEATMAP_ROWS]
        return {
            "time_s": self.time_s[at].tolist(),
            "rows": self.rows[at].tolist(),
            "names": [self.names[place] for place in top],
            "heat": signals[:, top].T.astype(float).round(4).tolist(),
            "suggested": suggested(self._pattern(first, last, regions)[None])[0],
        } | self._face(onset, offset, upcoming)

    def _sample(self, frames: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.rows[:, 1], frames).clip(max=len(self.rows) - 1)

    def _around(self, onset: int, offset: int) -> np.ndarray:
        first_s, last_s = self.time_s[self._sample(np.array((onset, offset)))]
        start, stop = np.searchsorted(self.time_s, (first_s - _MARGIN_S, last_s + _MARGIN_S))
        return np.arange(start, stop, -(-(stop - start) // _MOST_SAMPLES))

    def _own_signals(self, regions: str) -> np.ndarray:
        """`(C,)` bool: the signals that may speak for an event with these regions. In a log, all do."""
        return np.ones(len(self.names), bool)

    @abstractmethod
    def _pattern(self, first: int, last: int, regions: str) -> torch.Tensor:
        """`(70,)`: how far each channel rises between two samples, for an event with these regions."""

    @abstractmethod
    def _face(self, onset: int, offset: int, upcoming: Sequence[tuple[int, int]]) -> dict[str, Any]:
        """What the page draws the face from."""


class LogReplay(Replay):
    def __init__(self, facts: Mapping[str, Any]) -> None:
        self._log = log = read_log(facts["path"], fps=facts["given_fps"])
        if log.frame_count != facts["frames"]:
            raise InputError(f"{facts['path']}: has changed since it was spotted; spot it again")
        shown, usual = (EXPRESSIVE | EYELIDS) & log.measured, log.values[:: 1 + len(log) // 4096].median(0).values
        names = [name for name, own in zip(CHANNELS, shown, strict=True) if own]
        seen = observed(log.tracker)
        activity = log.values[:, seen].sub_(usual[seen]).amax(1).clamp_min(0)
        super().__init__(log.time_s, log.rows, names, log.values[:, shown].numpy(), activity.numpy())

    def _pattern(self, first: int, last: int, regions: str) -> torch.Tensor:
        during = self._log.values[first : last + 1]
        return (during.amax(0) - during[0].minimum(during[-1])) * EXPRESSIVE

    def _face(self, onset: int, offset: int, upcoming: Sequence[tuple[int, int]]) -> dict[str, Any]:
        weights = self._log.values[self._around(onset, offset)].double().round(decimals=3)
        return {"weights": dict(zip(CHANNELS, weights.T.tolist(), strict=True))}


class VideoReplay(Replay):
    """Flow counts as zero where its part of the face could not be analysed, so that a hand does not pass for a face.

    Args:
        facts: The video's entry among the inputs in `run.json`.
        unusable: Its rows of `unusable.csv`.
    """

    def __init__(self, facts: Mapping[str, Any], unusable: pd.DataFrame) -> None:
        if not facts.get("motion"):
            raise InputError(f"{facts['path']}: its motion was not stored; spot it again")
        self._motion = motion = load_motion(facts["motion"])
        self._recording = Recording(motion.video, Path(facts["path"]), facts["given_fps"])
        self._flow, frames = motion.local[:, 0].float().nan_to_num().numpy(), motion.frame.numpy()
        self._strips: dict[tuple[int, int], bytes] = {}
        for onset, offset, part in zip(unusable.onset, unusable.offset, unusable.part, strict=True):
            start, stop = np.searchsorted(frames, (onset, offset + 1))
            self._flow[start:stop, halves_in(part)[HALF_OF_REGION]] = 0
        speed = np.linalg.norm(self._flow, axis=-1)
        names = [REGION_NAMES[region].replace("_", " ") for region in _HEATMAP_REGIONS]
        rows = np.stack((frames, frames), axis=1)
        super().__init__(motion.time_s.numpy(), rows, names, speed[:, _HEATMAP_REGIONS], speed[:, MOVING].max(1))

    def _own_signals(self, regions: str) -> np.ndarray:
        return own_regions(regions)[_HEATMAP_REGIONS]

    def _pattern(self, first: int, last: int, regions: str) -> torch.Tensor:
        moved = self._flow[first : last + 1].cumsum(0) * own_regions(regions)[:, None]
        peak, pattern = moved[np.square(moved[:, MOVING]).sum((1, 2)).argmax()], torch.zeros(len(CHANNELS))
        for region, actions in _ACTIONS.items():
            for side, outward in (("left", 1), ("right", -1)):
                vector = peak[REGION_NAMES.index(f"{side}_{region}")] * (outward, 1)
                for family, direction in actions.items():
                    pattern[CHANNELS.index(family + side[0].upper())] = max(float(vector @ direction), 0)
        return pattern

    def _crop_rows(self, onset: int, offset: int) -> np.ndarray:
        at = self._around(onset, offset)
        at = at[self._motion.track.numpy()[at] >= 0]
        return at[:: max(-(-len(at) // _MOST_CROPS), 1)]

    def _face(self, onset: int, offset: int, upcoming: Sequence[tuple[int, int]]) -> dict[str, Any]:
        if not len(rows := self._crop_rows(onset, offset)):
            return {}
        if (onset, offset) not in self._strips:
            # The video is decoded from its start, so one pass also cuts what comes next. Crops stay in memory.
            spans = {span: self._crop_rows(*span) for span in ((onset, offset), *upcoming[:_EVENTS_CUT_AHEAD])}
            spans = {span: own for span, own in spans.items() if len(own) and span not in self._strips}
            strips = ClipCache().strips(self._recording, self._motion, list(spans.values()))
            self._strips.update(zip(spans, strips, strict=True))
        strip = base64.b64encode(self._strips[onset, offset]).decode()
        return {"strip": f"data:image/jpeg;base64,{strip}", "strip_s": self.time_s[rows].tolist()}
