"""The report's plots of one video. Each is a `Figure`, which a notebook shows."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from torchmes.events import Events
from torchmes.face.regions import REGION_NAMES
from torchmes.features.named import Features, named_features
from torchmes.intensity.event_regions import EYE_REGIONS, regions_in
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.report.clips import ClipCache
from torchmes.report.film import clip_figure, regions_figure
from torchmes.report.movements import Movements
from torchmes.report.svg import Figure, chart
from torchmes.report.timeline import timeline
from torchmes.settings import Settings

# In the order of `State`.
_STATE_COLOURS = {
    "order": "#cfe8dc",
    "disorder": "#cc79a7",
    "rotation": "#e69f00",
    "adjustment": "#d3dff0",
    "blink": "#333",
}
_CLIP_FRAMES = 14  # every frame of most micro-expressions at 30 frames/s
_CURVES_SHOWN = 4  # by eye, more cannot be told apart
_SETTLING_ROWS = 4  # the first crops of a video may sit a little off
_BLINK_RATIO = 3  # times a lid event's own peak; by eye, the most that leaves the event legible in its chart


class Plots:
    """The plots of one video. An `event` is one that iterating over its `Events` gives.

    Args:
        motion: The video's.
        source: The video file, the frame folder, or the array or tensor of frames; only `regions` and `clip` need it.
        settings: With those of a paper preset, curves and arrows are what the paper's spotter measures.
        named: The motion's `named_features`, if they are at hand.
        clips: Where face crops are kept between runs.
    """

    def __init__(
        self,
        motion: Motion,
        source: Path | str | Recording | np.ndarray | torch.Tensor | None = None,
        *,
        settings: Settings | None = None,
        named: Features | None = None,
        clips: ClipCache | None = None,
    ) -> None:
        self.motion = motion
        self._recording = _recording_of(source, motion)
        self._clips = clips or ClipCache()
        by_paper = settings is not None and settings.spotter_name == "paper"
        self.movements = Movements(motion, named or named_features(motion, settings), by_paper=by_paper)

    def timeline(
        self, events: Events, labels: pd.DataFrame | None = None, *, anchor: str = "", missed: Collection[int] = ()
    ) -> Figure:
        """The whole video at a glance.

        Args:
            events: Those of other videos are left out.
            labels: Likewise.
            anchor: The id of the page's section, if events are to link to their places in it.
            missed: The places of the video's labels that are to link likewise.
        """
        movements = self.movements
        states = np.where(movements.usable, movements.states, len(_STATE_COLOURS))
        return timeline(
            events.of(self.motion.video),
            movements.frames,
            movements.time_s,
            movements.activity,
            labels=None if labels is None else labels[labels.video == self.motion.video],
            states=(states, _STATE_COLOURS),
            anchor=anchor,
            missed=missed,
        )

    def regions(self) -> Figure:
        """The regions on a frame near the start."""
        return self.pictures([])[0]

    def clip(self, event: Any) -> Figure:
        """The `event` as a loop. Arrows show, enlarged, how far each of its regions has moved."""
        return self.pictures([event])[1]

    def pictures(self, events: Sequence[Any], links: Sequence[Sequence[str]] = ()) -> list[Figure]:
        """`regions`, then each event's `clip`, from one pass over the source.

        Args:
            events: This video's.
            links: For each, the ids of the page's links to it. A click on one starts its clip anew.
        """
        if self._recording is None:
            raise ValueError("pictures of the face need the source: Plots(motion, source)")
        still_row = self._still_row()
        rows = [self._clip_rows(event) for event in events]
        still, *strips = self._clips.strips(self._recording, self.motion, [np.array([still_row]), *rows])
        clips = map(self._clip, events, rows, strips, links or [()] * len(events))
        return [regions_figure(still, self.motion.centres[still_row].cpu().numpy()), *clips]

    def m_pattern(self, event: Any) -> Figure:
        """The size of the flow over one lag, around the `event` and in its regions."""
        rows = self.movements.around(event)
        title = f"M-pattern: flow over {self._lag_s(event):.2f} s, in pupil distances"
        return self._chart(title, event, rows, self.movements.m_pattern(event, rows))

    def displacement(self, event: Any) -> Figure:
        """How far each region of the `event` has moved, along its own direction."""
        rows = self.movements.around(event)
        since = f"over {self._lag_s(event):.2f} s" if self.movements.by_paper else "from rest"
        amounts, _ = self.movements.along(event, rows)
        return self._chart(f"Displacement {since}, in pupil distances", event, rows, amounts)

    def _lag_s(self, event: Any) -> float:
        return self.motion.lags[self.movements.lag_of(event)] / self.motion.rate_hz

    def _still_row(self) -> int:
        usable = self.movements.usable
        rows = np.flatnonzero(usable if usable.any() else self.motion.track.cpu().numpy() >= 0)
        return int(rows[:_SETTLING_ROWS][-1])

    def _clip_rows(self, event: Any) -> np.ndarray:
        """Evenly spread from onset to offset, with the apex in place of the inner one that is nearest to it."""
        during = self.movements.during(event)
        rows = np.unique(np.linspace(during[0], during[-1], _CLIP_FRAMES).round().astype(int))
        apex = self.movements.row(event.apex)
        if during[0] < apex < during[-1]:
            rows[1 + np.abs(rows[1:-1] - apex).argmin()] = apex
        return rows

    def _clip(self, event: Any, rows: np.ndarray, strip: bytes, links: Sequence[str]) -> Figure:
        tails = self.motion.centres[self.movements.row(event.apex), regions_in(event.regions)].cpu().numpy()
        arrows = self.movements.arrows(event, rows)
        return clip_figure(strip, self.movements.frames[rows], tails, arrows, event.offset_s - event.onset_s, links)

    def _chart(self, title: str, event: Any, rows: np.ndarray, values: np.ndarray) -> Figure:
        """`values` are `(rows, regions)`, for the event's regions, of which the first moved most."""
        is_during = np.isin(rows, self.movements.during(event))
        curves = {}
        for region, curve in zip(regions_in(event.regions)[:_CURVES_SHOWN], values.T, strict=False):
            name = REGION_NAMES[region].replace("_", " ")
            curves[name] = _without_blinks(curve, is_during) if region in EYE_REGIONS else curve
        span_s = (event.onset_s, event.apex_s, event.offset_s)
        return chart(title, self.movements.time_s[rows], curves, span_s=span_s)


def _recording_of(source: Any, motion: Motion) -> Recording | None:
    if isinstance(source, Recording | None):
        return source
    if isinstance(source, str | Path):
        return Recording(motion.video, Path(source), motion.fps)
    from torchmes.io.memory import MemoryFrames

    frames = MemoryFrames(source, fps=motion.fps, name=motion.video)
    return Recording(motion.video, frames.path, frames=frames)


def _without_blinks(curve: np.ndarray, is_during: np.ndarray) -> np.ndarray:
    """An eye's curve, with gaps where a blink beside the event would dwarf it."""
    own_peak = np.nanmax(np.abs(curve[is_during]), initial=0)
    return np.where(np.abs(curve) > _BLINK_RATIO * own_peak, np.nan, curve)
