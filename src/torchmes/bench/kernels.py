"""The kernels: first checked against plain torch, then timed. This runs without PyAV and OpenCV."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor

from torchmes.bench.agreement import kernel_checks, nose_boxes, random_points
from torchmes.bench.pairs import endpoint_error, moved_pairs, portrait, scenes
from torchmes.bench.timing import Row, seconds
from torchmes.face.pixelmatch import mismatch
from torchmes.flow import REFERENCE, tvl1
from torchmes.flow.methods import OpenCVTVL1, flow_between
from torchmes.motion import reduce, reduce_kernel
from torchmes.threads import torch_threads

_SCENES = 8
_PAIRS_TIMED = {"cpu": 16, "cuda": 1024}  # about a batch of extraction
_Flow = Callable[[Tensor, Tensor], Tensor]


def rows(device: torch.device) -> Iterator[Row]:
    """The checks and times on `device`, with one CPU thread. A kernel that is wrong raises a `TorchmesError`."""
    with suppress(ImportError):
        import cv2

        cv2.setNumThreads(1)
    with torch_threads(1):
        for name, check in kernel_checks(device).items():
            yield name, check(), ""
        yield from flow_rows(device)
        yield _reduction(device)
        yield _pixelmatch()


def flow_rows(device: torch.device) -> Iterator[Row]:
    """The time and the error of TV-L1 on `device`, beside OpenCV's DualTVL1 and DIS on the CPU."""
    a, b, truth = moved_pairs(scenes(_SCENES), largest_px=5)
    batch = _batch(device, a, b)
    our_s = seconds(partial(tvl1, *batch), device=device, repeats=7) / len(batch[0])
    yield "TV-L1, per 128x128 pair", f"{our_s * 1e3:.3g} ms, {1 / our_s:,.0f} pairs/s", ""

    cases = {"faces": moved_pairs(portrait(6), largest_px=2), "scenes": (a, b, truth)}
    errors = {}
    for name, (first, second, known) in cases.items():
        errors[name] = endpoint_error(tvl1(first.to(device), second.to(device)), known)
        yield f"TV-L1 error on {name}", f"{errors[name]:.4f} px", ""

    peers: dict[str, tuple[_Flow, int]] = {"DualTVL1": (_dual_tvl1, 1), "DIS": (_dis, 7)}
    for peer, (flow, repeats) in peers.items():
        try:
            their_s = seconds(partial(flow, a, b), repeats=repeats, warm=False) / len(a)
        except ImportError:
            yield f"OpenCV's {peer}", "", "skipped: this OpenCV lacks it, or none is installed"
            continue
        yield f"OpenCV's {peer}, per pair", "", f"{their_s * 1e3:.3g} ms: {their_s / our_s:.1f} times as long"
        theirs = {name: flow(first, second) for name, (first, second, _) in cases.items()}
        for name, (_, _, known) in cases.items():
            error = endpoint_error(theirs[name], known)
            yield f"  its error on {name}", "", f"{error:.4f} px: ours is {errors[name] / error:.2f} times that"
        if flow is _dual_tvl1:
            reference = tvl1(a.to(device), b.to(device), schedule=REFERENCE)
            yield "  tvl1-reference, from its flow", f"{endpoint_error(reference, theirs['scenes']):.4f} px", ""


def _batch(device: torch.device, *tensors: Tensor) -> list[Tensor]:
    """Each of `tensors` on `device`, repeated up to the number of pairs that is timed there."""
    return [tensor.repeat(_PAIRS_TIMED[device.type] // _SCENES, 1, 1, 1).to(device) for tensor in tensors]


def _dual_tvl1(a: Tensor, b: Tensor) -> Tensor:
    return flow_between(OpenCVTVL1(), a, b)


def _dis(a: Tensor, b: Tensor) -> Tensor:
    """Dense inverse search, OpenCV's fastest flow. Its `fast` preset is taken to full size, for a like error."""
    import cv2

    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(0)
    pairs = zip(a[:, 0].numpy(), b[:, 0].numpy(), strict=True)
    flows = [solver.calc(first, second, None) for first, second in pairs]  # type: ignore[call-overload]
    return torch.from_numpy(np.stack(flows)).permute(0, 3, 1, 2)


def _reduction(device: torch.device) -> Row:
    a, b, flow = _batch(device, *moved_pairs(scenes(_SCENES), largest_px=5))
    points, in_view = (tensor.to(device) for tensor in random_points(len(flow)))
    reduce_flow = reduce_kernel.reduce_flow if device.type == "cpu" else reduce.reduce_flow
    taken_s = seconds(partial(reduce_flow, flow, a / 255, b / 255, points, in_view), device=device)
    return "MDMO and head fit, per pair", f"{taken_s / len(flow) * 1e3:.3g} ms", ""


def _pixelmatch() -> Row:
    a, b = nose_boxes()
    threshold, calls = 0.05, 100
    our_s = seconds(lambda: [mismatch(a, b, threshold) for _ in range(calls)]) / calls
    try:
        from pixelmatch import pixelmatch as package
    except ImportError:
        peer = "skipped: the pixelmatch package is not installed"
    else:
        rgba = [np.dstack((box, np.full_like(box[..., 0], 255))).ravel().tolist() for box in (a, b)]
        their_s = seconds(lambda: package(*rgba, *a.shape[:2], threshold=threshold))
        peer = f"the package {their_s * 1e3:.1f} ms: {their_s / our_s:.0f} times as long"
    return "pixelmatch, per 80x80 comparison", f"{our_s * 1e6:.1f} us", peer
