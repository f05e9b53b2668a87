"""Pictures, crops and dense flow, on the rows of a video's `Motion`, which has found the face already."""

import threading
from collections.abc import Iterator
from contextlib import closing, nullcontext

import numpy as np
import torch
from torch import Tensor

from torchmes.face.boxes import cropped, to_cutout
from torchmes.face.regions import CROP_PX
from torchmes.flow.methods import TVL1, FlowMethod, flow_between
from torchmes.io.timeline import even_rows, stride_for
from torchmes.motion.record import Motion
from torchmes.spotting.video import Video

_PAIRS_PER_BATCH = {"cpu": 16, "cuda": 512}  # the CPU's batch stays in its cache
_ONE_AT_A_TIME = threading.Lock()  # a thread runs for each core, and a GPU has no room for a batch from each


def pictures(video: Video) -> Iterator[tuple[int, np.ndarray]]:
    """Each row that shows the face, with its whole grey picture."""
    source, tracks = video.open(), video.motion.track.tolist()
    with closing(source.frames()) as frames:
        rows = even_rows(frames, fps=source.fps, stride=stride_for(source.fps, video.motion.settings.analysis_hz))
        for place, (row, track) in enumerate(zip(rows, tracks, strict=True)):
            if track >= 0 and row.grey is not None:
                yield place, row.grey


def face_crops(video: Video, size: int = CROP_PX) -> Tensor:
    """`(T, size, size)` uint8, upright and following the face. They show the person, so they are never stored."""
    crops, boxes = torch.zeros(len(video.motion), size, size, dtype=torch.uint8), video.motion.box.double().numpy()
    for row, grey in pictures(video):
        crops[row] = torch.from_numpy(cropped(grey, boxes[row], size))
    return crops


def crop_landmarks(motion: Motion) -> Tensor:
    """`(T, 68, 2)` in the pixels of `face_crops`."""
    points = to_cutout(motion.landmarks.nan_to_num().numpy(), motion.box.nan_to_num(1).numpy(), CROP_PX)
    return torch.from_numpy(points[..., :2]).float()


def pairs(motion: Motion, skip: int) -> tuple[Tensor, Tensor]:
    """The rows that show the same track `skip` rows later, and those later rows."""
    first = torch.arange(max(len(motion) - skip, 0))
    first = first[(motion.track[first] >= 0) & (motion.track[first] == motion.track[first + skip])]
    return first, first + skip


def flows(
    video: Video, crops: Tensor, first: Tensor, second: Tensor, method: FlowMethod | None = None
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """In batches: the first rows, the second rows, and the flow `(B, 2, H, W)` between them on the video's device.

    Args:
        video: Gives the device.
        crops: `(T, H, W)` uint8.
        first, second: `(N,)`: the rows of each pair.
        method: Without it, our TV-L1.
    """
    size = _PAIRS_PER_BATCH[video.device.type]
    for start in range(0, len(first), size):
        a, b = first[start : start + size], second[start : start + size]
        with _ONE_AT_A_TIME if video.device.type == "cuda" else nullcontext():
            flow = _flow_that_fits(method or TVL1(), crops[a, None], crops[b, None], video.device)
        yield a, b, flow


def _flow_that_fits(method: FlowMethod, a: Tensor, b: Tensor, device: torch.device) -> Tensor:
    """When the device's memory runs out, the batch is halved."""
    try:
        return flow_between(method, a.to(device), b.to(device))
    except torch.OutOfMemoryError:
        if len(a) == 1:
            raise
    halves = zip(a.tensor_split(2), b.tensor_split(2), strict=True)
    return torch.cat([_flow_that_fits(method, *half, device) for half in halves])


def top_mean(values: Tensor, rank_by: Tensor, counted: Tensor, share: float) -> Tensor:
    """The mean `(..., C)` of the `share` of the `counted` `(..., P, C)` values that rank highest.

    >>> top_mean(torch.tensor([[1.0], [5], [3], [9]]), torch.tensor([1.0, 5, 3, 9]), torch.arange(4) < 3, 0.6)
    tensor([4.])
    """
    order = rank_by.masked_fill(~counted, -torch.inf).argsort(descending=True, stable=True)
    count = (counted.sum(-1, keepdim=True) * share).ceil().clamp_min(1)
    weights = (torch.arange(order.shape[-1], device=order.device) < count) / count
    return (values.take_along_dim(order[..., None], -2) * weights[..., None]).sum(-2)


def in_main_direction(vectors: Tensor, edges_degrees: tuple[float, ...]) -> Tensor:
    """`(..., P)`: which of `(..., P, 2)` vectors lie in the fullest of the bins between these rising edges."""
    angle = vectors[..., 1].atan2(vectors[..., 0]).rad2deg() % 360
    bins = torch.bucketize(angle, angle.new_tensor(edges_degrees)) % len(edges_degrees)
    counts = torch.stack([(bins == one).sum(-1) for one in range(len(edges_degrees))], -1)
    return bins == counts.argmax(-1, keepdim=True)
