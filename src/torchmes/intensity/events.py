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
"""`(points, 2)`: where those regions lie on a usual face, in pupil distances."""
_MARGIN_S = 0.2  # of rest on each side of an event, so that its curve starts and ends at 0
_LONGEST_RAMP_S = 0.5  # a longer expression is taken to be held; chosen on scripted video
_SETTINGS = IntensitySettings(remove_head=False, despike=False)  # displacement has no head motion, and is smooth


@dataclass(frozen=True, eq=False)
class EventIntensity:
    """The intensity over one event."""

    rows: np.ndarray
    """The motion's rows that `found` covers."""
    found: Intensity
    """Its points are the regions `POINT_REGIONS`."""

    @property
    def activity(self) -> Tensor:
        """For each region, from 0 to 1: how far it moves in step with the intensity.

        Eq. 5's weights would not do: they rank a faint tug above a broad movement that is a little ahead of it.
        """
        paths = self.found.points - self.found.points[0]  # (V, N, 2); exactly zero for a still point
        course = self.found.response - self.found.response.mean()
        travel = torch.einsum("v,vnd->nd", course, paths).norm(dim=1)
        return travel / travel.max().clamp_min(1e-9)


def event_intensities(motion: Motion, events: Events) -> list[EventIntensity]:
    """The intensity over each of one video's `events`, from its `motion`."""
    return _intensities(Stages(Batch([motion])), events)


def motion_intensity(motion: Motion, events: Events | None = None) -> Tensor:
    """`(T,)`: each event's curve from 0 to 1; 0 between events, and NaN where the face could not be analysed.

    Where events overlap, the highest curve counts.

    Args:
        motion: One video's, with T rows.
        events: Without them, those of the default spotter are taken. One box for a whole recording would follow only
            one expression.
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
    frames = motion.frame.cpu().numpy()
    margin = round(_MARGIN_S * motion.rate_hz)
    unseen = stages.visibility.halves.cpu().numpy() > 0
    breaks_of = {part: _breaks(unseen, part) for part in PARTS}
    windows, courses, paths = [], [], []
    for event in events:
        onset, apex, offset = np.searchsorted(frames, (event.onset, event.apex, event.offset)).clip(max=len(frames) - 1)
        breaks = breaks_of[part_of(event.regions)]
        next_break = np.searchsorted(breaks, apex)
        start = max(onset - margin, breaks[next_break - 1] + 1)
        stop = min(offset + margin + 1, max(breaks[next_break], apex + 1))
        rows = np.arange(start, stop)
        may_move = torch.from_numpy(own_regions(event.regions)[POINT_REGIONS]).to(displacement.device)
        windows.append(rows)
        courses.append(phase_curve(rows, [_phases(event, onset, apex, offset, motion)]))
        paths.append(centres + displacement[rows].where(may_move[:, None], 0))
    found = estimate(paths, rate_hz=motion.rate_hz, approximations=courses, settings=_SETTINGS, device=centres.device)
    return list(map(EventIntensity, windows, found))


def _breaks(unseen: np.ndarray, part: str) -> np.ndarray:
    """The rows that no curve of this part of the face may cross, from `(T, 2)` flags of each half."""
    hidden = np.flatnonzero(unseen[:, halves_in(part)].any(1))
    return np.r_[-1, hidden, len(unseen)]


def _phases(event: Any, onset: int, apex: int, offset: int, motion: Motion) -> tuple[int, ...]:
    """For `phase_curve`. A long expression is held, wherever its apex lies, and an unseen ramp is outside the video."""
    ramp = round(_LONGEST_RAMP_S * motion.rate_hz)
    rising = onset, min(apex, onset + ramp)
    falling = max(apex, offset - ramp), offset
    if event.extent == "start not seen":
        rising = -2, -1
    if event.extent in ("end not seen", "no return"):
        falling = len(motion), len(motion) + 1
    return *rising, *falling
