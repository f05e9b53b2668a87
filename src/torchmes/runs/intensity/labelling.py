"""Giving each sequence what the user's tables say of it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.intensity.study import Take
from torchmes.io.intervals import named_like
from torchmes.io.landmark_labels import PHASES, read_curves, read_emotions, read_units
from torchmes.run_log import RunLog
from torchmes.runs.intensity.loading import read_neutral_face
from torchmes.runs.intensity.request import Request


class Labelling:
    """Reads the files that `request` names at once, so that a fault in one shows before any video is tracked.

    Args:
        request: The run's.
        log: It gets a note for each table that leaves out some sequences.
    """

    def __init__(self, request: Request, log: RunLog) -> None:
        self._request = request
        self._log = log
        self._courses = read_curves(request.approximation) if request.approximation else None
        self._truths = read_curves(request.truth_file) if request.truth_file else None
        self._emotions = read_emotions(request.emotions) if request.emotions else None
        self._units = read_units(request.action_units) if request.action_units else None
        self._neutral = read_neutral_face(request.neutral, request, log) if request.neutral else None

    def apply(self, takes: Sequence[Take]) -> None:
        """Fill in the approximation, truth, emotion, action units and neutral face of each of `takes`."""
        request = self._request
        for take, rows in self._matched(takes, self._courses, request.approximation):
            take.approximation = take.sampled(rows)
        for take, rows in self._matched(takes, self._truths, request.truth_file):
            take.truth = take.sampled(rows, outside=np.nan)
        for take, rows in self._matched(takes, self._emotions, request.emotions):
            take.emotion = rows.emotion.iloc[0]
        for take, rows in self._matched(takes, self._units, request.action_units):
            for unit, activations in rows.groupby("unit"):
                take.units[str(unit)] = list(activations[list(PHASES)].itertuples(index=False))
        if self._neutral is None:
            return
        for take in takes:
            if self._neutral.shape != take.face_shape:
                raise InputError(f"{request.neutral}: does not have the same points as {take.landmarks.path}")
            take.neutral = self._neutral

    def _matched(
        self, takes: Sequence[Take], table: pd.DataFrame | None, path: Path | None
    ) -> list[tuple[Take, pd.DataFrame]]:
        """Each take that the table names, with its rows."""
        if table is None or not takes:
            return []
        videos = [take.video for take in takes]
        rows_of = dict(iter(named_like(table, videos, origin=path).groupby("video")))
        lacking = [video for video in videos if video not in rows_of]
        if len(lacking) == len(videos):
            raise InputError(f"{path}: names none of the inputs, such as {videos[0]!r}")
        if lacking:
            self._log.note(f"{path}: has no rows for {len(lacking)} of the inputs, such as {lacking[0]!r}")
        return [(take, rows_of[take.video]) for take in takes if take.video in rows_of]
