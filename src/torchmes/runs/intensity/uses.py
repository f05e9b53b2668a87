"""The paper's four uses of intensity: scoring, alignment, clusters and action units."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from torch import Tensor

from torchmes.intensity import Aligned, Intensity, IntensitySettings, align, global_pca, subclusters, unit_responses
from torchmes.intensity.action_units import PUBLISHED_MMI, UNIT_METHODS, UnitResponse, phase_curve
from torchmes.intensity.scoring import METRICS, PUBLISHED_BU4DFE, agreement, trapezoid, triangle
from torchmes.intensity.study import Take
from torchmes.intensity.tables import aligned_frames, alignment_table, rounded, unit_tables
from torchmes.report.intensity import alignment_plot, clusters_plot, units_plot
from torchmes.report.svg import Figure
from torchmes.run_log import RunLog
from torchmes.runs.intensity.request import TRUTH_SHAPES

ALIGNED_FILE = "aligned.safetensors"
_ALIGNED_FORMAT = 1  # raise it when that file's layout changes
_OURS, _BASELINE = "torchmes", "global PCA"


@dataclass(eq=False)
class Uses:
    """Each method runs one use on `takes`, whose intensities are `found`, and adds to the fields after `log`."""

    takes: Sequence[Take]
    found: Sequence[Intensity]
    settings: IntensitySettings
    log: RunLog
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """To write, by file stem."""
    summaries: dict[str, pd.DataFrame] = field(default_factory=dict)
    """To print, by title."""
    plots: dict[str, Figure] = field(default_factory=dict)
    """By file stem."""
    aligned_file: bytes | None = None
    """The content of `ALIGNED_FILE`."""
    units: dict[str, dict[str, Intensity]] = field(default_factory=dict)
    """By video, and then by action unit."""

    @cached_property
    def baseline(self) -> list[Tensor]:
        """Each take's curve by global PCA, which the paper compares itself with."""
        return global_pca(self.found)

    def score(self, truth: str, *, published: bool) -> None:
        """Compare the curves with a truth.

        Args:
            truth: One of `TRUTH_SHAPES`, or else the name of the file that gave the takes their own.
            published: Whether the takes are BU-4DFE's, so that the paper's figures belong beside ours.
        """
        truths = {place: curve for place in range(len(self.takes)) if (curve := self._truth(place, truth)) is not None}
        if not truths:
            return
        videos = [self.takes[place].video for place in truths]
        curves_of = {_OURS: [one.response for one in self.found], _BASELINE: self.baseline}
        parts = []
        for method, curves in curves_of.items():
            scores = agreement([curves[place] for place in truths], list(truths.values()))
            by_metric = dict(zip(METRICS, rounded(scores).T, strict=True))
            parts.append(pd.DataFrame({"video": videos, "method": method, **by_metric}))
        self.tables["scores"] = pd.concat(parts)

        means = self.tables["scores"].groupby("method", sort=False)[list(METRICS)].mean()
        if published and truth == "triangle":
            for method, figures in PUBLISHED_BU4DFE.items():
                means.loc[f"published: {method}"] = list(figures)
        title = f"Agreement with the {truth}" if truth in TRUTH_SHAPES else f"Agreement with {truth}"
        self.summaries[title] = means.round(3).reset_index()

    def align(self) -> None:
        """Align all takes in time, by our curves and by the baseline's."""
        frames = self.settings.transition_frames
        ours = align(self.found, transition_frames=frames)
        theirs = align(self.found, transition_frames=frames, by=self.baseline)
        by_method = {_OURS: ours, _BASELINE: theirs}
        errors = [(method, round(aligned.mse, 3)) for method, aligned in by_method.items()]
        self.tables["alignment"] = alignment_table(self.takes, ours, theirs)
        self.summaries["Alignment error (Eq. 7)"] = pd.DataFrame(errors, columns=["method", "mse"])
        self.plots["alignment"] = alignment_plot(by_method)
        self.aligned_file = self._stored(ours)

    def cluster(self) -> None:
        """Find the subclusters within each emotion."""
        by_emotion = {}
        rows = []
        for emotion in sorted({take.emotion for take in self.takes}):
            places = [place for place, take in enumerate(self.takes) if take.emotion == emotion]
            by_emotion[emotion] = subclusters([self.found[place] for place in places], count=self.settings.clusters)
            for number, cluster in enumerate(by_emotion[emotion], 1):
                rows += [(self.takes[places[member]].video, emotion, number) for member in cluster.members]
        self.tables["clusters"] = pd.DataFrame(rows, columns=["video", "emotion", "cluster"])
        self.plots["clusters"] = clusters_plot(by_emotion)

    def follow_units(self, device: torch.device) -> None:
        """Find the response of each labelled action unit, on `device`."""
        cases, courses = self._changing_units()
        if not cases:
            return
        sequences = [take.landmarks.points for take, _ in cases]
        responses = unit_responses(sequences, courses, settings=self.settings, device=device)
        by_unit = defaultdict[str, list[UnitResponse]](list)
        for (take, unit), response in zip(cases, responses, strict=True):
            self.units.setdefault(take.video, {})[unit] = response.found
            by_unit[unit].append(response)
        self.tables |= unit_tables(cases, responses)

        means = self.tables["unit_errors"][list(UNIT_METHODS)].mean().round(3)
        summary = {"method": UNIT_METHODS, "this run": means.to_numpy(), "published on MMI": PUBLISHED_MMI}
        self.summaries[f"Squared error of {len(cases)} action-unit response(s)"] = pd.DataFrame(summary)
        self.plots["units"] = units_plot({unit: by_unit[unit] for unit in sorted(by_unit, key=_by_number)})

    def _truth(self, place: int, truth: str) -> Tensor | None:
        """At the rows that were usable."""
        take, found = self.takes[place], self.found[place]
        if truth == "triangle":
            return triangle(found)
        if truth == "trapezoid":
            return trapezoid(found, self.settings.trapezoid_ramp_s * take.rate_hz)
        if take.truth is None:
            return None
        return torch.from_numpy(take.truth).to(found.response)[found.rows]

    def _stored(self, aligned: Aligned) -> bytes:
        tensors = {
            "points": aligned.points,
            "responses": aligned.responses,
            "template": aligned.template,
            "frames": torch.from_numpy(aligned_frames(self.takes, aligned)),
        }
        metadata = {"format": str(_ALIGNED_FORMAT), "videos": json.dumps([take.video for take in self.takes])}
        return safetensors.torch.save({name: values.cpu().contiguous() for name, values in tensors.items()}, metadata)

    def _changing_units(self) -> tuple[list[tuple[Take, str]], list[np.ndarray]]:
        """Each pair of a take and a unit that has something to follow, and the unit's `(T,)` course."""
        cases, courses = [], []
        for take, found in zip(self.takes, self.found, strict=True):
            for unit, activations in take.units.items():
                course = phase_curve(take.landmarks.frames, activations)
                if np.ptp(course[found.rows.tolist()]) > 0:
                    cases.append((take, unit))
                    courses.append(course)
                else:
                    cause = "does not change in the frames that show a face"
                    self.log.note(f"{take.video}: {unit} {cause}, and is left out")
        return cases, courses


def _by_number(unit: str) -> tuple[int, str]:
    """Sorts AU2 before AU12, whatever side follows the number."""
    return len(unit.rstrip("LRTB")), unit
