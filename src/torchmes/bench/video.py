"""Whole videos and whole corpora."""

import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch

from torchmes.bench.timing import Row, seconds
from torchmes.config import changed
from torchmes.corpus.inputs import find_corpus
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Script
from torchmes.evaluation.scoring import score
from torchmes.extraction.crops import crop_chunks
from torchmes.extraction.measure import Measurer
from torchmes.extraction.runner import Resources
from torchmes.io.encode import write_video
from torchmes.io.sources import open_source
from torchmes.motion.batch import map_batches
from torchmes.motion.record import Motion
from torchmes.motion.store import load_motion
from torchmes.registry import make_spotter
from torchmes.runs.spot import spot_corpus
from torchmes.settings import Settings, load_settings
from torchmes.spotting.run import spot_each, spot_motions
from torchmes.threads import torch_threads

_SCRIPT, _FPS = Script.random(20, seed=1), 30
_FRAMES = round(_SCRIPT.duration_s * _FPS)
_CORPUS_VIDEOS, _CORPUS_ROWS = 98, 2592  # as CAS(ME)2


def of_fd_frames_per_s(cores: int) -> float:
    """Per CPU-second, with as many cores busy. OF-FD's own code costs one such Farneback call a frame."""
    a = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (256, 256), np.uint8), (0, 0), 2)
    b, flows, start = np.roll(a, 1, 0), np.empty((30 * cores, 256, 256, 2), np.float32), time.process_time()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(lambda out: cv2.calcOpticalFlowFarneback(a, b, out, 0.5, 3, 15, 5, 7, 1.5, 0), flows))
    return len(flows) / (time.process_time() - start)


def rows(device: torch.device, weights: Path | None, full: bool) -> Iterator[Row]:
    resources = Resources([device], weights=weights)
    with tempfile.TemporaryDirectory() as scratch:
        video = write_video(
            Path(scratch) / "bench.mp4", Renderer(weights=resources.weights).frames(_SCRIPT, _FPS), _FPS
        )
        corpus = find_corpus([video])
        with torch_threads(1):
            decoding = seconds(lambda: deque(open_source(video).frames(), 0), repeats=1)
            crop = partial(crop_chunks, corpus.recordings[0], Settings().extraction, weights=resources.weights)
            chunks, measurer = list(crop()), Measurer(Settings().extraction, device)
            measurer(chunks[:1])
            stages = {
                "decoding": decoding,
                "face and crops": seconds(lambda: deque(crop(), 0), repeats=1, warm=False) - decoding,
                f"flow and MDMO on {device}": seconds(lambda: measurer(chunks), repeats=1, warm=False),
            }
        yield from (
            (f"640x480 frame, one core: {name}", f"{cost / _FRAMES * 1e3:.2f} ms", "") for name, cost in stages.items()
        )

        peer = of_fd_frames_per_s(min(resources.cores, 4))
        for preset in ("paper", "default"):
            wall, cpu = time.perf_counter(), time.process_time()
            results = spot_corpus(corpus, Path(scratch), load_settings(preset), replace(resources, store=Path(scratch)))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            ours = f"{_FRAMES / cpu:.0f} frames per CPU-second, {_FRAMES / wall:.0f} a second"
            yield (
                f"whole video with report, {preset}",
                ours,
                f"OF-FD {peer:.0f}: ours is {_FRAMES / cpu / peer:.1f} times that",
            )
        yield from _reruns(load_motion(results.inputs["bench"]["motion"]), device, full=full)


def _reruns(motion: Motion, device: torch.device, *, full: bool) -> Iterator[Row]:
    rows = torch.arange(_CORPUS_ROWS) % len(motion)
    tensors = {name: values[rows] for name, values in motion.tensors().items()}
    tensors |= {"frame": torch.arange(_CORPUS_ROWS).int(), "time_s": torch.arange(_CORPUS_ROWS).double() / _FPS}
    long, once = replace(motion, frame_count=_CORPUS_ROWS, **tensors), _SCRIPT.labels("", _FPS)  # type: ignore[arg-type]

    def corpus(videos: int) -> tuple[list[Motion], pd.DataFrame]:
        motions = [replace(long, video=str(number)) for number in range(videos)]
        return motions, pd.concat([once.assign(video=one.video) for one in motions])

    def rerun(settings: Settings, motions: list[Motion], labels: pd.DataFrame) -> None:
        score(spot_motions(motions, make_spotter(settings), device=device).table, labels)

    def sweep(grid: list[Settings], motions: list[Motion], labels: pd.DataFrame) -> None:
        for tables in zip(
            *map_batches(partial(spot_each, list(map(make_spotter, grid))), motions, device), strict=True
        ):
            score(pd.concat(tables), labels)

    motions, labels = corpus(_CORPUS_VIDEOS)
    grids = {
        "paper": [
            {"paper.micro.override_pd": a / 1e3, "paper.macro.override_pd": a / 1e3, "paper.peak_deviations": b / 3}
            for a in range(10)
            for b in range(3, 13)
        ],
        "default": [{"default.sensitivity": step / 100} for step in range(60, 160)],
    }
    for preset, grid in grids.items():
        settings = load_settings(preset)
        usual = seconds(partial(rerun, settings, motions, labels), device=device, repeats=2, warm=False)
        yield f"re-run and score 254,000 frames, {preset}", f"{usual:.2f} s", ""
        if full:
            tenfold = seconds(partial(rerun, settings, *corpus(10 * _CORPUS_VIDEOS)), repeats=1, warm=False)
            yield "  ten times that corpus", f"{tenfold:.1f} s, {tenfold / usual:.1f} times as long", ""
            sweeping = partial(sweep, [changed(settings, point) for point in grid], motions, labels)
            yield "  100 settings", f"{seconds(sweeping, repeats=1, warm=False):.1f} s", ""
