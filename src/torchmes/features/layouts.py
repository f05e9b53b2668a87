"""Features in the layouts that other code bases read."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from torchmes.events import KINDS
from torchmes.features.named import Features
from torchmes.features.windows import label_rows, padded_window, rows_inside, stacked, targets, window_starts
from torchmes.io.files import file_name, write_text, written_whole
from torchmes.io.tables import write_table
from torchmes.motion.record import Motion

ACTIONFORMER_FEATURES = ("local", "m_pattern")
ABPN_REGIONS = slice(0, 12)
# As in the published features of ABPN and AUW-GCN: rows in a window, and rows added on each side of it.
_ABPN_WINDOW, _ABPN_MARGIN = 256, 7
_ABPN_STRIDES = {"train": 128, "test": _ABPN_WINDOW}
_ABPN_TYPES = {"macro": 1, "micro": 2}
_ABPN_COLUMNS = ["subject", "video_name", "start_frame", "apex_frame", "end_frame", "type_idx", "au"]
ABPN_SPREAD = 0.6
"""AUW-GCN's loader takes the standard deviation of dx to be 0.55, and that of dy to be 0.65."""
_LEAST_SPREAD_PD = 1e-4  # about the flow's noise on a still, clean picture; less is not blown up further
_ASK_FOR_SUBJECTS = "Add a subject column, or pass --subjects or --one-subject-per-video"


class Layout:
    """Takes videos one by one.

    Args:
        folder: Where its files go.
        subjects: By video, where known.
        held_out: The subjects that are for testing. A video without a known subject goes by its own name.
    """

    def __init__(self, folder: Path, subjects: Mapping[str, str], held_out: set[str]) -> None:
        self.folder = folder
        self._subjects = subjects
        self._held_out = held_out

    def add(self, motion: Motion, named: Features, labels: pd.DataFrame, unreviewed: pd.DataFrame) -> None:
        """Write one video.

        Args:
            motion: The video's.
            named: Its features.
            labels: Its own, within its frames.
            unreviewed: Its events that a review left without an answer.
        """
        raise NotImplementedError

    def finish(self) -> list[str]:
        """Write what spans the videos, and return notes for the user."""
        return []


class NumpyLayout(Layout):
    """Every named feature, in one file for each video."""

    def add(self, motion: Motion, named: Features, labels: pd.DataFrame, unreviewed: pd.DataFrame) -> None:
        arrays: dict[str, Any] = {name: values.numpy() for name, values in named.items()}
        arrays["targets"] = targets(named["frame"], labels).numpy()
        arrays["unreviewed"] = rows_inside(named["frame"], unreviewed).numpy()
        arrays["landmarks"] = motion.landmarks.numpy()
        with written_whole(self.folder / file_name(motion.video, ".npz")) as partial:
            np.savez(partial, video=motion.video, rate_hz=motion.rate_hz, lags=motion.lags, **arrays)


class ActionFormerLayout(Layout):
    """Also OpenTAD's. Times are those of the rows, so that they agree with the features."""

    def __init__(self, folder: Path, subjects: Mapping[str, str], held_out: set[str]) -> None:
        super().__init__(folder, subjects, held_out)
        self._database: dict[str, dict[str, Any]] = {}
        self._unreviewed_count = 0

    def add(self, motion: Motion, named: Features, labels: pd.DataFrame, unreviewed: pd.DataFrame) -> None:
        name = file_name(motion.video, "")
        chosen = [*ACTIONFORMER_FEATURES, "intensity"] if "intensity" in named else ACTIONFORMER_FEATURES
        with written_whole(self.folder / "features" / f"{name}.npy") as partial:
            np.save(partial, stacked(named, chosen).nan_to_num().numpy())

        annotations = []
        for (start, _, end), kind in zip(label_rows(named["frame"], labels).tolist(), labels.kind, strict=True):
            segment = [start / motion.rate_hz, (end + 1) / motion.rate_hz]
            annotations.append({"segment": segment, "label": kind, "label_id": KINDS.index(kind)})
        if self._subjects.get(motion.video, motion.video) in self._held_out:
            subset = "validation"
        else:
            subset = "training" if annotations else "unlabelled"  # ActionFormer cannot train on a video without any
        self._unreviewed_count += len(unreviewed)
        self._database[name] = {
            "subset": subset,
            "subject": self._subjects.get(motion.video, ""),
            "fps": motion.rate_hz,
            "frame": len(motion),
            "duration": len(motion) / motion.rate_hz,
            "annotations": annotations,
        }

    def finish(self) -> list[str]:
        database = dict(sorted(self._database.items()))
        write_text(self.folder / "annotations.json", json.dumps({"database": database}, indent=1))
        notes = []
        if count := sum(video["subset"] == "unlabelled" for video in database.values()):
            notes.append(f"actionformer: {count} video(s) have no event to train on, and are in the subset unlabelled")
        if self._held_out and (count := sum(not video["subject"] for video in database.values())):
            risk = "so one person could be in both training and validation"
            notes.append(f"actionformer: {count} video(s) have no known subject, {risk}. {_ASK_FOR_SUBJECTS}")
        if self._unreviewed_count:
            notes.append(f"actionformer: {self._unreviewed_count} event(s) were not reviewed, and pass for background")
        return notes


class AbpnLayout(Layout):
    """Also AUW-GCN's. Every subject has overlapping windows for training and plain ones for testing."""

    def __init__(self, folder: Path, subjects: Mapping[str, str], held_out: set[str]) -> None:
        super().__init__(folder, subjects, held_out)
        self._rows: list[tuple[object, ...]] = []
        self._without_subject = 0
        self._skipped_windows = 0

    def add(self, motion: Motion, named: Features, labels: pd.DataFrame, unreviewed: pd.DataFrame) -> None:
        subject = self._subjects.get(motion.video, motion.video)
        self._without_subject += motion.video not in self._subjects
        steps, scale = _scaled_steps(named)
        wanted = targets(named["frame"], labels)
        is_unknown = rows_inside(named["frame"], unreviewed)
        for part, stride in _ABPN_STRIDES.items():
            for start in window_starts(len(motion), _ABPN_WINDOW, stride):
                if part == "train" and is_unknown[start : start + _ABPN_WINDOW].any():
                    self._skipped_windows += 1
                    continue
                path = self.folder / part / file_name(subject, "") / file_name(motion.video, f"_{start:04d}.npz")
                feature, label = _abpn_window(steps, start), _abpn_window(wanted, start)
                with written_whole(path) as partial:
                    np.savez(partial, feature=feature, label=label, video_name=motion.video, scale=scale)

        units = labels.get("action_units", [""] * len(labels))
        for rows, kind, unit in zip(label_rows(named["frame"], labels).tolist(), labels.kind, units, strict=True):
            self._rows.append((subject, motion.video, *rows, _ABPN_TYPES[kind], unit))

    def finish(self) -> list[str]:
        write_table(self.folder / "annotations.csv", pd.DataFrame(sorted(self._rows), columns=_ABPN_COLUMNS))
        notes = []
        if self._without_subject:
            fate = "so each has a folder as if it were a person of its own"
            notes.append(f"abpn: {self._without_subject} video(s) have no known subject, {fate}. {_ASK_FOR_SUBJECTS}")
        if self._skipped_windows:
            notes.append(f"abpn: {self._skipped_windows} training window(s) hold unreviewed events, and are left out")
        return notes


def _scaled_steps(named: Features) -> tuple[Tensor, float]:
    """`(T, 12, 2)`: movement since the row before, at `ABPN_SPREAD`; and the factor from pupil distances to that.

    Each video has a factor of its own, as calm and lively faces differ more than tenfold.
    """
    displacement = named["displacement"][:, ABPN_REGIONS]
    follows = named["usable"] & named["usable"].roll(1)
    steps = displacement.diff(dim=0, prepend=displacement[:1]) * follows[:, None, None]
    spread_pd = float(steps[follows].std()) if follows.any() else 0
    scale = ABPN_SPREAD / max(spread_pd, _LEAST_SPREAD_PD)
    return steps * scale, scale


def _abpn_window(values: Tensor, start: int) -> np.ndarray:
    return padded_window(values, start - _ABPN_MARGIN, _ABPN_WINDOW + 2 * _ABPN_MARGIN).numpy()


LAYOUTS: dict[str, type[Layout]] = {"numpy": NumpyLayout, "actionformer": ActionFormerLayout, "abpn": AbpnLayout}
