"""One whole video, stage by stage and beside OF-FD's yardstick."""

import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from torchmes.bench import reruns
from torchmes.bench.timing import Row, cpu_seconds, seconds
from torchmes.corpus.inputs import find_corpus
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Script
from torchmes.extraction.crops import crop_chunks
from torchmes.extraction.measure import Measurer
from torchmes.extraction.runner import Resources
from torchmes.io.encode import write_video
from torchmes.io.recording import Recording
from torchmes.io.sources import open_source
from torchmes.motion.settings import Extraction
from torchmes.motion.store import load_motion
from torchmes.runs.spot import spot_corpus
from torchmes.settings import load_settings
from torchmes.threads import torch_threads

_SCRIPT = Script.random(20, seed=1)
_FPS = 30
_FRAMES = round(_SCRIPT.duration_s * _FPS)
_OF_FD_FARNEBACK = (0.5, 3, 15, 5, 7, 1.5, 0)  # the arguments in its author's code
_YARDSTICK_PX, _YARDSTICK_CALLS = 256, 30
_MOST_YARDSTICK_CORES = 4


def of_fd_frames_per_s(cores: int) -> float:
    """OF-FD's yardstick: 256x256 Farneback calls per CPU-second, with so many `cores` busy. One stands for a frame."""
    size = (_YARDSTICK_PX, _YARDSTICK_PX)
    first = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, size, np.uint8), (0, 0), 2)
    second = np.roll(first, 1, axis=0)
    flows = np.empty((_YARDSTICK_CALLS * cores, *size, 2), np.float32)

    def call(out: np.ndarray) -> None:
        cv2.calcOpticalFlowFarneback(first, second, out, *_OF_FD_FARNEBACK)

    with ThreadPoolExecutor(cores) as pool:
        return len(flows) / cpu_seconds(lambda: list(pool.map(call, flows)))


def rows(device: torch.device, weights: Path | None, full: bool) -> Iterator[Row]:
    """Times for a rendered 640x480 video, and for re-runs on its motion.

    Args:
        device: Where flow and spotting run.
        weights: The face models' folder, in place of the cache.
        full: Whether a tenfold corpus and sweeps are timed too.
    """
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        video = write_video(scratch / "bench.mp4", Renderer(weights=weights).frames(_SCRIPT, _FPS), _FPS)
        corpus = find_corpus([video])
        with torch_threads(1):
            for stage, taken_s in _stages(corpus.recordings[0], device, weights).items():
                yield f"640x480 frame, one core: {stage}", f"{taken_s / _FRAMES * 1e3:.2f} ms", ""

        for preset in ("paper", "default"):
            resources = Resources([device], weights=weights, store=scratch / f"{preset}_motion")
            peer = of_fd_frames_per_s(min(resources.cores, _MOST_YARDSTICK_CORES))
            start = time.perf_counter()
            per_cpu_s = _FRAMES / cpu_seconds(partial(spot_corpus, corpus, scratch, load_settings(preset), resources))
            per_s = _FRAMES / (time.perf_counter() - start)
            yield (
                f"whole video with report, {preset}",
                f"{per_cpu_s:.0f} frames per CPU-second, {per_s:.0f} a second",
                f"OF-FD's yardstick {peer:.0f}: ours is {per_cpu_s / peer:.1f} times that",
            )
        (stored,) = (scratch / "default_motion").glob("*.safetensors")
        yield from reruns.rows(load_motion(stored), _SCRIPT.labels("", _FPS), device, full=full)


def _stages(recording: Recording, device: torch.device, weights: Path | None) -> dict[str, float]:
    """The seconds that each stage of extraction takes over the whole recording."""
    crop = partial(crop_chunks, recording, Extraction(), weights=weights)
    chunks = list(crop())
    measurer = Measurer(Extraction(), device)
    measurer(chunks[:1])
    # A GPU takes many chunks at once, and the CPU one at a time.
    batches = [chunks] if device.type == "cuda" else [[chunk] for chunk in chunks]
    decoding_s = seconds(lambda: deque(open_source(recording.path).frames(), maxlen=0), repeats=1)
    cropping_s = seconds(lambda: deque(crop(), maxlen=0), repeats=1, warm=False)
    measuring_s = seconds(lambda: list(map(measurer, batches)), repeats=1, warm=False)
    return {
        "decoding": decoding_s,
        "face and crops": cropping_s - decoding_s,
        f"flow and MDMO on {device}": measuring_s,
    }
