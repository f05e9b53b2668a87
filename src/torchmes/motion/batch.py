"""Many videos' `Motion`, laid end to end on one device."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor

from torchmes.motion.record import Motion
from torchmes.signal.intervals import touches
from torchmes.signal.ragged import Ragged
from torchmes.threads import torch_threads

_BATCH_ROWS = {"cpu": 20_000, "cuda": 200_000}  # the CPU's batch stays in its cache
_BATCH_VIDEOS = 256
Result = TypeVar("Result")


class Batch:
    """Videos that share their lags, as T rows in all. Fields are joined only when asked for.

    Args:
        motions: The videos. Those of several people in one recording share their name.
        device: Where joined fields are put.
        excluded_s: By video, stretches to leave out, each from its start up to its end, in seconds.
    """

    def __init__(
        self,
        motions: Sequence[Motion],
        device: torch.device | str = "cpu",
        excluded_s: Mapping[str, Sequence[tuple[float, float]]] = {},
    ) -> None:
        self.motions = motions
        self.device = torch.device(device)
        self.lags = motions[0].lags
        self._excluded_s = excluded_s
        if other := next((motion for motion in motions if motion.lags != self.lags), None):
            raise ValueError(f"expected one set of lags in a batch, got {self.lags} and {other.lags}")
        self.layout = Ragged.of([len(motion) for motion in motions], device)

    def __len__(self) -> int:
        return self.layout.total

    def joined(self, pick: Callable[[Motion], Tensor]) -> Tensor:
        return torch.cat([pick(motion) for motion in self.motions]).to(self.device)

    @cached_property
    def rate_hz(self) -> Tensor:
        """`(T,)`"""
        rates = torch.tensor([motion.rate_hz for motion in self.motions], dtype=torch.float64, device=self.device)
        return rates[self.layout.owner]

    @cached_property
    def excluded(self) -> Tensor:
        """`(T,)` bool: the rows that the user leaves out."""

        def rows_of(motion: Motion) -> Tensor:
            excluded = torch.zeros_like(motion.time_s, dtype=torch.bool)
            for start_s, end_s in self._excluded_s.get(motion.video, ()):
                excluded |= (motion.time_s >= start_s) & (motion.time_s < end_s)
            return excluded

        return self.joined(rows_of)

    @cached_property
    def paired(self) -> Tensor:
        """`(T, L)` bool: `Motion.paired`, less the pairs that reach into or across an excluded stretch."""
        paired = self.joined(lambda motion: motion.paired)
        if self._excluded_s:
            rows = self.layout.shifted(0)
            for place, lag in enumerate(self.lags):
                paired[:, place] &= ~touches(self.layout.shifted(-lag), rows, self.excluded)
        return paired

    @cached_property
    def grain(self) -> Tensor:
        """`(videos, R)`: each region's usual mismatch, which is sensor noise: about 0.01, and 0.2 in the dark."""
        return self.layout.median(self.joined(lambda motion: motion.mismatch[:, 0]), self.paired[:, 0])


def batches(motions: Iterable[Motion], device: torch.device | str = "cpu") -> Iterator[Batch]:
    """Group videos by their lags, into batches of bounded size."""
    waiting: dict[tuple[int, ...], list[Motion]] = {}
    rows: dict[tuple[int, ...], int] = {}
    for motion in motions:
        waiting.setdefault(motion.lags, []).append(motion)
        rows[motion.lags] = rows.get(motion.lags, 0) + len(motion)
        if rows[motion.lags] >= _BATCH_ROWS[torch.device(device).type] or len(waiting[motion.lags]) >= _BATCH_VIDEOS:
            rows[motion.lags] = 0
            yield Batch(waiting.pop(motion.lags), device)
    yield from (Batch(group, device) for group in waiting.values())


def map_batches(
    work: Callable[[Batch], Result], motions: Iterable[Motion], device: torch.device | str = "cpu"
) -> list[Result]:
    """`work` on each batch. On the CPU each core takes whole batches, which is twice as fast as sharing one."""
    waiting, workers = list(batches(motions, device)), torch.get_num_threads()
    with torch_threads(1), ThreadPoolExecutor(workers if torch.device(device).type == "cpu" else 1) as pool:
        return list(pool.map(work, (waiting.pop() for _ in range(len(waiting)))))[::-1]
