"""Section 5.6: translating between FLAME's expression space and the OVR channels, through the mesh's vertices.

FLAME is a 3D model of the head, whose values a tracker can fit to video. OVR's channels are those of a Quest Pro.
"""

import math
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
EXPRESSION_COLUMNS = FLAME_COLUMNS[: _PARTS["expression"]]
_SHAPE_COMPONENTS = 300  # these come before the expressions in FLAME's `shapedirs`
_SOFT_LIMIT = 5.0  # of FLAME's values; the paper's
_NOT_ARRAYS = (OSError, ValueError, EOFError, BadZipFile)


@dataclass(frozen=True, eq=False)
class Bases:
    """How each value moves the V vertices, as columns of x, y and z in turn."""

    flame: Tensor
    """`(3 V, 109)`: for expressions, jaw and eyes. The last two are linear in their angles, and zero if not given."""
    ovr: Tensor
    """`(3 V, 70)`"""
    weights: Tensor
    """`(3 V,)`: how much each coordinate counts on the way to FLAME."""

    @classmethod
    def read(cls, path: Path, device: torch.device | str = "cpu") -> Self:
        """The bases in the `.npz` file at `path`, on `device`. docs/blendshapes.md lists its arrays."""
        arrays = _complete(path, _read_arrays(path))
        tensors = {name: torch.tensor(array, device=device) for name, array in arrays.items()}
        flame = torch.cat([tensors[name] for name in _PARTS], dim=2)
        ovr = F.pad(tensors["ovr"], (0, len(CHANNELS) - tensors["ovr"].shape[2]))
        return cls(flame.flatten(0, 1), ovr.flatten(0, 1), tensors["weights"].repeat_interleave(3))


class Translation(NamedTuple):
    """Frames in the other space, and how well they fit."""

    values: Tensor
    """`(N, 70)` or `(N, 109)`."""
    r2: float
    """The share of the vertices' squared movement from rest that is kept."""
    rmse: float
    """Of the distance between a vertex and its translation, in the bases' unit."""


def to_ovr(values: Tensor, bases: Bases, *, regularisation: float = 1e-3) -> Translation:
    """`(N, 70)` weights w from 0 to 1, which minimise |ovr w - flame v|² + λ |w|².

    Args:
        values: `(N, 109)`: v, FLAME's changes from rest.
        bases: Of both spaces.
        regularisation: λ, over the mean squared length of a channel.
    """
    if not 1e-6 <= regularisation <= 1e3:
        raise SettingsError(f"regularisation is {regularisation}, but must be from 1e-06 to 1000")
    values = values.to(bases.flame)
    gram = bases.ovr.T @ bases.ovr
    ridge = regularisation * gram.diagonal().mean() * torch.eye(len(gram)).to(gram)
    projections = values @ (bases.flame.T @ bases.ovr)
    weights = bounded_minimum(gram + ridge, projections, 0, 1)
    return _judged(values, bases.flame, weights, bases.ovr)


def to_flame(weights: Tensor, bases: Bases, *, baseline: Tensor | None = None) -> Translation:
    """`(N, 109)` values by weighted least squares, softly held within ±5.

    Args:
        weights: `(N, 70)` or `(N, 63)`.
        bases: Of both spaces.
        baseline: The person's weights at rest, for all frames or for each, which are subtracted first.
    """
    if baseline is not None:
        weights = weights - baseline.to(weights)
    weights = weights.to(bases.ovr)
    ovr = bases.ovr[:, : weights.shape[1]]
    root_weights = bases.weights.sqrt()[:, None]
    ovr_to_flame = torch.linalg.pinv(root_weights * bases.flame) @ (root_weights * ovr)
    values = _SOFT_LIMIT * torch.tanh(weights @ ovr_to_flame.T / _SOFT_LIMIT)
    return _judged(weights, ovr, values, bases.flame)


def flame_values(table: Table) -> np.ndarray:
    """`(N, 109)`: the `FLAME_COLUMNS` of a `table`. Values that have no column are zero."""
    values = np.zeros((len(table.cells), len(FLAME_COLUMNS)))
    for place, name in enumerate(FLAME_COLUMNS):
        if table.find(name):
            numbers = table.numbers(name)
            table.refuse(numbers.isna(), name, "is blank")
            values[:, place] = numbers
    return values


def read_flame(path: Path) -> Tensor:
    """`(N, 109)` from the file at `path`: a table with `FLAME_COLUMNS`, or an `.npy` of 100, 103 or 109 columns."""
    if path.suffix.lower() != ".npy":
        values = flame_values(read_table(path, required=FLAME_COLUMNS[:1]))
    else:
        try:
            values = np.asarray(np.load(path, allow_pickle=False), float)
        except _NOT_ARRAYS as error:
            raise InputError(f"{path}: cannot be read as an .npy array of numbers") from error
    has_frames = values.ndim == 2 and len(values) and values.shape[1] in (100, 103, 109)
    if not has_frames or not np.isfinite(values).all():
        raise InputError(f"{path}: must hold a row of 100, 103 or 109 finite values per frame, not {values.shape}")
    return F.pad(torch.from_numpy(values), (0, len(FLAME_COLUMNS) - values.shape[1]))


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = {
                name: file[name].astype(float) for name in (*_PARTS, "shapedirs", "ovr", "weights") if name in file
            }
    except (*_NOT_ARRAYS, TypeError) as error:
        raise InputError(f"{path}: cannot be read as an .npz file of plain arrays; pickles are never loaded") from error
    if "shapedirs" in arrays:
        arrays.setdefault("expression", np.atleast_1d(arrays.pop("shapedirs"))[..., _SHAPE_COMPONENTS:])
    if not {"expression", "ovr"} <= set(arrays):
        raise InputError(f"{path}: needs the array `ovr`, and `expression` or FLAME's `shapedirs`")
    return arrays


def _complete(path: Path, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays, checked, with defaults for the optional ones."""
    vertices = len(np.atleast_1d(arrays["expression"]))
    shapes: dict[str, list[tuple[int, ...]]] = {name: [(vertices, 3, size)] for name, size in _PARTS.items()}
    shapes["ovr"] = [(vertices, 3, len(FACE_CHANNELS)), (vertices, 3, len(CHANNELS))]
    shapes["weights"] = [(vertices,)]
    defaults = {"jaw": np.zeros(shapes["jaw"][0]), "eyes": np.zeros(shapes["eyes"][0]), "weights": np.ones(vertices)}
    arrays = defaults | arrays
    for name, allowed in shapes.items():
        array = arrays[name]
        if array.shape not in allowed:
            raise InputError(f"{path}: {name} has shape {array.shape}, not {' or '.join(map(str, allowed))}")
        if not np.isfinite(array).all() or (name not in defaults and not array.any()):
            raise InputError(f"{path}: {name} must be finite, and not all zero")
    if (arrays["weights"] < 0).any() or not arrays["weights"].any():
        raise InputError(f"{path}: weights must not be negative, or all zero")
    return arrays


def _judged(given: Tensor, source: Tensor, result: Tensor, target: Tensor) -> Translation:
    """The fit of `target @ result` to `source @ given`, from second moments, so that no frame's vertices are held."""
    values = torch.cat((given, -result), dim=1)
    basis = torch.cat((source, target), dim=1)
    terms = (values.T @ values) * (basis.T @ basis)
    own = given.shape[1]
    squared_error = max(float(terms.sum()), 0.0)
    squared_movement = float(terms[:own, :own].sum())
    r2 = 1 - squared_error / squared_movement if squared_movement else math.nan
    vertex_frames = max(len(given) * len(source) // 3, 1)
    return Translation(result, r2, math.sqrt(squared_error / vertex_frames))
