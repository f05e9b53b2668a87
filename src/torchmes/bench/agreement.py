"""Each kernel against the plain torch that defines it. This runs without PyAV and OpenCV."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from torchmes.bench.pairs import moved_pairs, scenes
from torchmes.errors import TorchmesError
from torchmes.face.pixelmatch import mismatch, mismatch_plain
from torchmes.face.regions import CROP_PX, REGIONS, STEADY_POINTS
from torchmes.flow import plain, tvl1
from torchmes.flow.checked import TOLERANCE, verdicts
from torchmes.motion import reduce, reduce_kernel
from torchmes.motion.light import even_light

_PIXELMATCH_THRESHOLD = 0.03  # low enough that hundreds of pixels differ


def kernel_checks(device: torch.device) -> dict[str, Callable[[], str]]:
    """By name, a check of each kernel that a run on `device` uses.

    A check says how close its kernel comes, or why plain torch runs in its place. It raises if the kernel is wrong.
    """
    checks: dict[str, Callable[[], str]] = {}
    if device.type == "cuda":
        checks |= {f"{step} kernel on {device}": partial(_triton, step, device) for step in plain.Steps._fields}
    checks[f"TV-L1 on {device}"] = partial(_flow, device)
    if device.type == "cpu":
        checks |= {"light kernel": _light, "MDMO and head kernel": _reduction}
    return checks | {"pixelmatch kernel": _pixelmatch}


def nose_boxes() -> tuple[np.ndarray, np.ndarray]:
    """Two `(80, 80, 3)` uint8 views of one scene, a pixel apart."""
    scene = (scenes(3, size=32)[:, 0].permute(1, 2, 0) * 255).byte().numpy()
    return scene[:80, :80].copy(), scene[:80, 1:81].copy()


def random_points(count: int) -> tuple[Tensor, Tensor]:
    """The `points` and `in_view` of `reduce_flow`, for `count` pairs."""
    generator = torch.Generator().manual_seed(0)
    points = CROP_PX * torch.rand(count, len(REGIONS) + len(STEADY_POINTS), 3, generator=generator)
    return points, points[..., 0] >= 0


def _agreement(*pairs: tuple[Tensor, Tensor]) -> str:
    """Compare each kernel's result with the expected one, as a share of that one's mean size."""
    shares = [(result - expected).abs().float().mean() / expected.abs().float().mean() for result, expected in pairs]
    difference = torch.stack(shares).max().item()
    if not difference <= TOLERANCE:
        raise TorchmesError(f"a kernel differs from plain torch by {difference:.1e}")
    return f"agrees with plain torch, to {difference:.0e}"


def _triton(step: str, device: torch.device) -> str:
    verdict = verdicts(device)[step]
    if verdict.difference is None:
        return f"not used: {verdict.problem}"
    if verdict.problem:
        raise TorchmesError(verdict.problem)
    return f"agrees with plain torch, to {verdict.difference:.0e}"


def _flow(device: torch.device) -> str:
    a, b, _ = moved_pairs(scenes(2), largest_px=3)
    a, b = (images[..., :101, :].to(device) for images in (a, b))  # an odd height leaves ragged tiles and levels
    return _agreement((tvl1(a, b), tvl1(a, b, kernels=False)))


def _light() -> str:
    crops, _, _ = moved_pairs(scenes(2), largest_px=3)
    return _agreement((even_light(crops), even_light(crops, kernels=False)))


def _reduction() -> str:
    a, b, flow = moved_pairs(scenes(2), largest_px=3)
    inputs = flow, a / 255, b / 255, *random_points(len(flow))
    fields, expected = reduce_kernel.reduce_flow(*inputs), reduce.reduce_flow(*inputs)
    return _agreement(*((fields[name], expected[name]) for name in expected))


def _pixelmatch() -> str:
    a, b = nose_boxes()
    count = mismatch(a, b, _PIXELMATCH_THRESHOLD)
    expected = mismatch_plain(torch.from_numpy(a), torch.from_numpy(b), _PIXELMATCH_THRESHOLD)
    if count != expected:
        raise TorchmesError(f"the pixelmatch kernel counts {count} pixels, and plain torch {expected}")
    return "agrees with plain torch exactly"
