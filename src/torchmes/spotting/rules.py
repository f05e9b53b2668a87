"""The base class of a user's rule-based spotter."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from torchmes.errors import SettingsError
from torchmes.events import KINDS
from torchmes.spotting.found import Found
from torchmes.spotting.proposals import Proposals, spot_each_video
from torchmes.spotting.stages import Stages
from torchmes.spotting.video import Video


class Interval(NamedTuple):
    """One event, in rows of the video's `Motion`. Ends are inclusive, and are cut to the video."""

    start: int
    end: int
    kind: str
    """`micro` or `macro`."""
    score: float = 1.0
    """Higher is surer."""
    apex: int | None = None
    """Without it, the middle."""


class RuleSpotter(ABC):
    """Subclass this with `intervals`. Frames, times, action units, speech and unseen stretches are added for you.

    The keyword arguments of your `__init__` are the settings under `spotter_args`.
    """

    @abstractmethod
    def intervals(self, video: Video) -> Iterable[Interval]:
        """The events of one `video`, from `video.motion`. Several threads may call it at once."""

    def spot(self, stages: Stages) -> Found:
        return spot_each_video(stages, self._proposals)

    def _proposals(self, video: Video) -> Proposals:
        intervals = self.intervals(video)
        if not isinstance(intervals, Iterable):
            raise SettingsError(f"{type(self).__name__}.intervals must return or yield Intervals; got {intervals!r}")
        return Proposals.of(self._row(one, video) for one in intervals)

    def _row(self, interval: Interval, video: Video) -> tuple[float, ...]:
        last = len(video.motion) - 1
        expected = f"Interval(start, end, kind), with start <= end within rows 0 to {last} and kind micro or macro"
        try:
            start, end, kind, score, given_apex = Interval(*interval)
            start, end = max(int(start), 0), min(int(end), last)
            apex = (start + end) // 2 if given_apex is None else min(max(int(given_apex), start), end)
            is_valid = start <= end and kind in KINDS and math.isfinite(score)
        except (TypeError, ValueError, OverflowError):
            is_valid = False
        if not is_valid:
            raise SettingsError(f"{type(self).__name__} on {video.motion.video}: expected {expected}; got {interval}")
        return start, apex, end, kind == "macro", float(score)
