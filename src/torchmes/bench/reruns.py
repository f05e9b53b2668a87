"""Spotting and scoring again, on stored motion the size of CAS(ME)2."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd
import torch

from torchmes.bench.timing import Row, seconds
from torchmes.config import changed
from torchmes.evaluation.scoring import score
from torchmes.motion.batch import map_batches
from torchmes.motion.record import Motion
from torchmes.registry import make_spotter
from torchmes.settings import Settings, load_settings
from torchmes.spotting.run import spot_each, spot_motions

_VIDEOS, _ROWS = 98, 2592  # CAS(ME)2's number of videos, and their mean length
_GRIDS = {
    "paper": [
        {"paper.micro.override_pd": a / 1e3, "paper.macro.override_pd": a / 1e3, "paper.peak_deviations": b / 3}
        for a in range(10)
        for b in range(3, 13)
    ],
    "default": [{"default.sensitivity": step / 100} for step in range(60, 160)],
}


def rows(motion: Motion, labels: pd.DataFrame, device: torch.device, *, full: bool = False) -> Iterator[Row]:
    """The wall time of a re-run with each preset.

    Args:
        motion: One video's. It is looped and copied to make the corpus.
        labels: That video's.
        device: Where spotting runs.
        full: Whether a tenfold corpus and sweeps of 100 settings are timed too.
    """
    looped = _looped(motion)
    corpus = _copies(looped, labels, _VIDEOS)
    for preset, grid in _GRIDS.items():
        settings = load_settings(preset)
        usual_s = seconds(partial(_rerun, settings, *corpus, device), device=device, repeats=2, warm=False)
        yield f"re-run and score {_VIDEOS * _ROWS:,} frames, {preset}", f"{usual_s:.2f} s", ""
        if full:
            tenfold = _copies(looped, labels, 10 * _VIDEOS)
            tenfold_s = seconds(partial(_rerun, settings, *tenfold, device), repeats=1, warm=False)
            yield "  ten times that corpus", f"{tenfold_s:.1f} s, {tenfold_s / usual_s:.1f} times as long", ""
            points = [changed(settings, point) for point in grid]
            sweep_s = seconds(partial(_sweep, points, *corpus, device), repeats=1, warm=False)
            yield f"  {len(points)} settings", f"{sweep_s:.1f} s", ""


def _looped(motion: Motion) -> Motion:
    frames = torch.arange(_ROWS)
    tensors = {name: values[frames % len(motion)] for name, values in motion.tensors().items()}
    tensors |= {"frame": frames.int(), "time_s": frames.double() / motion.rate_hz}
    return replace(motion, frame_count=_ROWS, **tensors)  # type: ignore[arg-type]


def _copies(motion: Motion, labels: pd.DataFrame, count: int) -> tuple[list[Motion], pd.DataFrame]:
    motions = [replace(motion, video=str(number)) for number in range(count)]
    return motions, pd.concat([labels.assign(video=one.video) for one in motions])


def _rerun(settings: Settings, motions: list[Motion], labels: pd.DataFrame, device: torch.device) -> None:
    score(spot_motions(motions, make_spotter(settings), device=device).table, labels)


def _sweep(grid: list[Settings], motions: list[Motion], labels: pd.DataFrame, device: torch.device) -> None:
    spotters = list(map(make_spotter, grid))
    tables_by_batch = map_batches(partial(spot_each, spotters), motions, device)
    for tables in zip(*tables_by_batch, strict=True):
        score(pd.concat(tables), labels)
