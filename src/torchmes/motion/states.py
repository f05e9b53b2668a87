"""The paper's five frame states, and the region vectors that follow from them (Eq. 8-10)."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from torchmes.face.regions import BROWS, EXPRESSIVE, EYES, NOSE_TIP
from torchmes.limits import NotNegative, Share
from torchmes.motion.batch import Batch
from torchmes.motion.mdmo import BINNINGS
from torchmes.motion.reduce import block_of


class State(IntEnum):
    ORDER = 0
    DISORDER = 1
    ROTATION = 2
    ADJUSTMENT = 3
    BLINK = 4
    NO_PAIR = 5


@dataclass(frozen=True)
class StateRules:
    binning: Literal["intersecting", "disjoint"] = "intersecting"
    block_wise: bool = True
    """False treats every frame as order, which is the paper's plain MDMO."""
    order_share: Share = 0.8
    """Of each block's counts, how much must lie in the common direction group."""
    disorder_share: Share = 1 / 64
    """T_disorder, as a share of the block's area."""
    disorder_blocks: Annotated[int, Field(ge=1, le=9)] = 5
    rotation_blocks: Annotated[int, Field(ge=1, le=8)] = 6
    """How many outer blocks must move within 45 degrees of one way round."""
    blink_pd: NotNegative = 0.02


def frame_states(counts: Tensor, blocks: Tensor, regions: Tensor, rules: StateRules) -> Tensor:
    """`(T,)` states from one binning's block `counts` `(T, 9, 8)`, `blocks` `(T, 9, 2)` and `regions` `(T, R, 2)`."""
    counts = counts.permute(2, 1, 0).contiguous()  # time last, so that each small reduction is one long vector
    total, fullest = counts.sum(0, dtype=counts.dtype), counts.amax(0)
    in_group = counts + counts.roll(1, 0) + counts.roll(-1, 0)
    main_in_group = counts.maximum(counts.roll(1, 0)).maximum(counts.roll(-1, 0)) == fullest
    order = (main_in_group & (in_group >= (rules.order_share * total).ceil().to(counts))).all(1).any(0)

    area = total / (2 if rules.binning == "intersecting" else 1)
    disorder = (counts.amin(0) > rules.disorder_share * area).sum(0) >= rules.disorder_blocks

    places = torch.arange(9, device=blocks.device)
    x, y = (places % 3 - 1)[:, None], (places // 3 - 1)[:, None]
    dx, dy = blocks.permute(2, 1, 0).contiguous()
    around, outward = x * dy - y * dx, (x * dx + y * dy).abs()
    rotation = torch.maximum((around > outward).sum(0), (-around > outward).sum(0)) >= rules.rotation_blocks

    lid_x, lid_y = (regions[:, EYES] - regions[:, NOSE_TIP, None]).unbind(-1)
    blink = (lid_y.abs() > lid_x.abs().clamp_min(rules.blink_pd)).all(1) & (lid_y.prod(1) > 0)

    unordered = torch.where(disorder, State.DISORDER, torch.where(rotation, State.ROTATION, State.ADJUSTMENT))
    return torch.where(order, torch.where(blink, State.BLINK, State.ORDER), unordered)


def compensate(
    regions: Tensor, nose: Tensor, own_blocks: Tensor, means: Tensor, states: Tensor, override_pd: float
) -> Tensor:
    """Remove global movement from `regions` `(T, 13, 2)`.

    `own_blocks` holds the vector of each region's block, `means` each region's mean over its video, and `nose` is
    `(T, 2)`. `override_pd` is T_diff.
    """
    states = states[:, None]
    is_brow = torch.arange(regions.shape[1], device=regions.device) < BROWS.stop
    against_block = regions - own_blocks  # Eq. 10
    plain = (magnitude(against_block) > override_pd) | (states == State.ORDER) | ((states == State.BLINK) & ~is_brow)
    otherwise = torch.where((states == State.ADJUSTMENT)[..., None], against_block, means)  # Eq. 9
    return torch.where(plain[..., None], regions - nose[:, None], otherwise)  # Eq. 8


def magnitude(vectors: Tensor) -> Tensor:
    """The lengths of `(..., 2)` vectors; several times as fast as `norm`."""
    x, y = vectors.unbind(-1)
    return (x * x).addcmul_(y, y).sqrt_()


@dataclass(frozen=True, eq=False)
class Classified:
    """A batch's MDMO at one lag, with its states."""

    regions: Tensor
    own_blocks: Tensor
    means: Tensor
    states: Tensor

    def less_nose(self, rows: Tensor) -> Tensor:
        """Eq. 8 at some rows, `(N, 13, 2)`."""
        return self.regions[rows, EXPRESSIVE] - self.regions[rows, NOSE_TIP, None]

    def compensated(self, override_pd: float) -> Tensor:
        """`(T, 13, 2)`, zero where there is no pair."""
        nose, regions = self.regions[:, NOSE_TIP], self.regions[:, EXPRESSIVE]
        vectors = compensate(regions, nose, self.own_blocks, self.means, self.states, override_pd)
        return vectors * (self.states != State.NO_PAIR)[:, None, None]


def classify(batch: Batch, lag: int, rules: StateRules) -> Classified:
    """`lag` is 0 for the short lag and 1 for the long one."""
    binning, paired, layout = BINNINGS.index(rules.binning), batch.paired[:, lag], batch.layout
    regions = batch.joined(lambda motion: motion.region_mdmo[:, lag, binning])
    blocks = batch.joined(lambda motion: motion.block_mdmo[:, lag, binning])
    if rules.block_wise:
        states = frame_states(batch.joined(lambda motion: motion.block_counts[:, lag, binning]), blocks, regions, rules)
    else:
        states = torch.full_like(paired, State.ORDER, dtype=torch.long)
    homes = block_of(batch.joined(lambda motion: motion.centres[:, EXPRESSIVE]))[layout.shifted(-batch.lags[lag])]
    means = layout.sum(regions[:, EXPRESSIVE]) / layout.sum(paired.float()).clamp_min(1)[:, None, None]
    own_blocks = blocks.gather(1, homes[..., None].expand(-1, -1, 2))
    return Classified(regions, own_blocks, means[layout.owner], states.masked_fill(~paired, State.NO_PAIR))
