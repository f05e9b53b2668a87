"""Each region's displacement, cleared of what the head and the eyes do to it, and each action's trace."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from torchmes.face.regions import BROWS, CHEEKS, EXPRESSIVE, EYES, MOVING, NOSE_TIP, PX_PER_PD, REGIONS
from torchmes.motion.batch import Batch
from torchmes.motion.displacement import velocity
from torchmes.motion.states import magnitude
from torchmes.signal.ragged import Ragged, RunningMean
from torchmes.spotting.default.actions import PATTERNS

_FROZEN_PD = 5e-5  # below this, pictures repeat, and say nothing about noise
_LEAST_NOISE_PD = 1e-4
_LARGEST_FIT_NOISE_PD = 0.002  # more is an expression that fills a short clip
_SHARED_NOISE, _NOISE_CLIP = 5, 2  # the weight of noise that regions share, measured without its outliers
_MAD_TO_SD = 1.48
_FIT_ROWS, _FIT_ROUNDS, _FIT_OUTLIER, _FIT_RIDGE = 511, 3, 1.5, 5e-5
_TURN_GAIN, _EYE_GAIN = 0.3, 0.1  # how far a turn of a radian, or a movement of the eyes, may plausibly leak
_LARGE_FLOW_PD = 0.01
_FLOW_FAILS, _LEAST_MESH_PD = (0.08, 0.2), 0.025  # between these mismatches; the mesh jitters by less
_HEAD_DOUBT, _USUAL_HEAD_ERROR = 1.5, 1.0
_BLINK_DOUBT, _BROW_DOUBT = 0.075, 0.03


@dataclass(frozen=True, eq=False)
class Traces:
    """Per row of a batch, in pupil distances. Only differences within one stretch have a meaning."""

    displacement: Tensor
    """`(T, R, 2)`; zero for the eyes and the nose tip."""
    actions: Tensor
    """`(T, actions)`"""
    doubt: Tensor
    """`(T, actions)`: how far off a trace may be here, beyond its usual noise."""
    turn: Tensor
    """`(T, 2)`: the head's yaw and pitch, in radians."""
    usable: Tensor
    live: Tensor
    stretches: Ragged
    """Runs of rows that are all usable, or all not."""
    videos: Ragged
    lag: int

    @cached_property
    def mean(self) -> RunningMean:
        return RunningMean(self.actions)

    @cached_property
    def mean_squared_doubt(self) -> RunningMean:
        return RunningMean(self.doubt.square())

    def around(self, rows: Tensor, reach: Tensor | int, action: Tensor | None = None) -> Tensor:
        """Traces averaged over `reach` rows each way, or as many as the stretch has on both sides."""
        room = torch.minimum(rows - self.stretches.first[rows], self.stretches.last[rows] - rows).clamp_max(reach)
        return self.mean(rows - room, rows + room, action)


def trace(batch: Batch, hidden: Tensor) -> Traces:
    videos, usable = batch.layout, hidden == 0
    stretches = Ragged.of_runs(usable, videos.owner)
    paired = (
        batch.paired & usable[:, None] & (stretches.position[:, None] >= torch.tensor(batch.lags, device=batch.device))
    )
    seen = paired[..., None] & batch.joined(lambda motion: motion.in_view)[:, None]
    local = _mended_flow(batch).mul_(seen[..., None])
    turns = batch.joined(lambda motion: motion.head[:, :, 3]) * paired[..., None]
    head_error = batch.joined(lambda motion: motion.head_error[:, 0]) * paired[:, 0]
    live = head_error > _FROZEN_PD

    eyes = local[:, :, EYES.start] / 2 + local[:, :, EYES.stop - 1] / 2
    causes = torch.cat((_TURN_GAIN * turns, _EYE_GAIN * eyes, local[:, :, NOSE_TIP]), dim=-1)
    flows = local[:, :, MOVING].flatten(2)
    leaks, noise = _fit_leaks(causes[:, 0], flows[:, 0], videos, live)
    flows -= causes @ leaks[videos.owner]

    # Large flow is less exact. With less weight, its error stays inside the movement and does not ring around it.
    weights = paired / (1 + (magnitude(flows.unflatten(2, (-1, 2))).amax(2) / _LARGE_FLOW_PD).square())
    totals = velocity(torch.cat((flows, turns), dim=2), weights, batch.lags).double().cumsum_(0)
    moved, turn = totals.sub_(totals.index_select(0, stretches.first)).float().split(flows.shape[2], dim=1)

    patterns = PATTERNS[:, MOVING].flatten(1).T.to(moved)
    # Matched filters. What the head fit gets wrong is shared by many regions, so those at rest help to cancel it.
    pooled = torch.linalg.solve(noise, patterns.expand(len(noise), -1, -1))
    pooled, lengths = pooled / (pooled * patterns).sum(1, keepdim=True), [len(motion) for motion in batch.motions]

    def along_actions(values: Tensor) -> Tensor:
        return torch.cat([rows @ own for rows, own in zip(values.split(lengths), pooled, strict=True)])

    doubt = _head_and_eye_doubt(batch, head_error, eyes[:, 0, 1], stretches.shifted(batch.lags[0]), live)
    unexplained = torch.zeros_like(doubt)
    for place, lag in enumerate(batch.lags):
        missed = (
            (flows[:, place] - moved).add_(moved.index_select(0, stretches.shifted(-lag))).mul_(paired[:, place, None])
        )
        missed = along_actions(missed).abs_()
        unexplained = unexplained.maximum(missed).maximum(missed.index_select(0, stretches.shifted(lag)))

    displacement = moved.new_zeros(len(moved), len(REGIONS), 2)
    displacement[:, MOVING] = moved.unflatten(1, (-1, 2))
    return Traces(
        displacement, along_actions(moved), doubt + unexplained, turn, usable, live, stretches, videos, batch.lags[0]
    )


def _mended_flow(batch: Batch) -> Tensor:
    """`Motion.local`. Where a large movement defeats flow, as when teeth appear, the coarser mesh stands in."""
    local, mismatch = batch.joined(lambda motion: motion.local), batch.joined(lambda motion: motion.mismatch)
    row, place, region = (mismatch[..., EXPRESSIVE] > _FLOW_FAILS[0]).nonzero().unbind(1)
    centres, lag = batch.joined(lambda motion: motion.centres), torch.tensor(batch.lags, device=batch.device)[place]
    head = batch.joined(lambda motion: motion.head)[row, place]
    by_mesh = (centres[row, region] - centres[row - lag, region]) / PX_PER_PD - head[:, 0]
    share = ((mismatch[row, place, region] - _FLOW_FAILS[0]) / (_FLOW_FAILS[1] - _FLOW_FAILS[0])).clamp_max(1)
    local[row, place, region] = local[row, place, region].lerp(
        by_mesh, (share * (magnitude(by_mesh) > _LEAST_MESH_PD))[:, None]
    )
    return local


def _fit_leaks(causes: Tensor, flows: Tensor, videos: Ragged, live: Tensor) -> tuple[Tensor, Tensor]:
    """Per video, how much of each cause `(T, K)` shows in each flow `(T, C)`, and the covariance of what is left.

    The mesh's depth is rough and lids tug at brows, each in a way of that face's own. A ridge keeps a short clip,
    where a turn and a smile may just coincide, from explaining one by the other.
    """
    rows, count = videos.sample(live, _FIT_ROWS)
    x, y = causes[rows], flows[rows] * (count > 0)[:, None, None]
    products, size = (x[..., None] * x[..., None, :]).flatten(2), causes.shape[1]
    ridge = (_FIT_RIDGE * _FIT_ROWS / count.clamp_min(1))[:, None, None, None] * torch.eye(size, device=x.device)
    residual = y
    for _ in range(_FIT_ROUNDS):
        noise = _MAD_TO_SD * residual[:, ::4].abs().median(1).values.clamp_min(_LEAST_NOISE_PD)
        weights = 1 / (1 + (residual / (_FIT_OUTLIER * noise[:, None].clamp_max(_LARGEST_FIT_NOISE_PD))).square())
        leaks = torch.linalg.solve(
            (weights.mT @ products).unflatten(2, (size, size)) + ridge, ((weights * y).mT @ x)[..., None]
        )
        residual = y - x @ leaks[..., 0].mT
    quiet = (residual / noise[:, None]).clamp(-_NOISE_CLIP, _NOISE_CLIP) * noise[:, None]
    together = quiet.mT @ quiet / _FIT_ROWS
    alone = torch.diag_embed(noise.square() + noise.median(1, keepdim=True).values.square())
    return leaks[..., 0].mT, alone + _SHARED_NOISE * together


def _head_and_eye_doubt(batch: Batch, head_error: Tensor, lids: Tensor, later: Tensor, live: Tensor) -> Tensor:
    """`(T, actions)`. A row is in the pair that ends at it, and in the one that ends `later`."""
    excess = (
        head_error - _USUAL_HEAD_ERROR * batch.layout.median(head_error[:, None], live)[batch.layout.owner, 0]
    ).clamp_min(0)
    closed = lids.minimum(-lids[later]).clamp_min(0)
    patterns = PATTERNS.to(lids)
    # Closing lids pull the brows down and the cheeks up, by more in one blink than in the next.
    like_a_blink = (patterns[:, BROWS, 1] > 0).any(1) | (patterns[:, CHEEKS, 1] <= -1).any(1)
    by_blink = _BLINK_DOUBT * like_a_blink + _BROW_DOUBT * patterns[:, BROWS].flatten(1).any(1)
    return torch.addr(_HEAD_DOUBT * excess.maximum(excess[later])[:, None], closed, by_blink)
