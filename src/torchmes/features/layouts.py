"""Features in the layouts that other code bases read."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torchmes.events import KINDS
from torchmes.features.named import Features
from torchmes.features.windows import label_rows, padded_window, stacked, targets, window_starts
from torchmes.io.files import file_name, write_text, written_whole
from torchmes.io.tables import write_table
from torchmes.motion.record import Motion

ACTIONFORMER_FEATURES = ("local", "m_pattern")
ABPN_REGIONS = slice(0, 12)
_ABPN_WINDOW, _ABPN_MARGIN, _ABPN_STRIDE = 256, 7, 128
_ABPN_TYPES = {"macro": 1, "micro": 2}


class Layout:
    """Takes videos one by one. `held_out` subjects are for testing."""

    def __init__(self, folder: Path, subjects: Mapping[str, str], held_out: set[str]) -> None:
        self.folder, self._subjects, self._held_out = folder, subjects, held_out

    def subject(self, motion: Motion) -> str:
        return self._subjects.get(motion.video, motion.video)

    def add(self, motion: Motion, named: Features, labels: pd.DataFrame) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Write what spans the videos."""


class NumpyLayout(Layout):
    def add(self, motion: Motion, named: Features, labels: pd.DataFrame) -> None:
        arrays: dict[str, Any] = {name: values.numpy() for name, values in named.items()}
        arrays |= {"targets": targets(named["frame"], labels).numpy(), "landmarks": motion.landmarks.numpy()}
        with written_whole(self.folder / file_name(motion.video, ".npz")) as partial:
            np.savez(partial, video=motion.video, rate_hz=motion.rate_hz, lags=motion.lags, **arrays)


class ActionFormerLayout(Layout):
    """Also OpenTAD's. Times are those of the rows, so that they agree with the features."""

    def __init__(self, folder: Path, subjects: Mapping[str, str], held_out: set[str]) -> None:
        super().__init__(folder, subjects, held_out)
        self._database: dict[str, object] = {}

    def add(self, motion: Motion, named: Features, labels: pd.DataFrame) -> None:
        name = file_name(motion.video, "")
        with written_whole(self.folder / "features" / f"{name}.npy") as partial:
            np.save(
                partial, stacked(named, [*ACTIONFORMER_FEATURES, *named.keys() & {"intensity"}]).nan_to_num().numpy()
            )
        spans = label_rows(named["frame"], labels).tolist()
        self._database[name] = {
            "subset": "validation" if self.subject(motion) in self._held_out else "training",
            "subject": self.subject(motion),
            "fps": motion.rate_hz,
            "frame": len(motion),
            "duration": len(motion) / motion.rate_hz,
            "annotations": [
                {
                    "segment": [start / motion.rate_hz, (end + 1) / motion.rate_hz],
                    "label": kind,
                    "label_id": KINDS.index(kind),
                }
                for (start, _, end), kind in zip(spans, labels.kind, strict=True)
            ],
        }

    def finish(self) -> None:
        write_text(
            self.folder / "annotations.json", json.dumps({"database": dict(sorted(self._database.items()))}, indent=1)
        )


class AbpnLayout(Layout):
    """Also AUW-GCN's. Every subject has overlapping windows for training and plain ones for testing."""

    def __init__(self, folder: Path, subjects: Mapping[str, str], held_out: set[str]) -> None:
        super().__init__(folder, subjects, held_out)
        self._rows: list[tuple[object, ...]] = []

    def add(self, motion: Motion, named: Features, labels: pd.DataFrame) -> None:
        displacement = named["displacement"][:, ABPN_REGIONS]
        # Their feature is flow between adjacent frames.
        follows = named["usable"] & named["usable"].roll(1)
        steps = displacement.diff(dim=0, prepend=displacement[:1]) * follows[:, None, None]
        wanted, subject = targets(named["frame"], labels), self.subject(motion)
        for part, stride in (("train", _ABPN_STRIDE), ("test", _ABPN_WINDOW)):
            for start in window_starts(len(motion), _ABPN_WINDOW, stride):
                feature, label = (
                    padded_window(values, start - _ABPN_MARGIN, _ABPN_WINDOW + 2 * _ABPN_MARGIN).numpy()
                    for values in (steps, wanted)
                )
                with written_whole(
                    self.folder / part / file_name(subject, "") / file_name(motion.video, f"_{start:04d}.npz")
                ) as partial:
                    np.savez(partial, feature=feature, label=label, video_name=motion.video)
        units = labels.get("action_units", [""] * len(labels))
        for rows, kind, unit in zip(label_rows(named["frame"], labels).tolist(), labels.kind, units, strict=True):
            self._rows.append((subject, motion.video, *rows, _ABPN_TYPES[kind], unit))

    def finish(self) -> None:
        columns = ["subject", "video_name", "start_frame", "apex_frame", "end_frame", "type_idx", "au"]
        write_table(self.folder / "annotations.csv", pd.DataFrame(sorted(self._rows), columns=columns))


LAYOUTS: dict[str, type[Layout]] = {"numpy": NumpyLayout, "actionformer": ActionFormerLayout, "abpn": AbpnLayout}
