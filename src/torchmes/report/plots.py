"""The report's plots of one video. Each is a `Figure`, which a notebook shows."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from torchmes.events import Events
from torchmes.face.regions import CROP_PX, EXPRESSIVE, HALF_OF_REGION, MOVING, PATCH_PD, PX_PER_PD, REGION_NAMES
from torchmes.features.named import Features, named_features
from torchmes.intensity.event_regions import EYE_REGIONS, halves_in, part_of, regions_in
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.report.clips import ClipCache
from torchmes.report.svg import Figure, chart, figure, jpeg_image, tag
from torchmes.report.timeline import timeline
from torchmes.settings import Settings

_STATE_COLOURS = {
    "order": "#cfe8dc",
    "disorder": "#cc79a7",
    "rotation": "#e69f00",
    "adjustment": "#d3dff0",
    "blink": "#333",
}
_SHOWN_PX = 192
_CLIP_FRAMES = 14
_SLOWED, _LEAST_LOOP_S = 2, 1.2
_LONGEST_ARROW_PX = 20
_CURVES_SHOWN = 3
_BLINK_RATIO = 3  # times a lid event's own peak; by eye, the most that leaves the event legible in its chart


def _without_blinks(curve: np.ndarray, during: np.ndarray) -> np.ndarray:
    """An eye's curve, with gaps where a blink beside the event would dwarf it."""
    own_peak = np.nanmax(np.abs(curve[during]), initial=0)
    return np.where(np.abs(curve) > _BLINK_RATIO * own_peak, np.nan, curve)


class Plots:
    """The plots of one video.

    Args:
        motion: The video's.
        source: The video file, the frame folder, or the array or tensor of frames; only `regions` and `clip` need it.
        settings: With those of a paper preset, M-patterns are the paper's curves, and otherwise flow less head motion.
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
        if isinstance(source, str | Path):
            source = Recording(motion.video, Path(source), motion.fps)
        elif not isinstance(source, Recording | None):
            from torchmes.io.memory import MemoryFrames

            frames = MemoryFrames(source, fps=motion.fps, name=motion.video)
            source = Recording(motion.video, frames.path, frames=frames)
        self.motion, self._recording, self._clips = motion, source, clips or ClipCache()
        named = named or named_features(motion, settings)
        self._named = {name: values.cpu().numpy() for name, values in named.items()}
        self._displacement = self._named["displacement"]
        self._half_seen = self._named["hidden_halves"] == 0
        self._paper = settings is not None and settings.spotter_name == "paper"
        self._time_s, self._usable = self._named["time_s"], self._named["usable"]

    def timeline(self, events: Events, labels: pd.DataFrame | None = None, *, anchor: str = "") -> Figure:
        speed = np.linalg.norm(self._named["local"][:, 0, MOVING], axis=-1)
        seen = self._half_seen[:, HALF_OF_REGION[MOVING]]
        activity = np.where(self._usable, speed.max(1, where=seen, initial=0), np.nan)
        states = np.where(self._usable, self._named["states"][:, 0], len(_STATE_COLOURS))
        labels = None if labels is None else labels[labels.video == self.motion.video]
        return timeline(
            events.of(self.motion.video),
            self._named["frame"],
            self._time_s,
            activity,
            labels=labels,
            states=(states, _STATE_COLOURS),
            anchor=anchor,
        )

    def regions(self) -> Figure:
        """The regions on a frame near the start."""
        return self.pictures([])[0]

    def clip(self, event: Any) -> Figure:
        """The event, looping in slow motion. Arrows show, enlarged, how far each region has moved from rest."""
        return self.pictures([event])[1]

    def pictures(self, events: list[Any]) -> list[Figure]:
        """`regions`, then each event's `clip`, from one pass over the source."""
        if self._recording is None:
            raise ValueError("pictures of the face need the source: Plots(motion, source)")
        rows = [np.unique(np.linspace(*self._rows(event), _CLIP_FRAMES).round().astype(int)) for event in events]
        still, *strips = self._clips.strips(self._recording, self.motion, [self._still_row, *rows])
        return [self._regions(still), *map(self._clip, events, rows, strips)]

    def m_pattern(self, event: Any) -> Figure:
        lag = min(int(event.kind == "macro"), len(self.motion.lags) - 1)
        rows = self._around(event, self.motion.lags[lag])
        sizes = np.linalg.norm(self._named["local"][rows, lag], axis=-1)
        if self._paper:  # its curves leave out the eyes and the cheeks
            sizes[:, EXPRESSIVE] = self._named["m_pattern"][rows, lag]
        sizes = np.where(self.motion.paired.cpu().numpy()[rows, lag, None], sizes, np.nan)
        title = f"M-pattern: flow over {self.motion.lags[lag] / self.motion.rate_hz:.2f} s, in pupil distances"
        return self._chart(title, event, rows, {region: sizes[:, region] for region in self._regions_of(event)})

    def displacement(self, event: Any) -> Figure:
        rows = self._around(event, self.motion.lags[min(int(event.kind == "macro"), len(self.motion.lags) - 1)])
        moved, curves = self._from_rest(event, rows), {}
        during = moved[(rows >= self._rows(event)[0]) & (rows <= self._rows(event)[1])]
        for region in self._regions_of(event):
            furthest = during[np.linalg.norm(during[:, region], axis=1).argmax(), region]
            curves[region] = moved[:, region] @ furthest / max(np.linalg.norm(furthest), 1e-9)
        return self._chart("Displacement from rest, in pupil distances", event, rows, curves)

    @cached_property
    def _still_row(self) -> np.ndarray:
        rows = np.flatnonzero(self._usable if self._usable.any() else self.motion.track.cpu().numpy() >= 0)
        return rows[:4][-1:]

    def _rows(self, event: Any) -> tuple[int, int]:
        first, last = np.searchsorted(self._named["frame"], (event.onset, event.offset)).clip(max=len(self.motion) - 1)
        return int(first), int(last)

    def _around(self, event: Any, lag: int) -> np.ndarray:
        """The event's rows, and those on both sides that its M-pattern reaches while its part of the face is seen."""
        first, last = self._rows(event)
        rows = np.arange(max(first - lag, 0), min(last + 2 * lag, len(self.motion)))
        own_halves = halves_in(part_of(event.regions))
        breaks = rows[~self._half_seen[rows][:, own_halves].all(1)]
        return rows[
            (rows > breaks[breaks < first].max(initial=-1))
            & (rows < breaks[breaks > last].min(initial=len(self.motion)))
        ]

    def _from_rest(self, event: Any, rows: np.ndarray) -> np.ndarray:
        first, last = self._rows(event)
        rest = last if event.extent == "start not seen" else first
        return self._displacement[rows] - self._displacement[rest]

    def _regions_of(self, event: Any) -> list[int]:
        return regions_in(event.regions)

    def _chart(self, title: str, event: Any, rows: np.ndarray, curves: dict[int, np.ndarray]) -> Figure:
        first, last = self._rows(event)
        during = (rows >= first) & (rows <= last)
        shown = {}
        for region, curve in list(curves.items())[:_CURVES_SHOWN]:
            name = REGION_NAMES[region].replace("_", " ")
            shown[name] = _without_blinks(curve, during) if region in EYE_REGIONS else curve
        return chart(title, self._time_s[rows], shown, span_s=(event.onset_s, event.apex_s, event.offset_s))

    def _regions(self, still: bytes) -> Figure:
        scale, side = _SHOWN_PX / CROP_PX, PATCH_PD * PX_PER_PD
        corners = (self.motion.centres[self._still_row[0]].cpu().numpy() + 0.5 - side / 2) * scale
        boxes = [
            tag(
                "rect",
                tag("title", name.replace("_", " ")),
                x=x,
                y=y,
                width=side * scale,
                height=side * scale,
                stroke="#ff0" if region in MOVING else "#0ff",
                fill="transparent",
            )
            for region, (name, (x, y)) in enumerate(zip(REGION_NAMES, corners.tolist(), strict=True))
        ]
        return figure(_SHOWN_PX, _SHOWN_PX, "The regions on the face", jpeg_image(still, _SHOWN_PX, _SHOWN_PX), *boxes)

    def _clip(self, event: Any, rows: np.ndarray, strip: bytes) -> Figure:
        """The strip and its arrows slide past a window, a frame at a time."""
        regions = self._regions_of(event)
        moved = self._from_rest(event, rows)[:, regions] @ (1, 1j)
        moved *= _LONGEST_ARROW_PX / np.abs(moved).max(initial=1e-9)
        tails = (self.motion.centres[rows[0], regions].cpu().numpy() + 0.5) @ (1, 1j) * (_SHOWN_PX / CROP_PX)
        tails = tails + _SHOWN_PX * np.arange(len(rows))[:, None]
        tips = tails + moved
        barbs = [tips - 0.3 * moved * np.exp(turn) for turn in (0.5j, -0.5j)]
        arrows = "".join(
            "M{} {}L{} {}M{} {}L{} {}L{} {}".format(
                *(f"{part:.1f}" for point in points for part in (point.real, point.imag))
            )
            for points in zip(*(part.ravel().tolist() for part in (tails, tips, barbs[0], tips, barbs[1])), strict=True)
        )
        slide = tag(
            "animateTransform",
            attributeName="transform",
            type="translate",
            calcMode="discrete",
            repeatCount="indefinite",
            values=";".join(str(-_SHOWN_PX * place) for place in range(len(rows))),
            dur=f"{_SLOWED * (event.offset_s - event.onset_s) + _LEAST_LOOP_S:.1f}s",
        )
        picture = jpeg_image(strip, _SHOWN_PX * len(rows), _SHOWN_PX)
        film = tag("g", picture, tag("path", d=arrows, fill="none", stroke="#ff0", stroke_width=1.8), slide)
        return figure(_SHOWN_PX, _SHOWN_PX, "The event in slow motion", film)
