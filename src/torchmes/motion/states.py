"""The paper's five frame states: how the whole face moved between two frames."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from torchmes.face.regions import EYES, NOSE_TIP, REGIONS
from torchmes.limits import NotNegative, Share
from torchmes.signal.dispatch import use_kernel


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
    """Whether MDMO's 8 direction bins overlap, as in this paper, or not, as in the original."""
    block_wise: bool = True
    """False treats every frame as order, which is the paper's plain MDMO."""
    order_share: Share = 0.8
    """Of each block's counts, how much must lie in the common direction group."""
    disorder_share: Share = 1 / 64
    """T_disorder, as a share of the block's area."""
    disorder_blocks: Annotated[int, Field(ge=1, le=9)] = 5
    """How many blocks must exceed T_disorder in every direction."""
    rotation_blocks: Annotated[int, Field(ge=1, le=8)] = 6
    """How many outer blocks must move within 45 degrees of one way round."""
    blink_pd: NotNegative = 0.02
    """How far both eyes must move up or down against the nose, in pupil distances."""

    @property
    def bins_per_vector(self) -> int:
        """In how many bins a vector is counted."""
        return 2 if self.binning == "intersecting" else 1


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
    rules = rules or StateRules()
    leading = counts.shape[:-2]
    expected = {"counts": (counts, 9, 8), "blocks": (blocks, 9, 2), "regions": (regions, len(REGIONS), 2)}
    for name, (given, *last) in expected.items():
        if given is not None and given.shape != (*leading, *last):
            raise ValueError(f"expected {name} of shape {(*leading, *last)}, got {tuple(given.shape)}")
    states = _of_blocks(counts.reshape(-1, 9, 8), blocks.detach().reshape(-1, 9, 2), rules).view(leading)
    if regions is None:
        return states
    return states.masked_fill((states == State.ORDER) & _is_blink(regions, rules), State.BLINK)


def _of_blocks(counts: Tensor, blocks: Tensor, rules: StateRules) -> Tensor:
    """`(T,)`: each state but the blink, which takes the regions."""
    if use_kernel(counts.device, len(counts)) and (counts.dtype, blocks.dtype) == (torch.int16, torch.float32):
        from torchmes.motion.kernels import states as kernels

        return kernels.of_blocks(counts, blocks, rules)
    # Time goes last, so that each small reduction is one long vector.
    by_bin = counts.permute(2, 1, 0).contiguous()
    by_axis = blocks.permute(2, 1, 0).contiguous()
    totals = by_bin.sum(0, dtype=by_bin.dtype)
    states = torch.where(_is_rotation(by_axis, rules), State.ROTATION, State.ADJUSTMENT)
    states = states.masked_fill(_is_disorder(by_bin, totals, rules), State.DISORDER)
    return states.masked_fill(_is_order(by_bin, totals, rules), State.ORDER)


def _is_order(counts: Tensor, totals: Tensor, rules: StateRules) -> Tensor:
    """Whether one group of three neighbouring bins holds every block's main direction, and most of its vectors."""
    before, after = counts.roll(1, 0), counts.roll(-1, 0)
    has_main = counts.maximum(before).maximum(after) == counts.amax(0)
    has_most = counts + before + after >= (rules.order_share * totals).ceil().to(counts)
    return (has_main & has_most).all(1).any(0)


def _is_disorder(counts: Tensor, totals: Tensor, rules: StateRules) -> Tensor:
    """Whether enough blocks have vectors in every direction."""
    area = totals / rules.bins_per_vector
    is_scattered = counts.amin(0) > rules.disorder_share * area
    return is_scattered.sum(0) >= rules.disorder_blocks


def _is_rotation(blocks: Tensor, rules: StateRules) -> Tensor:
    """Whether enough outer blocks move the same way round the middle one."""
    places = torch.arange(9, device=blocks.device)[:, None]
    x, y = places % 3 - 1, places // 3 - 1
    dx, dy = blocks
    around = x * dy - y * dx
    outward = (x * dx + y * dy).abs()
    clockwise = (around > outward).sum(0)
    anticlockwise = (-around > outward).sum(0)
    return clockwise.maximum(anticlockwise) >= rules.rotation_blocks


def _is_blink(regions: Tensor, rules: StateRules) -> Tensor:
    """Whether both eyes move up, or both down, against the nose."""
    nose_x, nose_y = regions[..., NOSE_TIP, :].unbind(-1)

    def upright_move(eye: int) -> Tensor:
        """How far it moves down, or zero if that is too little, or less than it moves sideways."""
        across, down = regions[..., eye, 0] - nose_x, regions[..., eye, 1] - nose_y
        return down * (down.abs() > across.abs().clamp_min(rules.blink_pd))

    return upright_move(EYES.start) * upright_move(EYES.start + 1) > 0
