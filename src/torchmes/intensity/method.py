"""From landmarks to intensity. These functions check and batch their input; `steps` holds the method itself."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from torchmes.devices import devices
from torchmes.errors import InputError, InputTypeError
from torchmes.intensity.padding import batches, padded
from torchmes.intensity.record import Intensity
from torchmes.intensity.settings import IntensitySettings
from torchmes.intensity.steps import estimate_batch
from torchmes.io.landmarks import check_shape
from torchmes.limits import checked_fps

Array = Tensor | np.ndarray
USUAL_RATE_HZ = 30.0
"""Assumed where no frame rate is known."""


@torch.no_grad()
def estimate(
    sequences: Sequence[Array] | Array,
    *,
    rate_hz: float | Sequence[float] = USUAL_RATE_HZ,
    approximations: Sequence[Array | None] | None = None,
    neutrals: Sequence[Array | None] | None = None,
    settings: IntensitySettings | None = None,
    device: str | torch.device = "auto",
) -> list[Intensity]:
    """How strong the expression is in each frame of each sequence, and which points show it.

    Args:
        sequences: `(T, N, 2 or 3)` landmarks each, in any unit, with NaN for what is missing. Their shapes may differ.
        rate_hz: Frames per second, for all sequences or for each.
        approximations: For each sequence, the `(T,)` course that you expect, or None to find its rise and fall.
        neutrals: For each sequence, the `(N, d)` face at rest, or None. A lone transition towards it is a fall.
        settings: The method's.
        device: Where to compute, and where the results lie.
    """
    target = devices(device)[0]
    settings = settings or IntensitySettings()
    landmarks = [_as_tensor(one) for one in sequences]
    for place, one in enumerate(landmarks):
        check_shape(f"sequence {place}", one.shape)
    rates = _rates(rate_hz, len(landmarks))
    courses = _one_each("approximation", approximations, [one.shape[:1] for one in landmarks])
    resting = _one_each("neutral face", neutrals, [one.shape[1:] for one in landmarks])

    def batch_of(tensors: list[Tensor], places: list[int]) -> Tensor:
        return padded([tensors[place].to(target, torch.float32) for place in places])

    found: dict[int, Intensity] = {}
    for places in batches([one.shape for one in landmarks], target):
        results = estimate_batch(
            batch_of(landmarks, places),
            lengths=[len(landmarks[place]) for place in places],
            rate_hz=rates[places].to(target),
            given=batch_of(courses, places),
            neutral=batch_of(resting, places),
            settings=settings,
        )
        found.update(zip(places, results, strict=True))
    return [found[place] for place in range(len(landmarks))]


def pca_intensity(
    landmarks: Tensor,
    *,
    rate_hz: float = USUAL_RATE_HZ,
    approximation: Tensor | None = None,
    settings: IntensitySettings | None = None,
) -> Tensor:
    """How strong an expression is in each frame, from the first principal component of each point's path.

    This is `torchmes.intensity.estimate` for sequences of one shape, giving only the curves. It passes no gradient.

    Args:
        landmarks: `(..., T, N, 2 or 3)`, in any unit, with NaN where a point is missing.
        rate_hz: Frames per second.
        approximation: `(..., T)`: the expected course. Without it, the rise and the fall are found.
        settings: The method's.

    Returns:
        `(..., T)` float32 from 0 to 1 on the same device, with NaN for frames that could not be used.

    >>> face = torch.rand(20, 2, generator=torch.Generator().manual_seed(0))
    >>> strength = torch.tensor([0.0] * 10 + [0.25, 0.5, 0.75] + [1.0] * 10 + [0.5] + [0.0] * 10)
    >>> landmarks = face.repeat(len(strength), 1, 1)
    >>> landmarks[:, :5, 1] += 0.1 * strength[:, None]
    >>> bool((pca_intensity(landmarks) - strength).abs().max() < 0.02)
    True
    """
    if not isinstance(landmarks, Tensor):
        raise InputTypeError(f"landmarks: is a {type(landmarks).__name__}, not a tensor (..., frames, points, 2 or 3)")
    check_shape("landmarks", landmarks.shape[-3:])
    curves_shape = landmarks.shape[:-2]
    if approximation is not None and approximation.shape != curves_shape:
        raise InputError(f"approximation: has shape {tuple(approximation.shape)}, not {tuple(curves_shape)}")
    if not landmarks.numel():
        return landmarks.new_empty(curves_shape, dtype=torch.float32)
    sequences = landmarks.reshape(-1, *landmarks.shape[-3:])
    courses = None if approximation is None else list(approximation.reshape(len(sequences), -1))
    found = estimate(sequences, rate_hz=rate_hz, approximations=courses, settings=settings, device=landmarks.device)
    return torch.stack([one.curve for one in found]).view(curves_shape)


def _as_tensor(values: Array) -> Tensor:
    if isinstance(values, Tensor):
        return values
    # Torch takes neither a reversed view nor a read-only one.
    return torch.from_numpy(np.require(values, np.float32, ["C_CONTIGUOUS", "WRITEABLE"]))


def _rates(rate_hz: float | Sequence[float], count: int) -> Tensor:
    if np.size(rate_hz) not in (1, count):
        raise InputError(f"there are {np.size(rate_hz)} of rate_hz for {count} sequences")
    rates = np.broadcast_to(rate_hz, count)
    for rate in np.unique(rates):
        checked_fps(float(rate))
    return torch.tensor(rates, dtype=torch.float32)


def _one_each(name: str, given: Sequence[Array | None] | None, shapes: list[torch.Size]) -> list[Tensor]:
    """A tensor of each of `shapes`. NaN stands for one that is not given."""
    given = [None] * len(shapes) if given is None else given
    if len(given) != len(shapes):
        raise InputError(f"there are {len(given)} of {name} for {len(shapes)} sequences")
    tensors = []
    for place, (one, shape) in enumerate(zip(given, shapes, strict=True)):
        tensor = torch.full(shape, torch.nan) if one is None else _as_tensor(one)
        if tensor.shape != shape:
            raise InputError(f"sequence {place}: its {name} has shape {tuple(tensor.shape)}, not {tuple(shape)}")
        tensors.append(tensor)
    return tensors
