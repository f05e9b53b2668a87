"""The paper's five frame states, and the region vectors that follow from them (Eq. 8-10)."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from torchmes.face.regions import BROWS, EXPRESSIVE, EYES, NOSE_TIP, REGIONS
from torchmes.limits import NotNegative, Share
from torchmes.motion.batch import Batch
from torchmes.motion.mdmo import BINNINGS
from torchmes.motion.reduce import block_of


class State(IntEnum):
    """How the whole face moved between two frames. `docs/concepts.md` describes each."""

    ORDER = 0
    DISORDER = 1
    ROTATION = 2
    ADJUSTMENT = 3
    BLINK = 4
    NO_PAIR = 5


@dataclass(frozen=True)
class StateRules:
    """The tests of the states. The paper gives T_disorder; `docs/paper.md` says how we chose the rest."""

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


def frame_states(
    counts: Tensor, blocks: Tensor, regions: Tensor | None = None, rules: StateRules | None = None
) -> Tensor:
    """The paper's state of each pair of frames, from the MDMO of the face's 3x3 blocks.

    Args:
        counts: `(..., 9, 8)`: `mdmo`'s bin counts for the blocks, row by row.
        blocks: `(..., 9, 2)`: their MDMO vectors.
        regions: `(..., 18, 2)`: the MDMO of `REGION_NAMES`, in pupil distances. Without it, no blink is told.
        rules: The tests' thresholds, and the binning that `counts` were made with.

    Returns:
        `(...)` integers, each a `State`.

    >>> from torchmes.motion.mdmo import mdmo
    >>> shift = torch.ones(2, 12, 12)
    >>> y, x = torch.meshgrid(torch.arange(12.0) - 5.5, torch.arange(12.0) - 5.5, indexing="ij")
    >>> roll = torch.stack((-y, x))
    >>> tiles = torch.stack((shift, roll)).unfold(2, 4, 4).unfold(3, 4, 4).flatten(2, 3).transpose(1, 2)
    >>> blocks, counts = mdmo(tiles)
    >>> [State(code).name for code in frame_states(counts, blocks).tolist()]
    ['ORDER', 'ROTATION']
    """
    rules, leading = rules or StateRules(), counts.shape[:-2]
    expected = {"counts": (counts, 9, 8), "blocks": (blocks, 9, 2), "regions": (regions, len(REGIONS), 2)}
    for name, (given, *last) in expected.items():
        if given is not None and given.shape != (*leading, *last):
            raise ValueError(f"expected {name} of shape {(*leading, *last)}, got {tuple(given.shape)}")
    # Time goes last, so that each small reduction is one long vector.
    by_bin = counts.reshape(-1, 9, 8).permute(2, 1, 0).contiguous()
    by_axis = blocks.reshape(-1, 9, 2).permute(2, 1, 0).contiguous()

    totals = by_bin.sum(0, dtype=by_bin.dtype)
    states = torch.where(_is_rotation(by_axis, rules), State.ROTATION, State.ADJUSTMENT)
    states = states.masked_fill(_is_disorder(by_bin, totals, rules), State.DISORDER)
    states = states.masked_fill(_is_order(by_bin, totals, rules), State.ORDER).view(leading)
    if regions is None:
        return states
    return states.masked_fill((states == State.ORDER) & _is_blink(regions, rules), State.BLINK)


def _is_order(counts: Tensor, totals: Tensor, rules: StateRules) -> Tensor:
    """Whether one group of three neighbouring bins holds every block's main direction, and most of its vectors."""
    before, after = counts.roll(1, 0), counts.roll(-1, 0)
    has_main = counts.maximum(before).maximum(after) == counts.amax(0)
    has_most = counts + before + after >= (rules.order_share * totals).ceil().to(counts)
    return (has_main & has_most).all(1).any(0)


def _is_disorder(counts: Tensor, totals: Tensor, rules: StateRules) -> Tensor:
    """Whether enough blocks have vectors in every direction."""
    area = totals / (2 if rules.binning == "intersecting" else 1)  # intersecting bins count each vector twice
    is_scattered = counts.amin(0) > rules.disorder_share * area
    return is_scattered.sum(0) >= rules.disorder_blocks


def _is_rotation(blocks: Tensor, rules: StateRules) -> Tensor:
    """Whether enough outer blocks move the same way round the middle one."""
    places = torch.arange(9, device=blocks.device)[:, None]
    x, y = places % 3 - 1, places // 3 - 1
    dx, dy = blocks
    around, outward = x * dy - y * dx, (x * dx + y * dy).abs()
    clockwise, anticlockwise = (around > outward).sum(0), (-around > outward).sum(0)
    return clockwise.maximum(anticlockwise) >= rules.rotation_blocks


def _is_blink(regions: Tensor, rules: StateRules) -> Tensor:
    """Whether both eyes move up, or both down, against the nose."""
    across, down = (regions[..., EYES, :] - regions[..., NOSE_TIP, None, :]).unbind(-1)
    is_upright = down.abs() > across.abs().clamp_min(rules.blink_pd)
    return is_upright.all(-1) & (down.prod(-1) > 0)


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
    regions *= paired[:, None, None]  # an excluded pair has flow
    blocks = batch.joined(lambda motion: motion.block_mdmo[:, lag, binning])
    if rules.block_wise:
        states = frame_states(batch.joined(lambda motion: motion.block_counts[:, lag, binning]), blocks, regions, rules)
    else:
        states = torch.full_like(paired, State.ORDER, dtype=torch.long)
    homes = block_of(batch.joined(lambda motion: motion.centres[:, EXPRESSIVE]))[layout.shifted(-batch.lags[lag])]
    means = layout.sum(regions[:, EXPRESSIVE]) / layout.sum(paired.float()).clamp_min(1)[:, None, None]
    own_blocks = blocks.gather(1, homes[..., None].expand(-1, -1, 2))
    return Classified(regions, own_blocks, means[layout.owner], states.masked_fill(~paired, State.NO_PAIR))
