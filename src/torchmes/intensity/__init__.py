"""Expression intensity from landmarks (Awiszus et al. 2018), and its four uses."""

from torchmes.intensity.action_units import UnitResponse, unit_responses
from torchmes.intensity.alignment import Aligned, align
from torchmes.intensity.clusters import Subcluster, subclusters
from torchmes.intensity.method import estimate
from torchmes.intensity.pca import global_pca
from torchmes.intensity.record import Intensity
from torchmes.intensity.scoring import agreement
from torchmes.intensity.settings import IntensitySettings

__all__ = [
    "Aligned",
    "Intensity",
    "IntensitySettings",
    "Subcluster",
    "UnitResponse",
    "agreement",
    "align",
    "estimate",
    "global_pca",
    "subclusters",
    "unit_responses",
]
