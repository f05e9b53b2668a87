"""Some points' flow, read from each video's fields where they lie."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from torchmes.face.regions import EXPRESSIVE, PX_PER_PD
from torchmes.motion.batch import Batch
from torchmes.signal.kernels.simd import array, kernel
from torchmes.spotting.default.flows import lid_flows


def point_flows(
    batch: Batch, points: Sequence[int], regions: Sequence[int], noise: Tensor, limits: tuple[float, float, float]
) -> tuple[Tensor, Tensor]:
    """As `default.flows.point_flows`, from each point's region, its `(videos, Q)` noise, and the limits of mending."""
    flows = torch.empty(len(batch), len(batch.lags), len(points), 2)
    worst = torch.empty(len(batch), len(batch.lags))
    points_at, regions_at = np.array(points, np.uint64), np.array(regions, np.uint64)
    for (motion, own_flows, own_worst), own_noise in zip(batch.by_video(flows, worst), array(noise), strict=True):
        fields = motion.local, lid_flows(motion), motion.mismatch, motion.in_view, motion.centres, motion.head
        local, lids, mismatch, in_view, centres, head = map(array, fields)
        results = own_flows.numpy(), own_worst.numpy()
        _gather(local, lids, mismatch, in_view, points_at, regions_at, own_noise, *results)
        mesh = centres, head, np.array(batch.lags), PX_PER_PD, EXPRESSIVE.stop
        _mend(*mesh, mismatch, in_view, regions_at, own_noise, limits, *results)
    return flows, worst


@kernel
def _gather(
    local: np.ndarray,
    lids: np.ndarray,
    mismatch: np.ndarray,
    in_view: np.ndarray,
    points: np.ndarray,
    regions: np.ndarray,
    noise: np.ndarray,
    flows: np.ndarray,
    worst: np.ndarray,
) -> None:
    for row in range(len(local)):
        for place in range(local.shape[1]):
            largest = np.float32(0)
            for index in range(len(points)):
                point, region = points[index], regions[index]
                if point == region:
                    x, y = local[row, place, point, 0], local[row, place, point, 1]
                else:
                    lid = point - np.uint64(local.shape[2])
                    x, y = lids[row, place, lid, 0], lids[row, place, lid, 1]
                shown = np.float32(in_view[row, region])
                flows[row, place, index, 0] = x * shown
                flows[row, place, index, 1] = y * shown
                largest = max(largest, mismatch[row, place, region] - noise[index])
            worst[row, place] = largest


@kernel
def _mend(
    centres: np.ndarray,
    head: np.ndarray,
    lags: np.ndarray,
    px_per_pd: float,
    expressive: int,
    mismatch: np.ndarray,
    in_view: np.ndarray,
    regions: np.ndarray,
    noise: np.ndarray,
    limits: tuple[float, float, float],
    flows: np.ndarray,
    worst: np.ndarray,
) -> None:
    falters, fails, least_mesh_pd = limits
    for place in range(len(lags)):
        for row in range(len(flows)):
            if worst[row, place] <= falters:
                continue
            earlier = max(row - lags[place], 0)
            for index in range(len(regions)):
                region = regions[index]
                failure = min((mismatch[row, place, region] - noise[index] - falters) / (fails - falters), 1)
                x = (centres[row, region, 0] - centres[earlier, region, 0]) / px_per_pd - head[row, place, 0, 0]
                y = (centres[row, region, 1] - centres[earlier, region, 1]) / px_per_pd - head[row, place, 0, 1]
                if failure > 0 and region < expressive and in_view[row, region] and math.hypot(x, y) > least_mesh_pd:
                    flows[row, place, index, 0] += failure * (x - flows[row, place, index, 0])
                    flows[row, place, index, 1] += failure * (y - flows[row, place, index, 1])
