"""What `spot --intensity` adds to the report."""

import numpy as np

from torchmes.events import Events
from torchmes.face.regions import DLIB_68, REGION_NAMES, TEMPLATE
from torchmes.intensity.events import POINT_REGIONS, REGION_CENTRES, event_intensities
from torchmes.motion.record import Motion
from torchmes.report.intensity import face
from torchmes.report.page import pictured
from torchmes.report.svg import Figure, chart

_POINTS = np.r_[TEMPLATE[DLIB_68, :2], REGION_CENTRES]
_NAMES = [""] * len(DLIB_68) + [REGION_NAMES[region].replace("_", " ") for region in POINT_REGIONS]


def event_figures(motion: Motion, events: Events) -> dict[int, tuple[Figure, Figure]]:
    """By place among one video's `events`, for those that the report pictures: the curve and the most active points."""
    places, time_s, figures = pictured(events), motion.time_s.cpu().numpy(), {}
    shown = Events(events.table.iloc[places])
    for place, event, one in zip(places, shown, event_intensities(motion, shown), strict=True):
        pair = {"intensity": one.found.response, "approximation": one.found.approximation}
        curves = {name: one.found.spread(values).cpu().numpy() for name, values in pair.items()}
        activity = np.r_[np.zeros(len(DLIB_68)), one.activity.cpu()]
        figures[place] = (
            chart("Intensity", time_s[one.rows], curves, span_s=(event.onset_s, event.apex_s, event.offset_s)),
            face(_POINTS, activity, "Most active points", names=_NAMES, dlib=True),
        )
    return figures
