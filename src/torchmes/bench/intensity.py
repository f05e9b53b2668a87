"""Speed and accuracy of landmark intensity, on scripted sequences."""

import numpy as np
import torch

from torchmes.bench.timing import Row, seconds
from torchmes.devices import devices
from torchmes.intensity import agreement, align, estimate, global_pca
from torchmes.intensity.scripted import scripted

_SEQUENCES, _FRAMES, _POINTS = 606, 100, 83  # BU-4DFE's
_PEER_SEQUENCES = 30


def per_point_pca(sequence: np.ndarray) -> np.ndarray:
    """`(N, T)`: Section 2.1 alone, as one would write it with scikit-learn."""
    from sklearn.decomposition import PCA  # type: ignore[import-untyped]

    scores = np.array([PCA(1).fit_transform(path)[:, 0] for path in sequence.swapaxes(0, 1)])
    return scores - scores[:, :1]


def rows(device: str | torch.device = "auto") -> list[Row]:
    target, made = devices(device)[0], scripted(_SEQUENCES, frames=_FRAMES, points=_POINTS)
    batch = torch.from_numpy(np.stack([one.points for one in made]))
    ours_s = seconds(lambda: estimate(batch, device=target), device=target)
    try:
        some_s = seconds(lambda: [per_point_pca(one.points) for one in made[:_PEER_SEQUENCES]], repeats=2, warm=False)
        peer_s = some_s * _SEQUENCES / _PEER_SEQUENCES
        peer = f"{peer_s:.1f} s ({peer_s / ours_s:.0f}x): scikit-learn's PCAs alone, scaled from {_PEER_SEQUENCES}"
    except ImportError:
        peer = "skipped: scikit-learn is not installed"
    found, truths = estimate(batch, device=target), [torch.from_numpy(one.truth) for one in made]
    baseline = global_pca(found)
    ours, theirs = (
        agreement([one.spread(curve) for one, curve in zip(found, curves, strict=True)], truths)[:, 1].nanmean()
        for curves in ([one.response for one in found], baseline)
    )
    return [
        (f"intensity of {_SEQUENCES} x {_FRAMES} frames x {_POINTS} points x 3, {target}", f"{ours_s:.2f} s", peer),
        ("intensity, PCC with the scripted truth", f"{ours:.3f}", f"{theirs:.3f}: global PCA"),
        ("intensity, alignment error", f"{align(found).mse:.3f}", f"{align(found, by=baseline).mse:.3f}: global PCA"),
    ]
