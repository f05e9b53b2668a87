"""Speed and accuracy of landmark intensity, on scripted sequences."""

import numpy as np
import torch

from torchmes.bench.timing import Row, seconds
from torchmes.devices import devices
from torchmes.intensity import agreement, align, estimate, global_pca
from torchmes.intensity.scoring import METRICS
from torchmes.intensity.scripted import scripted

_SEQUENCES, _FRAMES, _POINTS = 606, 100, 83  # BU-4DFE's
_PEER_SEQUENCES = 30  # the peer is slow, so its time is scaled up from these


def per_point_pca(sequence: np.ndarray) -> np.ndarray:
    """`(N, T)`: Section 2.1 alone on a `(T, N, d)` `sequence`, as one would write it with scikit-learn."""
    from sklearn.decomposition import PCA  # type: ignore[import-untyped]

    scores = np.array([PCA(1).fit_transform(path)[:, 0] for path in sequence.swapaxes(0, 1)])
    return scores - scores[:, :1]


def rows(device: str | torch.device = "auto") -> list[Row]:
    """Speed on `device` beside scikit-learn, and accuracy beside global PCA."""
    target = devices(device)[0]
    made = scripted(_SEQUENCES, frames=_FRAMES, points=_POINTS)
    batch = torch.from_numpy(np.stack([one.points for one in made]))
    ours_s = seconds(lambda: estimate(batch, device=target), device=target)
    found = estimate(batch, device=target)
    baseline = global_pca(found)
    truths = [torch.from_numpy(one.truth) for one in made]

    def mean_pcc(curves: list[torch.Tensor]) -> float:
        at_all_rows = [one.spread(curve) for one, curve in zip(found, curves, strict=True)]
        return float(agreement(at_all_rows, truths)[:, METRICS.index("pcc")].nanmean())

    task = f"intensity of {_SEQUENCES} x {_FRAMES} frames x {_POINTS} points x 3, {target}"
    our_pcc = mean_pcc([one.response for one in found])
    return [
        (task, f"{ours_s:.2f} s", _peer_speed(batch.numpy(), ours_s)),
        ("intensity, PCC with the scripted truth", f"{our_pcc:.3f}", f"{mean_pcc(baseline):.3f}: global PCA"),
        ("intensity, alignment error", f"{align(found).mse:.3f}", f"{align(found, by=baseline).mse:.3f}: global PCA"),
    ]


def _peer_speed(sequences: np.ndarray, ours_s: float) -> str:
    try:
        some_s = seconds(lambda: list(map(per_point_pca, sequences[:_PEER_SEQUENCES])), repeats=2, warm=False)
    except ImportError:
        return "skipped: scikit-learn is not installed"
    peer_s = some_s * _SEQUENCES / _PEER_SEQUENCES
    return f"{peer_s:.1f} s ({peer_s / ours_s:.0f}x): scikit-learn's PCAs alone, scaled from {_PEER_SEQUENCES}"
