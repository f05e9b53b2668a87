"""`torchmes intensity`, without the printing."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from torch import Tensor

from torchmes.config import as_dict
from torchmes.devices import devices
from torchmes.errors import InputError, SettingsError
from torchmes.intensity import Intensity, IntensitySettings, align, estimate, global_pca, subclusters, unit_responses
from torchmes.intensity.action_units import PUBLISHED_MMI, UNIT_METHODS, UnitResponse, phase_curve
from torchmes.intensity.inputs import BU4DFE_FPS, Input, find_sequences
from torchmes.intensity.scoring import METRICS, PUBLISHED_BU4DFE, agreement, trapezoid, triangle
from torchmes.intensity.study import (
    Take,
    aligned_frames,
    alignment_table,
    rounded,
    sequence_tables,
    unit_tables,
    usual_end_face,
)
from torchmes.io.files import file_name, write_bytes
from torchmes.io.finder import distinct_names
from torchmes.io.intervals import named_like
from torchmes.io.landmark_labels import PHASES, read_curves, read_emotions, read_mmi_markers, read_units
from torchmes.io.landmarks import Landmarks, read_landmarks
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.limits import checked_fps
from torchmes.report.intensity import alignment_plot, clusters_plot, sequence_plot, units_plot
from torchmes.report.svg import Figure
from torchmes.run_log import RunLog

TRUTH_SHAPES = ("triangle", "trapezoid")
MAX_RUN_COORDINATES = 250_000_000
_ALIGNED_FORMAT = 1  # of aligned.safetensors; raise it when that file's layout changes
_LEAST_FRAMES = 3
_FAINT_RADII = 0.03


@dataclass(frozen=True)
class Request:
    """The command's options. BU-4DFE's root turns on the triangle, alignment and clusters by itself."""

    fps: float | None = None
    face: int | None = None
    flat: bool = False
    approximation: Path | None = None
    neutral: Path | None = None
    truth: str | None = None
    align: bool = False
    cluster: bool = False
    emotions: Path | None = None
    action_units: Path | None = None
    plots: bool = True
    weights: Path | None = None


@dataclass(eq=False)
class IntensityRun:
    takes: list[Take] = field(default_factory=list)
    found: list[Intensity] = field(default_factory=list)
    log: RunLog = field(default_factory=RunLog)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By file stem."""
    summaries: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By title."""
    files: list[str] = field(default_factory=list)

    def save(self, out: Path, name: str, content: Figure | bytes) -> None:
        write_bytes(out / name, content if isinstance(content, bytes) else content.encode(errors="backslashreplace"))


def run_intensity(
    paths: Sequence[Path],
    out: Path,
    settings: IntensitySettings,
    request: Request,
    *,
    device: str = "auto",
    progress: Callable[[str, float], None] = lambda video, share: None,
) -> IntensityRun:
    """Estimate, run the uses that were asked for, and write `out`. If nothing can be analysed, nothing is written."""
    target = devices(device)[0]
    checked_fps(request.fps)
    truth_file = Path(request.truth) if request.truth and request.truth not in TRUTH_SHAPES else None
    label_files = (request.approximation, truth_file, request.emotions, request.action_units)
    others = [path for path in (*label_files, request.neutral) if path]
    inputs, failures = find_sequences(paths, ignored=others)
    run = IntensityRun(log=RunLog(failures=failures))
    with OutputFolder(out, "intensity", log=run.log, inputs=[*others, *(one.path for one in inputs)]) as folder:
        if folder.earlier_command not in (None, folder.command):
            raise SettingsError(
                f"{out}: holds the results of `torchmes {folder.earlier_command}`; choose another --out"
            )
        _run(run, inputs, label_files, folder, settings, request, target, progress)
    return run


def _run(
    run: IntensityRun,
    inputs: list[Input],
    label_files: Sequence[Path | None],
    folder: OutputFolder,
    settings: IntensitySettings,
    request: Request,
    target: torch.device,
    progress: Callable[[str, float], None],
) -> None:
    out = folder.staging
    readers = (read_curves, read_curves, read_emotions, read_units)
    labels = [read(path) if path else None for read, path in zip(readers, label_files, strict=True)]
    neutral = _neutral_face(request.neutral, request) if request.neutral else None
    is_bu4dfe = bool(inputs) and all(one.subject for one in inputs)
    _load(run, inputs, request, progress)
    courses, truths, emotions, units = (_by_video(run, *pair) for pair in zip(labels, label_files, strict=True))
    for take in run.takes:
        take.approximation = take.sampled(courses[take.video]) if take.video in courses else None
        take.emotion = emotions[take.video].emotion.iloc[0] if take.video in emotions else take.emotion
        for unit, rows in units[take.video].groupby("unit") if take.video in units else ():
            take.units[str(unit)] = list(rows[list(PHASES)].itertuples(index=False))
        if neutral is not None:
            if neutral.shape != take.landmarks.points.shape[1:]:
                raise InputError(f"{request.neutral}: does not have the same points as {take.landmarks.path}")
            take.neutral = neutral
    _estimate(run, settings, target)
    if not run.takes:
        return
    run.log.done = {take.video for take in run.takes}

    run.tables = sequence_tables(run.takes, run.found)
    baseline, unit_curves = global_pca(run.found), _action_units(run, out, settings, target, request.plots)
    if request.truth or is_bu4dfe:
        _score(run, baseline, request.truth or "triangle", truths, settings, published=is_bu4dfe)
    if request.align or is_bu4dfe:
        with run.log.attempt():
            _align(run, out, settings, request.plots, baseline=baseline)
    if request.cluster or request.emotions or is_bu4dfe:
        with run.log.attempt():
            _cluster(run, out, settings, request.plots)
    for take, one, pca in zip(run.takes, run.found, baseline, strict=True) if request.plots else ():
        time_s = take.landmarks.time_s
        title = take.video + f" (times assume {take.rate_hz:.3g} rows/s)" * (time_s is None)
        times = np.arange(one.length) / take.rate_hz if time_s is None else pd.Series(time_s).interpolate().bfill()
        plot = sequence_plot(one, np.asarray(times), title=title, baseline=pca, units=unit_curves[take.video])
        run.save(out, f"plots/{file_name(take.video, '.svg')}", plot)
    for stem, table in run.tables.items():
        write_table(out / f"{stem}.csv", table)
    facts = {
        take.video: {"path": take.landmarks.path.absolute(), "fps": take.landmarks.fps, "rows": one.length}
        for take, one in zip(run.takes, run.found, strict=True)
    }
    record: dict[str, Any] = {"settings": as_dict(settings), "options": vars(request), "inputs": facts}
    run.files = sorted(path.relative_to(out).as_posix() for path in out.rglob("*.*"))
    folder.commit(record | {"files": run.files}, outdates=["*"])


def _points(found: Landmarks, request: Request) -> np.ndarray:
    return np.ascontiguousarray(found.points[..., : 2 if request.flat else 3], np.float32)


def _neutral_face(path: Path, request: Request) -> np.ndarray:
    faces = _points(read_landmarks(path, depth=not request.flat), request)
    if not (whole := np.isfinite(faces).all((1, 2))).any():
        raise InputError(f"{path}: no frame has all the points of a neutral face")
    return faces[whole.argmax()]


def _load(run: IntensityRun, inputs: list[Input], request: Request, progress: Callable[[str, float], None]) -> None:
    fixed = [f"{one.subject.name}/{one.path.name}" if one.subject else "" for one in inputs]
    names = distinct_names([one.path for one in inputs], fixed)
    by_subject, partial_units, size = defaultdict(list), 0, 0
    for name, one in zip(names, inputs, strict=True):
        try:
            units, partly = read_mmi_markers(one.markers) if one.markers else ({}, [])
            if one.is_video:
                from torchmes.intensity.video import video_landmarks

                moved = partial(lambda name, share: progress(name, share / len(inputs)), name)
                found = video_landmarks(
                    one.path, fps=request.fps, face=request.face, weights=request.weights, progress=moved
                )
            else:
                found = read_landmarks(one.path, depth=not request.flat)
                found = found.timed(request.fps or (BU4DFE_FPS if one.subject else None))
        except InputError as error:
            run.log.failures[name] = str(error)
            continue
        finally:
            progress(name, 1 / len(inputs))
        found = replace(found, points=_points(found, request))
        if (size := size + found.points.size) > MAX_RUN_COORDINATES:
            raise InputError(f"{one.path}: takes the run past {MAX_RUN_COORDINATES:,} coordinates; give fewer inputs")
        run.takes.append(Take(name, found, one.path.name.lower() if one.subject else "all", units))
        by_subject[one.subject].append(run.takes[-1])
        partial_units += len(partly)
    for takes in (takes for subject, takes in by_subject.items() if subject):
        neutral = usual_end_face([take.landmarks.points for take in takes])
        for take in takes:
            take.neutral = neutral if neutral is not None and neutral.shape == take.landmarks.points.shape[1:] else None
    if partial_units:
        run.log.note(f"{partial_units} action unit(s) lack some of their markers, and are left out")


def _by_video(run: IntensityRun, labels: pd.DataFrame | None, path: Path | None) -> dict[str, pd.DataFrame]:
    if labels is None or not run.takes:
        return {}
    videos = [take.video for take in run.takes]
    groups = {str(video): rows for video, rows in named_like(labels, videos, origin=path).groupby("video")}
    if len(lacking := [video for video in videos if video not in groups]) == len(videos):
        raise InputError(f"{path}: names none of the inputs, such as {videos[0]!r}")
    if lacking:
        run.log.note(f"{path}: has no rows for {len(lacking)} of the inputs, such as {lacking[0]!r}")
    return groups


def _estimate(run: IntensityRun, settings: IntensitySettings, device: torch.device) -> None:
    takes, run.takes = run.takes, []
    found = estimate(
        [take.landmarks.points for take in takes],
        rate_hz=[take.rate_hz for take in takes],
        approximations=[take.approximation for take in takes],
        neutrals=[take.neutral for take in takes],
        settings=settings,
        device=device,
    )
    for take, one in zip(takes, found, strict=True):
        if len(one.rows) < _LEAST_FRAMES:
            cause = f"has {len(one.rows)} frame(s) with a face, and intensity needs {_LEAST_FRAMES}"
            run.log.failures[take.video] = f"{take.landmarks.path}: is too short, as it {cause}"
        else:
            run.takes.append(take)
            run.found.append(one)
    doubts: dict[str, Callable[[Take, Intensity], bool]] = {
        "no frame rate, so time_s is blank; give it with --fps": lambda take, one: take.landmarks.fps is None,
        "hardly any movement, so the curve may be noise": lambda take, one: one.size < _FAINT_RADII,
        "one transition, taken as a rise; if it starts in the expression, use --neutral or --set shape=fall": (
            lambda take, one: (
                one.shape == "rise" and settings.shape == "auto" and take.neutral is None and take.approximation is None
            )
        ),
    }
    for doubt, applies in doubts.items():
        if videos := [take.video for take, one in zip(run.takes, run.found, strict=True) if applies(take, one)]:
            run.log.note(f"{videos[0]}{f' and {len(videos) - 1} more' * (len(videos) > 1)}: {doubt}")


def _score(
    run: IntensityRun,
    baseline: list[Tensor],
    truth: str,
    given: dict[str, pd.DataFrame],
    settings: IntensitySettings,
    *,
    published: bool,
) -> None:
    truths = {}
    for place, (take, one) in enumerate(zip(run.takes, run.found, strict=True)):
        if truth in TRUTH_SHAPES:
            ramp = settings.trapezoid_ramp_s * take.rate_hz
            truths[place] = triangle(one) if truth == "triangle" else trapezoid(one, ramp)
        elif take.video in given:
            truths[place] = torch.from_numpy(take.sampled(given[take.video], outside=np.nan)).to(one.response)[one.rows]
    if not truths:
        return
    videos, parts = [run.takes[place].video for place in truths], []
    for method, curves in (("torchmes", [one.response for one in run.found]), ("global PCA", baseline)):
        scores = rounded(agreement([curves[place] for place in truths], list(truths.values())))
        parts.append(pd.DataFrame({"video": videos, "method": method} | dict(zip(METRICS, scores.T, strict=True))))
    run.tables["scores"] = pd.concat(parts)
    means = run.tables["scores"].groupby("method", sort=False)[list(METRICS)].mean()
    for method, row in PUBLISHED_BU4DFE.items() if published and truth == "triangle" else ():
        means.loc[f"published: {method}"] = list(row)
    run.summaries[f"Agreement with {'the ' * (truth in TRUTH_SHAPES)}{truth}"] = means.round(3).reset_index()


def _align(run: IntensityRun, out: Path, settings: IntensitySettings, plots: bool, *, baseline: list[Tensor]) -> None:
    ours, theirs = (align(run.found, transition_frames=settings.transition_frames, by=by) for by in (None, baseline))
    run.tables["alignment"] = alignment_table(run.takes, ours, theirs)
    both = {"torchmes": ours, "global PCA": theirs}
    errors = [(name, round(one.mse, 3)) for name, one in both.items()]
    run.summaries["Alignment error (Eq. 7)"] = pd.DataFrame(errors, columns=["method", "mse"])
    tensors = {"points": ours.points, "responses": ours.responses, "template": ours.template}
    tensors["frames"] = torch.from_numpy(aligned_frames(run.takes, ours))
    metadata = {"format": str(_ALIGNED_FORMAT), "videos": json.dumps([take.video for take in run.takes])}
    stored = {name: values.cpu().contiguous() for name, values in tensors.items()}
    run.save(out, "aligned.safetensors", safetensors.torch.save(stored, metadata))
    if plots:
        run.save(out, "alignment.svg", alignment_plot(both))


def _cluster(run: IntensityRun, out: Path, settings: IntensitySettings, plots: bool) -> None:
    by_emotion, rows = {}, []
    for emotion in sorted({take.emotion for take in run.takes}):
        places = [place for place, take in enumerate(run.takes) if take.emotion == emotion]
        by_emotion[emotion] = subclusters([run.found[place] for place in places], count=settings.clusters)
        for number, cluster in enumerate(by_emotion[emotion], 1):
            rows += [(run.takes[places[member]].video, emotion, number) for member in cluster.members]
    run.tables["clusters"] = pd.DataFrame(rows, columns=["video", "emotion", "cluster"])
    if plots:
        run.save(out, "clusters.svg", clusters_plot(by_emotion))


def _action_units(
    run: IntensityRun, out: Path, settings: IntensitySettings, device: torch.device, plots: bool
) -> dict[str, dict[str, Intensity]]:
    """By video and unit."""
    cases, courses, by_video = [], [], defaultdict[str, dict[str, Intensity]](dict)
    for take, one in zip(run.takes, run.found, strict=True):
        for unit, activations in take.units.items():
            if np.ptp((course := phase_curve(take.landmarks.frames, activations))[one.rows.tolist()]) > 0:
                cases.append((take, unit))
                courses.append(course)
            else:
                run.log.note(f"{take.video}: {unit} does not change in the frames that show a face, and is left out")
    if not cases:
        return by_video
    responses = unit_responses([take.landmarks.points for take, _ in cases], courses, settings=settings, device=device)
    by_unit = defaultdict[str, list[UnitResponse]](list)
    for (take, unit), response in zip(cases, responses, strict=True):
        by_video[take.video][unit] = response.found
        by_unit[unit].append(response)
    run.tables |= unit_tables(cases, responses)
    means = run.tables["unit_errors"][list(UNIT_METHODS)].mean().round(3)
    summary = {"method": UNIT_METHODS, "this run": means.to_numpy(), "published on MMI": PUBLISHED_MMI}
    run.summaries[f"Squared error of {len(cases)} action-unit response(s)"] = pd.DataFrame(summary)
    if plots:
        in_order = sorted(by_unit, key=lambda unit: (len(unit.rstrip("LRTB")), unit))
        run.save(out, "units.svg", units_plot({unit: by_unit[unit] for unit in in_order}))
    return by_video
