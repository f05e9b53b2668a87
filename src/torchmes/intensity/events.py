"""Each spotted event's intensity, with the event itself as the approximation.

The points are the regions, moved by optical flow: `Motion.landmarks` are too coarse for a micro-expression.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchmes.events import PARTS, Events
from torchmes.face.regions import MOVING, TEMPLATE, region_centres
from torchmes.intensity.action_units import phase_curve
from torchmes.intensity.event_regions import EYE_REGIONS, halves_in, own_regions, part_of
from torchmes.intensity.method import estimate
from torchmes.intensity.record import Intensity
from torchmes.intensity.settings import IntensitySettings
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.spotting.spotter import ByDefaultRules
from torchmes.spotting.stages import Stages

POINT_REGIONS = [*MOVING, *EYE_REGIONS]
"""The region that each point stands for."""
REGION_CENTRES = region_centres(TEMPLATE)[POINT_REGIONS, :2]
_MARGIN_S, _LONGEST_RAMP_S = 0.2, 0.5
_SETTINGS = IntensitySettings(remove_head=False, despike=False)  # displacement has no head motion, and is smooth


@dataclass(frozen=True, eq=False)
class EventIntensity:
    rows: np.ndarray
    """The motion's rows that `found` covers."""
    found: Intensity
    """Its points are the regions `POINT_REGIONS`."""

    @property
    def activity(self) -> Tensor:
        """Each region's weight times how far it moves, from 0 to 1: by weight alone, a faint tug counts in full."""
        travel = (self.found.points.amax(0) - self.found.points.amin(0)).norm(dim=1)
        return (active := self.found.weights * travel) / active.max().clamp_min(1e-9)


def event_intensities(motion: Motion, events: Events) -> list[EventIntensity]:
    """Of one video's events."""
    return _intensities(Stages(Batch([motion])), events)


def motion_intensity(motion: Motion, events: Events | None = None) -> Tensor:
    """`(T,)`: each event's curve from 0 to 1; 0 between events, and NaN where the face could not be analysed.

    Where events overlap, the highest curve counts.
    Without `events`, those of the default spotter are taken. One box for a whole recording would follow only one.
    """
    stages = Stages(Batch([motion]))
    curve = torch.where(stages.hidden == 0, 0, torch.nan)
    own = stages.events(ByDefaultRules().spot(stages)) if events is None else events.of(motion.video)
    for one in _intensities(stages, own):
        curve[one.rows] = curve[one.rows].maximum(one.found.curve)
    return curve


def _intensities(stages: Stages, events: Events) -> list[EventIntensity]:
    motion = stages.batch.motions[0]
    displacement = stages.default.displacement[:, POINT_REGIONS]
    centres = torch.from_numpy(REGION_CENTRES).to(displacement)
    frames, margin = motion.frame.cpu().numpy(), round(_MARGIN_S * motion.rate_hz)
    unseen = stages.visibility.halves.cpu().numpy() > 0
    breaks_of = {part: np.r_[-1, np.flatnonzero(unseen[:, halves_in(part)].any(1)), len(frames)] for part in PARTS}
    windows, courses, paths = [], [], []
    for event in events:
        onset, apex, offset = np.searchsorted(frames, (event.onset, event.apex, event.offset)).clip(max=len(frames) - 1)
        breaks = breaks_of[part_of(event.regions)]
        before, after = breaks[np.searchsorted(breaks, apex) - 1 :][:2]
        rows = np.arange(max(onset - margin, before + 1), min(offset + margin + 1, max(after, apex + 1)))
        free = torch.from_numpy(own_regions(event.regions)[POINT_REGIONS]).to(displacement.device)
        windows.append(rows)
        courses.append(phase_curve(rows, [_phases(event, onset, apex, offset, motion)]))
        paths.append(centres + displacement[rows].where(free[:, None], 0))
    found = estimate(paths, rate_hz=motion.rate_hz, approximations=courses, settings=_SETTINGS, device=centres.device)
    return list(map(EventIntensity, windows, found))


def _phases(event: Any, onset: int, apex: int, offset: int, motion: Motion) -> tuple[int, ...]:
    """A long expression is held, wherever its apex lies."""
    ramp, end = round(_LONGEST_RAMP_S * motion.rate_hz), len(motion)
    rising = (-2, -1) if event.extent == "start not seen" else (onset, min(apex, onset + ramp))
    falling = (end, end + 1) if event.extent in ("end not seen", "no return") else (max(apex, offset - ramp), offset)
    return *rising, *falling
