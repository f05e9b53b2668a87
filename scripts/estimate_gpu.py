"""Estimate the speed on an H100 with 16 cores, without a GPU. The counts are exact, and the rates are assumptions.

    python scripts/estimate_gpu.py [VIDEO]

It counts the launches and bytes of one batch on tensors that hold no data, and times this machine's CPU on the work
that stays with the workers: decoding, following the face and cropping VIDEO, or a rendered 640x480 one.
"""

import math
import sys
import tempfile
from collections import deque
from pathlib import Path
from unittest.mock import patch

import cv2
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from torchmes.bench.timing import cpu_seconds
from torchmes.corpus.inputs import find_corpus
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Script
from torchmes.extraction.crops import crop_chunks
from torchmes.face.regions import CROP_PX, REGIONS, STEADY_POINTS
from torchmes.flow import TUNED, plain, solver
from torchmes.flow.cuda.iterate import ITERATIONS_PER_LAUNCH, tiling
from torchmes.io.encode import write_video
from torchmes.motion.light import even_light
from torchmes.motion.reduce import reduce_flow
from torchmes.motion.settings import Extraction
from torchmes.threads import torch_threads

PAIRS, LAGS = 1024, 2
CONTEXT = 114 / 96  # a chunk of 96 rows carries the 18 before it

# The card, assumed.
LAUNCH_S = 10e-6  # torch's cost per call
BYTES_PER_S = 2.0e12  # 60% of an H100's 3.35 TB/s
PIXEL_ITERATIONS_PER_S = 1e11  # about 100 instructions each, at a third of 30e12 a second

# The host, assumed.
WORKER_CORES = 15  # the sixteenth receives the crops and drives the card
HANDOVER_S = 30e-6  # per frame, for a worker to send its crop through a pipe
START_S = 6  # imports in the parent and then in the workers, and the kernels' checks
AFTERWARDS_S = 10e-6  # per frame, to store the motion and spot it
OVERLAP_S = 10  # of video, read twice where two parts of one video meet
FPS, HOUR_S = 30, 3600


class Counter(TorchDispatchMode):
    """Counts torch's operations, and stands in for the Triton kernels. Each input is read once from memory."""

    launches = moved = pixel_iterations = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view:
            tensors = [one for one in tree_leaves((args, result)) if isinstance(one, torch.Tensor)]
            self.launches += 1
            self.moved += sum(min(one.nbytes, one.untyped_storage().nbytes()) for one in tensors)
        return result

    def linearize(self, first, second, flow):
        self.launches += 2
        self.moved += (4 + 7) * first.nbytes  # the planes that the two kernels read and write

    def iterate(self, state, linear, level):
        side, halo, down, across = tiling(*state.shape[2:])
        launches = math.ceil(level.iterations / ITERATIONS_PER_LAUNCH) if halo else 1
        pixels = PAIRS * down * across * side**2
        self.launches += launches
        self.moved += launches * (9 * state.itemsize * pixels + state.nbytes)
        self.pixel_iterations += level.iterations * pixels
        return state


def card_seconds():
    """The parts of one batch's time."""
    crops = torch.empty(round(CONTEXT * PAIRS / LAGS), 1, CROP_PX, CROP_PX, dtype=torch.uint8, device="meta")
    rows = torch.empty(PAIRS, dtype=torch.int64, device="meta")
    points = torch.empty(PAIRS, len(REGIONS) + len(STEADY_POINTS), 3, device="meta")
    counter = Counter()
    counting_steps = plain.Steps(counter.linearize, counter.iterate)
    with patch.object(plain, "Steps", return_value=counting_steps), counter:
        images = even_light(crops)
        pyramid = solver.pyramid(images, TUNED)
        first, second = ([level.index_select(0, rows) for level in pyramid] for _ in range(2))
        flow = solver.solve(first, second, TUNED)
        reduce_flow(flow, images.index_select(0, rows), images.index_select(0, rows), points, points[..., 0] > 0)
    iterating = f"{counter.pixel_iterations / 1e9:.1f} billion pixel-iterations"
    return {
        f"{counter.launches} launches": counter.launches * LAUNCH_S,
        f"{counter.moved / 1e9:.1f} GB moved": counter.moved / BYTES_PER_S,
        iterating: counter.pixel_iterations / PIXEL_ITERATIONS_PER_S,
    }


def worker_seconds(video):
    """This machine's CPU time for a frame of `video` in a worker."""
    (recording,) = find_corpus([video]).recordings
    frames = recording.open().frame_count
    cv2.setNumThreads(1)
    with torch_threads(1):
        return min(cpu_seconds(lambda: deque(crop_chunks(recording, Extraction()), 0)) for _ in range(3)) / frames


def whole_run(frames, extraction_per_s):
    return frames / (START_S + frames / extraction_per_s + frames * AFTERWARDS_S)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rendered = Path(scratch) / "rendered.mp4"
        if len(sys.argv) < 2:
            write_video(rendered, Renderer().frames(Script.random(12, seed=2), FPS), FPS)
        worker_s = worker_seconds(Path(sys.argv[1]) if len(sys.argv) > 1 else rendered)

    print("ESTIMATES. Nothing here was measured on a GPU.")
    parts = card_seconds()
    for name, taken_s in parts.items():
        print(f"  {name}: {taken_s * 1e3:.0f} ms a batch")
    card = PAIRS / sum(parts.values()) / LAGS
    print(f"The card, with nothing overlapping: {LAGS * card:,.0f} pairs/s, {card:,.0f} frames/s")
    workers = WORKER_CORES / (worker_s + HANDOVER_S)
    print(f"{WORKER_CORES} workers at {worker_s * 1e3:.2f} ms a frame, as measured here: {workers:,.0f} frames/s")
    print(f"Ten hours of videos, without a report: {whole_run(10 * HOUR_S * FPS, min(card, workers)):,.0f} frames/s")
    split = min(card, workers) / (1 + (WORKER_CORES - 1) * OVERLAP_S / HOUR_S)
    print(f"One video of an hour, without a report: {whole_run(HOUR_S * FPS, split):,.0f} frames/s")
