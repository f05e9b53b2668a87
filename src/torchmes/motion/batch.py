"""Many videos' `Motion`, laid end to end on one device."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor

from torchmes.devices import usable_cores
from torchmes.motion.record import Motion
from torchmes.signal.intervals import touches
from torchmes.signal.ragged import Ragged
from torchmes.threads import torch_threads

# Each batch costs thousands of calls into torch whatever its size, and about 3 kB a row. Past this size, the CPU's
# allocator hands memory back between batches, and fetching it again costs more than those calls.
_BATCH_ROWS = {"cpu": 45_000, "cuda": 200_000}
_LEAST_ROWS_PER_CORE = 20_000  # below this, one more batch costs more than one more core gains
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
        for motion in motions:
            if motion.lags != self.lags:
                raise ValueError(f"expected one set of lags in a batch, got {self.lags} and {motion.lags}")
        self.lengths = [len(motion) for motion in motions]
        self.layout = Ragged.of(self.lengths, device)
        self._fields: dict[str, Tensor] = {}

    def __len__(self) -> int:
        return self.layout.total

    def joined(self, pick: Callable[[Motion], Tensor]) -> Tensor:
        """What `pick` takes from each video, end to end in a new tensor."""
        return torch.cat([pick(motion) for motion in self.motions]).to(self.device)

    def field(self, name: str) -> Tensor:
        """The tensor of this `name` in `Motion`, for all rows. It is kept and shared, so do not change it."""
        if name not in self._fields:
            self._fields[name] = self.joined(lambda motion: getattr(motion, name))
        return self._fields[name]

    def by_video(self, *per_row: Tensor) -> Iterator[tuple]:
        """Each video's `Motion`, followed by its part of each of the `(T, ...)` tensors `per_row`, as a view."""
        return zip(self.motions, *(values.split(self.lengths) for values in per_row), strict=True)

    @cached_property
    def rate_hz(self) -> Tensor:
        """`(T,)`: rows per second."""
        rates = torch.tensor([motion.rate_hz for motion in self.motions], dtype=torch.float64, device=self.device)
        return self.layout.spread(rates)

    @cached_property
    def short_mismatch(self) -> Tensor:
        """`(T, R)`: `Motion.mismatch` at the short lag."""
        return self.joined(lambda motion: motion.mismatch[:, 0])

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
        return self.layout.median(self.short_mismatch, self.paired[:, 0])


def batches(motions: Iterable[Motion], device: torch.device | str = "cpu", rows: int | None = None) -> Iterator[Batch]:
    """Group videos by their lags, into batches of bounded size.

    Args:
        motions: The videos. A video is never split.
        device: Each batch's.
        rows: A batch is full once it has so many. Without it, as many as suit the device.
    """
    rows = rows or _BATCH_ROWS[torch.device(device).type]
    waiting: dict[tuple[int, ...], list[Motion]] = {}
    for motion in motions:
        group = waiting.setdefault(motion.lags, [])
        group.append(motion)
        if sum(map(len, group)) >= rows or len(group) >= _BATCH_VIDEOS:
            yield Batch(waiting.pop(motion.lags), device)
    yield from (Batch(group, device) for group in waiting.values())


def map_batches(
    work: Callable[[Batch], Result], motions: Iterable[Motion], device: torch.device | str = "cpu"
) -> list[Result]:
    """What `work` gives for each batch of `motions` on `device`.

    On the CPU each core takes whole batches, which is twice as fast as sharing one.
    """
    motions, kind = list(motions), torch.device(device).type
    workers = min(torch.get_num_threads(), usable_cores()) if kind == "cpu" else 1
    total = sum(map(len, motions))
    busy_workers = max(1, min(workers, total // _LEAST_ROWS_PER_CORE))
    rounds = max(1, math.ceil(total / (busy_workers * _BATCH_ROWS[kind])))
    # Batches of one size keep all workers busy until the end.
    waiting = deque(batches(motions, device, math.ceil(total / (busy_workers * rounds))))
    with torch_threads(1), ThreadPoolExecutor(workers) as pool:
        # A batch leaves the queue, so that what it has joined is freed when its work is done.
        return list(pool.map(work, (waiting.popleft() for _ in range(len(waiting)))))
