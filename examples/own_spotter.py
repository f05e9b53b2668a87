"""A rule-based spotter of your own. From the repository's root:

PYTHONPATH=examples torchmes spot interview.mp4 --spotter own_spotter.Peaks --out results
"""

from scipy.signal import find_peaks

import torchmes
from torchmes.features import named_features


class Peaks(torchmes.RuleSpotter):
    """An event is a peak in how far the face has moved from rest."""

    def __init__(self, least_pd: float = 0.01) -> None:
        self.least_pd = least_pd

    def intervals(self, video):
        displacement = named_features(video.motion)["displacement"][:, :13]  # (rows, regions, 2), without the eyes
        distance = (displacement - displacement.median(0).values).norm(dim=-1).amax(1)
        apexes, peaks = find_peaks(distance.numpy(), prominence=self.least_pd, width=3, rel_height=0.8)
        for apex, start, end in zip(apexes, peaks["left_ips"], peaks["right_ips"], strict=True):
            kind = "micro" if end - start <= video.rows(0.5) else "macro"
            yield torchmes.Interval(start, end, kind, score=distance[apex], apex=apex)
