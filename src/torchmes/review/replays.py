"""Opening a run's recordings as they are needed."""

from collections.abc import Mapping
from functools import lru_cache

from torchmes.errors import InputError
from torchmes.review.crops import Crops
from torchmes.review.log_replay import LogReplay
from torchmes.review.replay import Replay
from torchmes.review.spotted import Spotted
from torchmes.review.video_replay import VideoReplay

_HELD = 2  # one for each of two tabs; a long log takes hundreds of megabytes
_TIME_DECIMALS = 4  # as in events.csv


class Replays:
    """Keeps open the last few of a run's `recordings` that were asked for."""

    def __init__(self, recordings: Mapping[str, Spotted]) -> None:
        self._recordings = recordings
        self._replay = lru_cache(_HELD)(self._open)
        self._crops = lru_cache(_HELD)(lambda video: Crops(recordings[video]))

    def of(self, video: str, face: int) -> Replay:
        """The replay of `video`, for the motion that is listed under `face`."""
        return self._replay(video, face)

    def seconds(self, video: str, frame: int) -> float | None:
        """When `video` shows `frame`, or None if the recording cannot be read."""
        try:
            owner = self.of(video, 1) if self._recordings[video].is_log else self._crops(video)
        except InputError:
            return None
        return round(float(owner.times.seconds(frame)), _TIME_DECIMALS)

    def _open(self, video: str, face: int) -> Replay:
        spotted = self._recordings[video]
        if spotted.is_log:
            return LogReplay(spotted)
        return VideoReplay(spotted, face, self._crops(video))
