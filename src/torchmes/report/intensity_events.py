"""Each spotted event's intensity, with the event itself as the approximation."""

from dataclasses import dataclass

import numpy as np
import torch

from torchmes.events import Events
from torchmes.face.regions import MOVING, REGION_NAMES, TEMPLATE, region_centres
from torchmes.features.named import Features, named_features
from torchmes.intensity.action_units import phase_curve
from torchmes.intensity.method import estimate
from torchmes.intensity.record import Intensity
from torchmes.intensity.settings import IntensitySettings
from torchmes.motion.record import Motion
from torchmes.report.intensity import face
from torchmes.report.page import pictured
from torchmes.report.svg import Figure, chart

_MARGIN_S = 0.2
_LEAST_TRAVEL = 0.3  # of the region that moves furthest
_CENTRES = region_centres(TEMPLATE)[MOVING, :2]
_NAMES = [REGION_NAMES[region].replace("_", " ") for region in MOVING]
# Displacement is already free of head motion and smooth, and only regions that move take part.
_SETTINGS = IntensitySettings(remove_head=False, despike=False, kept_share=1)


@dataclass(frozen=True, eq=False)
class EventIntensity:
    rows: np.ndarray
    """The motion's rows that `found` covers."""
    found: Intensity
    """Its points are the regions `face.regions.MOVING`."""


def event_intensities(motion: Motion, events: Events, named: Features | None = None) -> list[EventIntensity]:
    """From each region's displacement by optical flow: `Motion.landmarks` are too coarse for a micro-expression."""
    named = named or named_features(motion)
    frames, usable, displacement = (named[name].cpu().numpy() for name in ("frame", "usable", "displacement"))
    breaks, margin = np.r_[-1, np.flatnonzero(~usable), len(frames)], round(_MARGIN_S * motion.rate_hz)
    windows, paths, courses = [], [], []
    for event in events:
        onset, apex, offset = np.searchsorted(frames, (event.onset, event.apex, event.offset)).clip(max=len(frames) - 1)
        after = np.searchsorted(breaks, apex)
        rows = np.arange(
            max(onset - margin, breaks[after - 1] + 1), min(offset + margin + 1, max(breaks[after], apex + 1))
        )
        moved = displacement[rows][:, MOVING]
        travel = np.linalg.norm(np.ptp(moved, axis=0), axis=1)
        # Flow has so little noise that a region which is only tugged along would follow the event as well as any.
        paths.append(_CENTRES + moved * (travel >= _LEAST_TRAVEL * travel.max())[:, None])
        rising = (-2, -1) if event.extent == "start not seen" else (onset, apex)
        falling = (len(frames), len(frames) + 1) if event.extent in ("end not seen", "no return") else (apex, offset)
        courses.append(phase_curve(rows, [(*rising, *falling)]))
        windows.append(rows)
    found = estimate(
        paths, rate_hz=motion.rate_hz, approximations=courses, settings=_SETTINGS, device=torch.device("cpu")
    )
    return list(map(EventIntensity, windows, found))


def event_figures(motion: Motion, events: Events, named: Features | None = None) -> dict[int, tuple[Figure, Figure]]:
    """By place among one video's `events`, for those that the report pictures: the curve and the most active points."""
    places, time_s, figures = pictured(events), motion.time_s.cpu().numpy(), {}
    shown = Events(events.table.iloc[places])
    for place, event, one in zip(places, shown, event_intensities(motion, shown, named), strict=True):
        curves = {
            "intensity": one.found.curve.numpy(),
            "approximation": one.found.spread(one.found.approximation).numpy(),
        }
        span_s = (event.onset_s, event.apex_s, event.offset_s)
        figures[place] = (
            chart("Intensity, from 0 to 1", time_s[one.rows], curves, span_s=span_s),
            face(_CENTRES, one.found.weights.numpy(), "Most active points", names=_NAMES),
        )
    return figures
