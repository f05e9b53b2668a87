"""The device half of extraction: optical flow on chunks of crops, reduced at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.devices import load_solvers
from torchmes.extraction.chunk import Chunk
from torchmes.face.regions import CROP_PX, REGIONS
from torchmes.flow.methods import FlowMethod, flow_method
from torchmes.motion import reduce
from torchmes.motion.appearance import appearance, unlikeness
from torchmes.motion.record import THUMBNAIL_PX, Motion
from torchmes.motion.settings import Extraction

_PAIR_FIELDS = ("region_mdmo", "block_mdmo", "block_counts", "head", "head_error", "local", "mismatch", "lids")
_OWN_FIELDS = ("own_local", "own_mdmo")
_COPIED_FIELDS = ("frame", "time_s", "seen", "track", "faces", "box", "landmarks", "cover", "skin", "novelty")
_PAIRS_PER_BATCH = {"cpu": 12, "cuda": 1024}  # the CPU's batch stays in its cache; a GPU's takes about 2 GB


class _Flows(NamedTuple):
    """A batch of B pairs. Rows are counted through all the chunks that are measured together."""

    first_row: Tensor
    second_row: Tensor
    lag_index: Tensor
    flow: Tensor
    """`(B, 2, H, W)` in pixels."""


class Measurer:
    """Turns chunks, from any videos, into `Motion`'s fields. Each thread needs a copy of its own.

    Args:
        settings: Those that the chunks were cropped with.
        device: Where flow is computed.
        flow: The user's own method, in place of the one that `settings` name.
    """

    def __init__(self, settings: Extraction, device: torch.device, flow: FlowMethod | None = None) -> None:
        # These import Numba, which is slow to import, and which a run from the store does not need.
        from torchmes.motion import light, reduce_kernel

        self.device = device
        self.pairs_per_batch = _PAIRS_PER_BATCH[device.type]
        self._settings = settings
        self._flow = flow or flow_method(settings.flow, device=device, raft_weights=settings.raft_weights)
        self._even_light = light.even_light
        self._reduce_flow = reduce_kernel.reduce_flow if device.type == "cpu" else reduce.reduce_flow
        load_solvers(device)

    @torch.no_grad()
    def __call__(self, chunks: Sequence[Chunk]) -> list[dict[str, Tensor]]:
        """The fields of each of the `chunks`' own rows, on the CPU. When memory runs out, batches are halved."""
        while True:
            try:
                return self._measure(chunks)
            except torch.OutOfMemoryError:
                if self.pairs_per_batch == 1 and len(chunks) == 1:
                    raise
            self.pairs_per_batch = max(1, self.pairs_per_batch // 2)
            if half := len(chunks) // 2:
                return self(chunks[:half]) + self(chunks[half:])

    def images(self, crops: Tensor) -> Tensor:
        """`(N, H, W)` uint8 `crops` as flow sees them: `(N, 1, H, W)` in [0, 1]."""
        return self._even_light(crops[:, None]) if self._settings.even_light else crops[:, None] / 255

    @torch.no_grad()
    def dense_flow(self, chunk: Chunk) -> Tensor:
        """`(rows, L, 2, H, W)` float16 pixels for the `chunk`'s own rows, on the CPU."""
        images = self.images(self._sent([chunk.rows["crops"]]))
        dense = images.new_zeros((len(chunk), len(chunk.lags), 2, CROP_PX, CROP_PX), dtype=torch.float16)
        for batch in self._flows([chunk], images):
            dense[batch.second_row, batch.lag_index] = batch.flow.half()
        return dense[chunk.context :].cpu()

    def _measure(self, chunks: Sequence[Chunk]) -> list[dict[str, Tensor]]:
        names = ["crops", "points", "in_view"]
        if self._settings.added_regions:
            names.append("own_points")
        rows = {name: self._sent([chunk.rows[name] for chunk in chunks]) for name in names}
        fields = self._fetched(self._pair_fields(chunks, rows) | _row_fields(rows))

        results = []
        for chunk, start in zip(chunks, _starts(chunks), strict=True):
            fields["change"][start] = 0  # the row before is another chunk's
            measured = {name: values[start + chunk.context : start + len(chunk)] for name, values in fields.items()}
            copied = {name: torch.from_numpy(chunk.rows[name][chunk.context :]) for name in _COPIED_FIELDS}
            results.append(measured | copied)
        return results

    def _pair_fields(self, chunks: Sequence[Chunk], rows: dict[str, Tensor]) -> dict[str, Tensor]:
        """The fields that come from flow, for all the `chunks`' `rows`. They are zero where a row has no pair."""
        added = len(self._settings.added_regions)
        shapes = Motion.row_shapes(len(chunks[0].lags), added)
        dtypes = dict.fromkeys(_PAIR_FIELDS + _OWN_FIELDS if added else _PAIR_FIELDS, torch.float32)
        dtypes |= {"block_counts": torch.int16, "paired": torch.bool}
        images = self.images(rows["crops"])
        fields = {name: images.new_zeros((len(images), *shapes[name]), dtype=dtype) for name, dtype in dtypes.items()}

        for first, second, lag_index, flow in self._flows(chunks, images):
            before, after = images.index_select(0, first), images.index_select(0, second)
            reduced = self._reduce_flow(flow, before, after, rows["points"][first], rows["in_view"][first])
            if added:
                reduced |= reduce.reduce_own(flow, rows["own_points"][first], reduced["head"])
            reduced["paired"] = torch.ones_like(first, dtype=torch.bool)
            for name, values in reduced.items():
                fields[name][second, lag_index] = values
        return fields

    def _flows(self, chunks: Sequence[Chunk], images: Tensor) -> Iterator[_Flows]:
        """The flow of all the `chunks`' pairs, batch by batch, from the `images` of all their rows."""
        pairs = []
        for chunk, start in zip(chunks, _starts(chunks), strict=True):
            for lag_index, lag in enumerate(chunk.lags):
                ends = start + chunk.pair_ends(lag)
                pairs.append(np.stack((ends - lag, ends, np.full_like(ends, lag_index)), axis=1))
        if not any(map(len, pairs)):
            return
        prepared = self._flow.prepare(images)
        for batch in self._sent(pairs).split(self.pairs_per_batch):
            first, second, lag_index = batch.unbind(1)
            before = [level.index_select(0, first) for level in prepared]
            after = [level.index_select(0, second) for level in prepared]
            yield _Flows(first, second, lag_index, self._flow.between(before, after))

    def _sent(self, parts: list[np.ndarray]) -> Tensor:
        """`parts`, joined, on the device. A GPU copies from pinned memory by itself, while the host goes on."""
        like = torch.from_numpy(parts[0])
        shape = (sum(map(len, parts)), *like.shape[1:])
        staged = torch.empty(shape, dtype=like.dtype, pin_memory=self.device.type == "cuda")
        np.concatenate(parts, out=staged.numpy())
        return staged.to(self.device, non_blocking=True)

    def _fetched(self, fields: dict[str, Tensor]) -> dict[str, Tensor]:
        """`fields` on the CPU. This is the one place where the host waits for a GPU."""
        fields = {name: values.to("cpu", non_blocking=True) for name, values in fields.items()}
        if self.device.type == "cuda":
            torch.cuda.current_stream(self.device).synchronize()
        return fields


def _starts(chunks: Sequence[Chunk]) -> list[int]:
    """Each chunk's first row, when they are laid end to end."""
    return np.cumsum([0, *map(len, chunks[:-1])]).tolist()


def _row_fields(rows: dict[str, Tensor]) -> dict[str, Tensor]:
    """The fields that need no flow."""
    thumbnails = F.avg_pool2d(rows["crops"].float(), CROP_PX // THUMBNAIL_PX).round().byte()
    upper_face = appearance(thumbnails)[:, : THUMBNAIL_PX // 2]
    return {
        "thumbnail": thumbnails,
        "change": F.pad(unlikeness(upper_face[1:], upper_face[:-1]), (1, 0)),
        "centres": rows["points"][:, : len(REGIONS), :2],
        "in_view": rows["in_view"][:, : len(REGIONS)],
    }
