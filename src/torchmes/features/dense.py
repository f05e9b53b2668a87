"""Aligned crops and dense flow, which `Motion` does not keep, streamed to NumPy files."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import torch

from torchmes.extraction.crops import crop_chunks
from torchmes.extraction.measure import Measurer
from torchmes.face.regions import CROP_PX
from torchmes.io.files import written_whole
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion


@contextmanager
def _array_file(path: Path, dtype: str, shape: tuple[int, ...]) -> Iterator[IO[bytes]]:
    """A NumPy file with its header written, for the values to follow."""
    with written_whole(path) as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        yield file


def write_dense(
    recording: Recording,
    motion: Motion,
    *,
    crops: Path | None,
    flow: Path | None,
    device: torch.device,
    weights: Path | None,
) -> None:
    """Read a recording again, and write what its motion was reduced from.

    Args:
        recording: The video.
        motion: Its motion, of one face.
        crops: Where to write the crops, `(T, 128, 128)` uint8.
        flow: Where to write the flow, `(T, L, 2, 128, 128)` float16 in crop pixels. It is zero without a pair.
        device: Where flow is computed.
        weights: The face models' folder, in place of the cache.
    """
    measurer = Measurer(motion.settings, device)
    crops_shape = (len(motion), CROP_PX, CROP_PX)
    flow_shape = (len(motion), len(motion.lags), 2, CROP_PX, CROP_PX)
    with ExitStack() as stack:
        crops_file = stack.enter_context(_array_file(crops, "|u1", crops_shape)) if crops else None
        flow_file = stack.enter_context(_array_file(flow, "<f2", flow_shape)) if flow else None
        for chunk in stack.enter_context(closing(crop_chunks(recording, motion.settings, weights=weights))):
            if crops_file:
                crops_file.write(chunk.rows["crops"][chunk.context :].tobytes())
            if flow_file:
                flow_file.write(measurer.dense_flow(chunk).numpy().tobytes())
