"""Section 5.6: translating between FLAME's expression space and the OVR channels, through the mesh's vertices."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.channels import CHANNELS, FACE_CHANNELS
from torchmes.errors import InputError, SettingsError
from torchmes.io.tables import Table, read_table
from torchmes.signal.bounded import bounded_minimum

_PARTS = {"expression": 100, "jaw": 3, "eyes": 6}
FLAME_COLUMNS = tuple(f"{name[:3]}_{place}" for name, size in _PARTS.items() for place in range(size))
"""The Metrical Tracker's values for one frame."""
EXPRESSION_COLUMNS = FLAME_COLUMNS[:100]
_SHAPE_COMPONENTS = 300
_CLIP = 5.0
_NOT_ARRAYS = (OSError, ValueError, EOFError, BadZipFile)


@dataclass(frozen=True, eq=False)
class Bases:
    """How each value moves the V vertices, as columns of x, y and z in turn."""

    flame: Tensor
    """`(3 V, 109)`: the augmented basis. Jaw and eyes are linear in their angles, and zero if not given."""
    ovr: Tensor
    """`(3 V, 70)`"""
    weights: Tensor
    """`(3 V,)`: how much each coordinate counts on the way to FLAME."""

    @classmethod
    def read(cls, path: Path, device: torch.device | str = "cpu") -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                known = (*_PARTS, "shapedirs", "ovr", "weights")
                arrays = {name: torch.tensor(file[name].astype(float), device=device) for name in known if name in file}
        except (*_NOT_ARRAYS, TypeError) as error:
            raise InputError(
                f"{path}: cannot be read as an .npz file of plain arrays; pickles are never loaded"
            ) from error
        if "shapedirs" in arrays:
            arrays.setdefault("expression", arrays["shapedirs"][..., _SHAPE_COMPONENTS:])
        if not {"expression", "ovr"} <= set(arrays):
            raise InputError(f"{path}: needs the array `ovr`, and `expression` or FLAME's `shapedirs`")
        count = arrays["expression"].shape[:1]
        sizes = {name: [size] for name, size in _PARTS.items()} | {"ovr": [len(FACE_CHANNELS), len(CHANNELS)]}
        shapes = {name: [(*count, 3, size) for size in own] for name, own in sizes.items()} | {"weights": [(*count,)]}
        for name, allowed in shapes.items():
            array = arrays.setdefault(name, arrays["ovr"].new_full(allowed[0], float(name == "weights")))
            if array.shape not in allowed:
                raise InputError(f"{path}: {name} has shape {tuple(array.shape)}, not {' or '.join(map(str, allowed))}")
            if not array.isfinite().all() or (name in ("ovr", "expression") and not array.any()):
                raise InputError(f"{path}: {name} must be finite, and not all zero")
        if (arrays["weights"] < 0).any() or not arrays["weights"].any():
            raise InputError(f"{path}: weights must not be negative, or all zero")
        ovr = F.pad(arrays["ovr"], (0, len(CHANNELS) - arrays["ovr"].shape[2]))
        flame = torch.cat([arrays[name] for name in _PARTS], dim=2)
        return cls(flame.flatten(0, 1), ovr.flatten(0, 1), arrays["weights"].repeat_interleave(3))


class Translation(NamedTuple):
    values: Tensor
    r2: float
    """The share of the vertices' squared movement from rest that is kept."""
    rmse: float
    """Of the distance between a vertex and its translation, in the bases' unit."""


def to_ovr(values: Tensor, bases: Bases, *, regularisation: float = 1e-3) -> Translation:
    """`(N, 109)` changes from rest to `(N, 70)` weights from 0 to 1.

    Minimises |ovr w - flame v|² + λ |w|², where λ is `regularisation` times the mean squared length of a channel.
    """
    if not 1e-6 <= regularisation <= 1e3:
        raise SettingsError(f"regularisation is {regularisation}, but must be from 1e-06 to 1000")
    values, gram = values.to(bases.flame), bases.ovr.T @ bases.ovr
    ridge = regularisation * gram.diagonal().mean() * torch.eye(len(gram)).to(gram)
    weights = bounded_minimum(gram + ridge, values @ (bases.flame.T @ bases.ovr), 0, 1)
    return _judged(values, bases.flame, weights, bases.ovr)


def to_flame(weights: Tensor, bases: Bases, *, baseline: Tensor | None = None) -> Translation:
    """`(N, 70)` or `(N, 63)` weights, less a participant's `baseline`, to `(N, 109)` values softly held within ±5."""
    weights = (weights if baseline is None else weights - baseline.to(weights)).to(bases.ovr)
    ovr, root = bases.ovr[:, : weights.shape[1]], bases.weights.sqrt()[:, None]
    composed = torch.linalg.pinv(root * bases.flame) @ (root * ovr)
    return _judged(weights, ovr, _CLIP * torch.tanh(weights @ composed.T / _CLIP), bases.flame)


def _judged(given: Tensor, source: Tensor, result: Tensor, target: Tensor) -> Translation:
    """Through second moments, so that no frame's vertices are ever held."""
    both, basis = torch.cat((given, -result), dim=1), torch.cat((source, target), dim=1)
    terms, own = (both.T @ both) * (basis.T @ basis), given.shape[1]
    error, total = max(float(terms.sum()), 0.0), float(terms[:own, :own].sum())
    return Translation(
        result, 1 - error / total if total else np.nan, (3 * error / max(len(given) * len(source), 1)) ** 0.5
    )


def flame_values(table: Table) -> np.ndarray:
    """`(N, 109)`. Values that have no column are zero."""
    values = np.zeros((len(table.cells), len(FLAME_COLUMNS)))
    for place, name in enumerate(FLAME_COLUMNS):
        if table.find(name):
            table.refuse((numbers := table.numbers(name)).isna(), name, "is blank")
            values[:, place] = numbers
    return values


def read_flame(path: Path) -> Tensor:
    """`(N, 109)` from a table with `FLAME_COLUMNS`, or from an `.npy` array of 100, 103 or 109 columns."""
    if path.suffix.lower() != ".npy":
        values = flame_values(read_table(path, required=FLAME_COLUMNS[:1]))
    else:
        try:
            values = np.asarray(np.load(path, allow_pickle=False), float)
        except _NOT_ARRAYS as error:
            raise InputError(f"{path}: cannot be read as an .npy array of numbers") from error
    if values.ndim != 2 or not len(values) or values.shape[1] not in (100, 103, 109) or not np.isfinite(values).all():
        raise InputError(f"{path}: must hold a row of 100, 103 or 109 finite values per frame, not {values.shape}")
    return F.pad(torch.from_numpy(values), (0, len(FLAME_COLUMNS) - values.shape[1]))
