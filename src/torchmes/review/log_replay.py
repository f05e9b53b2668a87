"""A blendshape log on the page. Its frames are its data rows."""

from typing import Any

import numpy as np

from torchmes.blendshapes.channels import CHANNELS, EXPRESSIVE, EYELIDS, observed
from torchmes.blendshapes.logs import read_log
from torchmes.errors import InputError
from torchmes.review.replay import Replay, Signals, SourceTimes
from torchmes.review.spotted import Spotted

_BLOCK_FRAMES = 128  # about 50 kB of weights
_GAP_SAMPLES = 0.99  # a row that repeats a sample is less than one sample away from it
_SAMPLES_FOR_REST = 4096  # enough for a median


class LogReplay(Replay):
    """The log of the recording `spotted`, read again."""

    def __init__(self, spotted: Spotted) -> None:
        log = read_log(spotted.path, fps=spotted.facts.get("given_fps"))
        if log.frame_count != spotted.frames:
            raise InputError(f"{spotted.path}: has changed since it was spotted; spot it again")
        self._log = log
        channels = observed(log.tracker)
        stride = len(log) // _SAMPLES_FOR_REST + 1
        rest = log.values[::stride, channels].median(0).values
        activity = log.values[:, channels].sub_(rest).amax(1).clamp_min(0)
        times = SourceTimes(np.arange(log.frame_count), log.row_time_s)
        super().__init__(times, log.time_s, log.rate_hz, activity.numpy(), _BLOCK_FRAMES)

    def signals(self, samples: slice, event: slice, regions: str) -> Signals:
        """The measured channels of the brows, lids and lower face, whatever the event. See `Replay.signals`."""
        values = self._log.values[samples]
        shown = (EXPRESSIVE | EYELIDS) & self._log.measured
        names = [name for name, is_shown in zip(CHANNELS, shown, strict=True) if is_shown]
        during = values[event]
        rest = during[0].minimum(during[-1])
        pattern = (during.amax(0) - rest) * EXPRESSIVE
        return Signals(names, values[:, shown].numpy(), pattern)

    def faces(self, frames: range) -> dict[str, Any]:
        """The `weights` of each channel in `frames`, and the frames that are `blank`, as the face was not tracked."""
        row_s = self.times.seconds(np.array(frames))
        places = np.interp(row_s, self.sample_s, np.arange(len(self.sample_s)))
        nearest = places.round().astype(int)
        in_a_gap = np.abs(self.sample_s[nearest] - row_s) * self.rate_hz > _GAP_SAMPLES
        weights = self._log.values[nearest].double().round(decimals=3)
        return {
            "weights": dict(zip(CHANNELS, weights.T.tolist(), strict=True)),
            "blank": np.array(frames)[in_a_gap].tolist(),
        }
