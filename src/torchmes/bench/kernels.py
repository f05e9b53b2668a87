"""The kernels: first checked against plain torch, then timed. This runs without PyAV, kornia and OpenCV."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import torch

from torchmes.bench.pairs import endpoint_error, moved_pairs, portrait, scenes
from torchmes.bench.timing import Row, seconds
from torchmes.errors import TorchmesError
from torchmes.face.regions import CROP_PX, REGIONS, STEADY_POINTS
from torchmes.flow import REFERENCE, tvl1
from torchmes.flow.methods import OpenCVTVL1, flow_between
from torchmes.motion.reduce import reduce_flow
from torchmes.threads import torch_threads

_KERNEL_TOLERANCE_PX = 1e-3


def _nose_boxes() -> tuple[np.ndarray, np.ndarray]:
    """Two 80x80 colour views of one scene, a pixel apart."""
    scene = (scenes(3, size=32)[:, 0].permute(1, 2, 0) * 255).byte().numpy()
    return scene[:80, :80].copy(), scene[:80, 1:81].copy()


def rows(device: torch.device) -> Iterator[Row]:
    with suppress(ImportError):
        import cv2

        cv2.setNumThreads(1)
    with torch_threads(1):
        yield from (*_checks(device), *_flow(device), *_pixelmatch())


def _checks(device: torch.device) -> Iterator[Row]:
    """Raises if a kernel differs from its torch version."""
    from torchmes.face.pixelmatch import mismatch, mismatch_plain

    a, b, _ = moved_pairs(scenes(2), largest_px=3)
    a, b = a[..., :101, :].to(device), b[..., :101, :].to(device)
    difference = (tvl1(a, b) - tvl1(a, b, kernels=False)).abs().mean().item()
    boxes = _nose_boxes()
    counts = mismatch(*boxes, 0.03), mismatch_plain(torch.from_numpy(boxes[0]), torch.from_numpy(boxes[1]), 0.03)
    if not difference < _KERNEL_TOLERANCE_PX or counts[0] != counts[1]:
        raise TorchmesError(f"a kernel differs from plain torch on {device}: flow by {difference} px, counts {counts}")
    yield f"TV-L1 kernel on {device}, against plain torch", f"agrees: {difference:.0e} px apart", ""
    yield "pixelmatch kernel, against plain torch", f"agrees: {counts[0]} pixels", ""


def _flow(device: torch.device) -> Iterator[Row]:
    count = 1024 if device.type == "cuda" else 24
    a, b, truth = moved_pairs(scenes(8), largest_px=5)
    many = [images.repeat(count // 8, 1, 1, 1).to(device) for images in (a, b)]
    ours = seconds(partial(tvl1, *many), device=device, repeats=5) / count
    timed = f"{ours * 1e3:.3g} ms, {1 / ours:,.0f} pairs/s"
    points = torch.rand(count, len(REGIONS) + len(STEADY_POINTS), 3, device=device) * CROP_PX
    reducing = partial(reduce_flow, tvl1(*many), many[0] / 255, many[1] / 255, points, points[..., 0] >= 0)
    yield "MDMO and head fit, per pair", f"{seconds(reducing, device=device) / count * 1e3:.3g} ms", ""
    try:
        theirs = seconds(lambda: flow_between(OpenCVTVL1(), a[:4], b[:4]), repeats=1, warm=False) / 4
    except ImportError:
        yield "TV-L1, per 128x128 pair", timed, "skipped: OpenCV's contrib modules are not installed"
        return
    yield "TV-L1, per 128x128 pair", timed, f"OpenCV {theirs * 1e3:.0f} ms: {theirs / ours:.0f} times as long"
    for name, (a, b, truth) in (("faces", moved_pairs(portrait(6), largest_px=2)), ("scenes", (a, b, truth))):  # noqa: B020
        opencv = flow_between(OpenCVTVL1(), a, b)
        error, peer = endpoint_error(tvl1(a.to(device), b.to(device)), truth), endpoint_error(opencv, truth)
        yield (
            f"TV-L1 error on {name}",
            f"{error:.4f} px",
            f"OpenCV {peer:.4f} px: ours is {error / peer:.2f} times that",
        )
    apart = endpoint_error(tvl1(a.to(device), b.to(device), schedule=REFERENCE), opencv)
    yield "tvl1-reference, from OpenCV's flow", f"{apart:.4f} px", ""


def _pixelmatch() -> Iterator[Row]:
    from torchmes.face.pixelmatch import mismatch

    a, b = _nose_boxes()
    ours = seconds(lambda: [mismatch(a, b, 0.05) for _ in range(100)]) / 100
    try:
        from pixelmatch import pixelmatch as package
    except ImportError:
        peer = "skipped: the pixelmatch package is not installed"
    else:
        rgba = [np.dstack((box, np.full_like(box[..., 0], 255))).ravel().tolist() for box in (a, b)]
        theirs = seconds(lambda: package(*rgba, 80, 80, threshold=0.05))
        peer = f"the package {theirs * 1e3:.1f} ms: {theirs / ours:.0f} times as long"
    yield "pixelmatch, per 80x80 comparison", f"{ours * 1e6:.1f} us", peer
