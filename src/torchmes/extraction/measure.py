"""The device half of extraction: optical flow on chunks of crops, reduced at once."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.extraction.chunk import Chunk
from torchmes.face.regions import CROP_PX, REGIONS
from torchmes.flow.methods import FlowMethod, flow_method
from torchmes.motion.appearance import appearance, unlikeness
from torchmes.motion.record import THUMBNAIL_PX, Motion
from torchmes.motion.reduce import even_light, reduce_flow, reduce_own
from torchmes.motion.settings import Extraction

_PAIR_FIELDS = ("region_mdmo", "block_mdmo", "block_counts", "head", "head_error", "local", "mismatch", "lids")
_OWN_FIELDS = ("own_local", "own_mdmo")
_COPIED_FIELDS = ("frame", "time_s", "seen", "track", "faces", "box", "landmarks", "cover", "skin", "novelty")
_PAIRS_PER_BATCH = {"cpu": 24, "cuda": 1024}  # the CPU's batch stays in its cache


class Measurer:
    """Turns chunks, from any videos, into `Motion`'s fields. Each thread needs a copy of its own.

    Args:
        settings: Those that the chunks were cropped with.
        device: Where flow is computed.
        flow: The user's own method, in place of the one that `settings` name.
    """

    def __init__(self, settings: Extraction, device: torch.device, flow: FlowMethod | None = None) -> None:
        self._settings, self.device = settings, device
        self._flow = flow or flow_method(settings.flow, device=device, raft_weights=settings.raft_weights)
        self.pairs_per_batch = _PAIRS_PER_BATCH[device.type]
        # torch loads its CUDA solvers at their first use, which fails if two threads get there together.
        torch.linalg.solve_ex(*torch.eye(2, device=device).expand(2, 2, 2))

    @torch.no_grad()
    def __call__(self, chunks: Sequence[Chunk]) -> list[dict[str, Tensor]]:
        """The fields of each chunk's own rows, on the CPU. When memory runs out, batches are halved."""
        while True:
            try:
                return self._measure(chunks)
            except torch.OutOfMemoryError:
                if self.pairs_per_batch == 1:
                    raise
            self.pairs_per_batch //= 2
            if len(chunks) > 1:
                return self(chunks[: len(chunks) // 2]) + self(chunks[len(chunks) // 2 :])

    def _sent(self, parts: list[np.ndarray]) -> Tensor:
        first = torch.from_numpy(parts[0])
        staged = torch.empty(
            (sum(map(len, parts)), *first.shape[1:]), dtype=first.dtype, pin_memory=self.device.type == "cuda"
        )
        np.concatenate(parts, out=staged.numpy())
        return staged.to(self.device, non_blocking=True)

    def images(self, crops: Tensor) -> Tensor:
        """`(N, H, W)` uint8 crops as flow sees them: `(N, 1, H, W)` in [0, 1]."""
        return even_light(crops[:, None]) if self._settings.even_light else crops[:, None] / 255

    def _flows(self, chunks: Sequence[Chunk], images: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Batch by batch: each pair's first and second row among all the chunks', its lag's place, and its flow."""
        pairs = [
            np.c_[ends - lag + offset, ends + offset, np.full_like(ends, place)]
            for chunk, offset in zip(chunks, np.cumsum([0, *map(len, chunks)]), strict=False)
            for place, lag in enumerate(chunk.lags)
            for ends in [chunk.pair_ends(lag)]
        ]
        prepared = self._flow.prepare(images)
        for batch in self._sent(pairs).split(self.pairs_per_batch) if sum(map(len, pairs)) else ():
            first, second, place = batch.unbind(1)
            levels = ([level.index_select(0, rows) for level in prepared] for rows in (first, second))
            yield first, second, place, self._flow.between(*levels)

    @torch.no_grad()
    def dense_flow(self, chunk: Chunk) -> Tensor:
        """`(rows, L, 2, H, W)` float16 for the chunk's own rows, on the CPU."""
        images = self.images(self._sent([chunk.rows["crops"]]))
        dense = images.new_zeros((len(chunk), len(chunk.lags), 2, CROP_PX, CROP_PX), dtype=torch.float16)
        for _, second, place, flow in self._flows([chunk], images):
            dense[second, place] = flow.half()
        return dense[chunk.context :].cpu()

    def _measure(self, chunks: Sequence[Chunk]) -> list[dict[str, Tensor]]:
        crops, points, in_view = (
            self._sent([chunk.rows[name] for chunk in chunks]) for name in ("crops", "points", "in_view")
        )
        offsets = np.cumsum([0, *map(len, chunks)])
        added = len(self._settings.added_regions)
        own_points = self._sent([chunk.rows["own_points"] for chunk in chunks]) if added else None
        shapes = Motion.row_shapes(len(chunks[0].lags), added)
        pair_fields = _PAIR_FIELDS + _OWN_FIELDS if added else _PAIR_FIELDS
        dtypes = dict.fromkeys(pair_fields, torch.float32) | {"block_counts": torch.int16, "paired": torch.bool}
        fields = {name: crops.new_zeros((len(crops), *shapes[name]), dtype=dtype) for name, dtype in dtypes.items()}

        images = self.images(crops)
        for first, second, place, flow in self._flows(chunks, images):
            before, after = images.index_select(0, first), images.index_select(0, second)
            reduced = reduce_flow(flow, before, after, points[first], in_view[first])
            if own_points is not None:
                reduced |= reduce_own(flow, own_points[first], reduced["head"])
            for name, values in (reduced | {"paired": torch.ones_like(first, dtype=torch.bool)}).items():
                fields[name][second, place] = values
        fields["thumbnail"] = F.avg_pool2d(crops.float(), CROP_PX // THUMBNAIL_PX).round().byte()
        upper_face = appearance(fields["thumbnail"])[:, : THUMBNAIL_PX // 2]
        fields["change"] = F.pad(unlikeness(upper_face[1:], upper_face[:-1]), (1, 0))
        fields["change"][offsets[:-1].tolist()] = 0
        fields["centres"], fields["in_view"] = points[:, : len(REGIONS), :2], in_view[:, : len(REGIONS)]

        fields = {name: values.cpu() for name, values in fields.items()}
        return [
            {name: values[offset + chunk.context : offset + len(chunk)] for name, values in fields.items()}
            | {name: torch.from_numpy(chunk.rows[name][chunk.context :]) for name in _COPIED_FIELDS}
            for chunk, offset in zip(chunks, offsets, strict=False)
        ]
