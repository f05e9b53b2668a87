"""What `spot --intensity` adds to the report."""

import numpy as np

from torchmes.events import Events
from torchmes.face.regions import DLIB_68, REGION_NAMES, TEMPLATE
from torchmes.intensity.events import POINT_REGIONS, REGION_CENTRES, event_intensities
from torchmes.motion.record import Motion
from torchmes.report.intensity import face
from torchmes.report.page import pictured
from torchmes.report.svg import Figure, chart

# The face is drawn from dlib's points, which have no activity of their own. The regions follow them.
_POINTS = np.concatenate((TEMPLATE[DLIB_68, :2], REGION_CENTRES))
_NAMES = [""] * len(DLIB_68) + [REGION_NAMES[region].replace("_", " ") for region in POINT_REGIONS]


def event_figures(motion: Motion, events: Events) -> dict[int, tuple[Figure, Figure]]:
    """The intensity curve and the most active points of each event that the report pictures, by its place.

    Args:
        motion: One face's.
        events: That face's.
    """
    places = pictured(events)
    shown = Events(events.table.iloc[places])
    time_s = motion.time_s.cpu().numpy()
    figures = {}
    for place, event, one in zip(places, shown, event_intensities(motion, shown), strict=True):
        curves = {
            "intensity": one.found.curve.cpu().numpy(),
            "approximation": one.found.spread(one.found.approximation).cpu().numpy(),
        }
        course = chart("Intensity", time_s[one.rows], curves, span_s=(event.onset_s, event.apex_s, event.offset_s))
        activity = np.concatenate((np.zeros(len(DLIB_68)), one.activity.cpu().numpy()))
        figures[place] = course, face(_POINTS, activity, "Most active points", names=_NAMES, dlib=True)
    return figures
