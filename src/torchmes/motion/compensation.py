"""The paper's Eq. 8-10: each region's vector less the whole face's movement, in the way that the frame state asks."""

from dataclasses import dataclass

import torch
from torch import Tensor

from torchmes.face.regions import BROWS, EXPRESSIVE, NOSE_TIP
from torchmes.motion.batch import Batch
from torchmes.motion.mdmo import BINNINGS
from torchmes.motion.reduce import block_of
from torchmes.motion.states import State, StateRules, frame_states
from torchmes.motion.vectors import magnitude
from torchmes.signal.dispatch import use_kernel
from torchmes.signal.means import RunningMean


def compensate(
    regions: Tensor, nose: Tensor, own_blocks: Tensor, means: Tensor, states: Tensor, override_pd: float
) -> Tensor:
    """`(T, 13, 2)`: the expressive regions' vectors with the whole face's movement removed, in pupil distances.

    Args:
        regions: `(T, 13, 2)`: their MDMO vectors.
        nose: `(T, 2)`: the nose tip's.
        own_blocks: `(T, 13, 2)`: that of the block that each region lies in.
        means: `(T, 13, 2)`: each region's mean over its video.
        states: `(T,)`: each a `State`.
        override_pd: T_diff. A region that differs from its block by more is taken as it is, whatever the state.
    """
    states = states[:, None]
    is_brow = torch.arange(regions.shape[1], device=regions.device) < BROWS.stop
    against_nose = regions - nose[:, None]  # Eq. 8
    against_block = regions - own_blocks  # Eq. 10
    stands_out = magnitude(against_block) > override_pd
    is_orderly = (states == State.ORDER) | ((states == State.BLINK) & ~is_brow)
    otherwise = torch.where((states == State.ADJUSTMENT)[..., None], against_block, means)  # Eq. 9
    return torch.where((stands_out | is_orderly)[..., None], against_nose, otherwise)


@dataclass(frozen=True, eq=False)
class Classified:
    """A batch's MDMO at one lag, in pupil distances, with its frame states."""

    batch: Batch
    lag: int
    """In rows."""
    regions: Tensor
    """`(T, R, 2)`, zero where there is no pair."""
    blocks: Tensor
    """`(T, 9, 2)`"""
    means: Tensor
    """`(videos, R, 2)`: each region's mean vector."""
    states: Tensor
    """`(T,)`"""

    def less_nose(self, rows: Tensor) -> Tensor:
        """`(N, 13, 2)`: Eq. 8 at `(N,)` `rows`."""
        return self.regions[rows, EXPRESSIVE] - self.regions[rows, NOSE_TIP, None]

    def compensated(self, override_pd: float) -> Tensor:
        """`(T, 13, 2)`: `compensate` with this T_diff; zero where there is no pair."""
        videos = self.batch.layout
        homes = videos.later(block_of(self.batch.field("centres")[:, EXPRESSIVE]), -self.lag)
        own_blocks = self.blocks.gather(1, homes[..., None].expand(-1, -1, 2))
        means = videos.spread(self.means[:, EXPRESSIVE])
        regions, nose = self.regions[:, EXPRESSIVE], self.regions[:, NOSE_TIP]
        vectors = compensate(regions, nose, own_blocks, means, self.states, override_pd)
        return vectors * (self.states != State.NO_PAIR)[:, None, None]

    def sizes(self, override_pd: float) -> Tensor:
        """`(14, T)`: the lengths of the `compensated` vectors, and then of the nose tip's own."""
        if use_kernel(self.batch.device, len(self.batch)):
            from torchmes.motion.kernels import compensation

            return compensation.sizes(self, override_pd)
        vectors = torch.cat((self.compensated(override_pd), self.regions[:, NOSE_TIP, None]), dim=1)
        return magnitude(vectors).T.contiguous()


def classify(batch: Batch, lag: int, rules: StateRules) -> Classified:
    """Join a batch's MDMO, and tell each row's state.

    Args:
        batch: The videos.
        lag: 0 for the short lag and 1 for the long one.
        rules: The tests of the states.
    """
    videos, paired = batch.layout, batch.paired[:, lag]
    binning = BINNINGS.index(rules.binning)
    regions = batch.joined(lambda motion: motion.region_mdmo[:, lag, binning])
    unpaired = (~paired).nonzero()[:, 0]
    regions.index_fill_(0, unpaired, 0)  # an excluded pair has flow
    blocks = batch.joined(lambda motion: motion.block_mdmo[:, lag, binning])
    if rules.block_wise:
        counts = batch.joined(lambda motion: motion.block_counts[:, lag, binning])
        states = frame_states(counts, blocks, regions, rules)
    else:
        states = torch.full_like(paired, State.ORDER, dtype=torch.long)
    states.index_fill_(0, unpaired, State.NO_PAIR)

    over_all_rows = RunningMean(regions.flatten(1))(videos.starts, videos.ends)
    paired_share = videos.count(paired).clamp_min(1) / videos.lengths
    means = (over_all_rows / paired_share[:, None]).unflatten(1, (-1, 2))
    return Classified(batch, batch.lags[lag], regions, blocks, means, states)
