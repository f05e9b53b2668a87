"""The blendshape method on generated logs and bases."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

import numpy as np
import torch
from scipy.optimize import minimize

from torchmes.bench.timing import Row
from torchmes.blendshapes import CHANNELS, spot
from torchmes.blendshapes.emotions import BASIC
from torchmes.blendshapes.planted import plant, resting_log
from torchmes.blendshapes.tuning import search
from torchmes.evaluation.scoring import score
from torchmes.signal.bounded import bounded_minimum

_NO_PEER = "no peer: the authors' code is not released"
_HOUR_S, _PULSE_EVERY_S, _SUBJECTS = 3600, 3.0, 5
_FRAMES, _PEER_FRAMES = 5000, 50  # SciPy solves one frame at a time, so it gets fewer
_COORDINATES = 300  # of the generated mesh; only their products enter the solver
Result = TypeVar("Result")


def rows() -> list[Row]:
    """Spotting, the grid search and translation, all on the CPU."""
    random = np.random.default_rng(0)
    log, labels = plant(resting_log(_HOUR_S), np.arange(1, _HOUR_S - 5, _PULSE_EVERY_S))
    spotted, spot_s = _timed(lambda: spot(log, device="cpu"))
    counts = score(spotted.events.table, labels)["all"]

    tunable = spotted.candidates[spotted.candidates.tunable]
    candidates = tunable.assign(emotion=random.choice(BASIC, len(tunable)), subject=tunable.onset % _SUBJECTS)
    grid, search_s = _timed(lambda: search(candidates))
    return [
        ("blendshapes: spot an hour at 72 Hz", f"{spot_s:.2f} s", _NO_PEER),
        ("blendshapes: planted pulses", f"{counts['tp']} of {len(labels)} found, {counts['fp']} false", _NO_PEER),
        (f"blendshapes: {len(grid)} filters on {len(candidates)} candidates", f"{search_s:.2f} s", _NO_PEER),
        _translation(random),
    ]


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = perf_counter()
    result = work()
    return result, perf_counter() - started


def _translation(random: np.random.Generator) -> Row:
    size = len(CHANNELS)
    # A part that all channels share makes them resemble each other, as real ones do.
    basis = random.normal(size=(_COORDINATES, size)) + random.normal(size=(_COORDINATES, 1))
    gram = basis.T @ basis / _COORDINATES + 1e-3 * np.eye(size)
    right = random.normal(0.1, 0.4, (_FRAMES, size)) @ gram

    def by_scipy(own: np.ndarray) -> np.ndarray:
        def cost_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
            return x @ gram @ x / 2 - own @ x, gram @ x - own

        return minimize(
            cost_and_gradient, np.zeros(size), jac=True, method="L-BFGS-B", bounds=[(0, 1)] * size, tol=1e-14
        ).x

    ours, our_s = _timed(lambda: bounded_minimum(torch.from_numpy(gram), torch.from_numpy(right), 0, 1))
    theirs, their_s = _timed(lambda: np.array([by_scipy(own) for own in right[:_PEER_FRAMES]]))
    apart = np.abs(theirs - ours[:_PEER_FRAMES].numpy()).max()
    peer = f"SciPy's L-BFGS-B: {_PEER_FRAMES / their_s:,.0f} frames/s, at most {apart:.0e} apart"
    return "blendshapes: FLAME to OVR", f"{_FRAMES / our_s:,.0f} frames/s", peer
