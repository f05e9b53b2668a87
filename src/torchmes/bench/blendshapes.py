"""The blendshape method on generated logs and bases, beside SciPy where it is installed."""

from collections.abc import Callable
from importlib.util import find_spec
from time import perf_counter
from typing import TypeVar

import numpy as np
import torch

from torchmes.blendshapes import spot
from torchmes.blendshapes.emotions import BASIC
from torchmes.blendshapes.planted import plant, resting_log
from torchmes.blendshapes.tuning import search
from torchmes.evaluation.scoring import score
from torchmes.signal.bounded import bounded_minimum

_NO_PEER = "no peer: the authors' code is not released"
_FRAMES, _PEER_FRAMES = 5000, 50
Result = TypeVar("Result")


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = perf_counter()
    return work(), perf_counter() - started


def rows() -> list[tuple[str, str, str]]:
    """What was measured, our figure, and the peer's. All on the CPU."""
    log, labels = plant(resting_log(3600), np.arange(1, 3595, 3.0))
    spotted, spot_s = _timed(lambda: spot(log, device="cpu"))
    found, random = score(spotted.events.table, labels)["all"], np.random.default_rng(0)
    candidates = spotted.candidates[spotted.candidates.tunable]
    candidates = candidates.assign(emotion=random.choice(BASIC, len(candidates)), subject=candidates.onset % 5)
    grid, search_s = _timed(lambda: search(candidates))
    return [
        ("blendshapes: spot an hour at 72 Hz", f"{spot_s:.2f} s", _NO_PEER),
        ("blendshapes: planted pulses", f"{found['tp']} of {len(labels)} found, {found['fp']} false", _NO_PEER),
        (f"blendshapes: {len(grid)} filters on {len(candidates)} candidates", f"{search_s:.2f} s", _NO_PEER),
        _translation(random),
    ]


def _translation(random: np.random.Generator) -> tuple[str, str, str]:
    basis = random.normal(size=(300, 70)) + random.normal(size=(300, 1))
    gram = basis.T @ basis / 300 + 1e-3 * np.eye(70)
    right = random.normal(0.1, 0.4, (_FRAMES, 70)) @ gram
    ours, our_s = _timed(lambda: bounded_minimum(torch.from_numpy(gram), torch.from_numpy(right), 0, 1))
    row = "blendshapes: FLAME to OVR", f"{_FRAMES / our_s:,.0f} frames/s"
    if not find_spec("scipy"):
        return *row, "skipped: SciPy is not installed"
    from scipy.optimize import minimize

    def solve(own: np.ndarray) -> np.ndarray:
        def cost(x: np.ndarray) -> tuple[float, np.ndarray]:
            return x @ gram @ x / 2 - own @ x, gram @ x - own

        return minimize(cost, np.zeros(70), jac=True, method="L-BFGS-B", bounds=[(0, 1)] * 70, tol=1e-14).x

    theirs, their_s = _timed(lambda: np.array([solve(own) for own in right[:_PEER_FRAMES]]))
    apart = np.abs(theirs - ours[:_PEER_FRAMES].numpy()).max()
    return *row, f"SciPy's L-BFGS-B: {_PEER_FRAMES / their_s:,.0f} frames/s, at most {apart:.0e} apart"
