"""Whether something lies over the eyes or the mouth, read from the mesh network's own features.

The network places its points behind a hand or a mask too, but its inner layers know what an eye and a lip look like.
One logistic regression per site reads that out. `scripts/fit_cover_probe.py` fits them, on painted portraits.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

SITES = {
    "right eye": (33, 159, 133, 145),
    "left eye": (263, 386, 362, 374),
    "right mouth corner": (61, 40, 91, 78),
    "left mouth corner": (291, 270, 321, 308),
    "lips": (0, 13, 14, 17),
}
"""Four mesh points each. A half of the face is covered if one of its sites is."""
SITES_OF_HALVES = (slice(0, 2), slice(2, 5))
SURE_LOGIT = 3.0
"""Log-odds of 20 to 1. Bare faces in the real test clips stay under 1, and a real hand reaches 8."""
_SITE_POINTS = np.array(list(SITES.values()))


def site_features(points: np.ndarray, feature_maps: Sequence[np.ndarray], image_px: int) -> np.ndarray:
    """`(sites, C)`: the mean of each feature over each site's points.

    Args:
        points: `(468, 3)`, as `FaceMesh` gives them.
        feature_maps: `(side, side, channels)` each, from the same call.
        image_px: The side of the image that the model was given.
    """
    shares = (points[_SITE_POINTS, :2] + 0.5) / image_px
    return np.concatenate([_site_means(one, shares) for one in feature_maps], axis=1)


def _site_means(feature_map: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """`(sites, channels)` of one map, read between its cells at `(sites, points, 2)` shares of its side."""
    side, _, channels = feature_map.shape
    places = np.minimum(np.maximum(shares * side - 0.5, 0), side - 1)
    nearness = np.maximum(1 - np.abs(places[..., None] - np.arange(side)), 0).astype(np.float32)
    across, down = nearness[:, :, 0], nearness[:, :, 1]  # (sites, points, side)
    cell_weights = down.swapaxes(1, 2) @ across / shares.shape[1]
    return cell_weights.reshape(len(shares), -1) @ feature_map.reshape(-1, channels)


@cache
def _weights() -> np.ndarray:
    """`(sites, C + 1)`, with the bias last."""
    return np.loadtxt(files(__package__).joinpath("covers.csv").read_text().splitlines(), delimiter=",").T


def cover_logits(features: np.ndarray) -> np.ndarray:
    """`(..., 2)`: the log-odds that the upper and the lower half are covered, from `(..., sites, C)` features."""
    per_site = (features * _weights()[:, :-1]).sum(-1) + _weights()[:, -1]
    return np.stack([per_site[..., sites].max(-1) for sites in SITES_OF_HALVES], axis=-1)
