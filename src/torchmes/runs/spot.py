"""`torchmes spot`, without the printing."""

from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from torchmes.corpus.inputs import Corpus
from torchmes.corpus.recording import Recording
from torchmes.corpus.runner import Failure, Resources, extract_all
from torchmes.events import Events
from torchmes.features.named import Features, curves_table, features_of
from torchmes.io.files import check_writable, file_name
from torchmes.io.tables import write_table
from torchmes.motion.batch import batches
from torchmes.motion.record import Motion
from torchmes.report.clips import ClipCache
from torchmes.report.page import PAGES_FOLDER, Report, Section, pictured
from torchmes.report.plots import Plots
from torchmes.runs.results import Results
from torchmes.settings import Settings, as_dict
from torchmes.spotting.run import Spotter
from torchmes.threads import torch_threads


def good_motions(outcomes: Iterable[Motion | Failure], failures: dict[str, str]) -> Iterator[Motion]:
    """Pass motions on, and put the rest into `failures`."""
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            failures[outcome.video] = str(outcome.error)
        else:
            yield outcome


def faces_note(motion: Motion) -> list[str]:
    if (most := int(motion.faces.max())) < 2:
        return []
    which = f"face {motion.settings.face} from the left" if motion.settings.face else "the largest"
    x, y = motion.box[motion.track >= 0][0, :2].tolist()
    followed = f"followed {which}, first seen at x={x:.0f}, y={y:.0f}"
    return [f"{motion.video} shows {most} faces; {followed}. --face N picks another"]


def spot_corpus(
    corpus: Corpus,
    out: Path,
    settings: Settings,
    resources: Resources,
    *,
    report: bool = True,
    exports: Collection[str] = (),
) -> Results:
    """Spot, score if there are labels, and write `out`. If no video can be analysed, nothing is written."""
    check_writable(out)
    results, parts = Results(notes=list(corpus.notes)), []
    recordings = {recording.name: recording for recording in corpus.recordings}
    page = Report(out, videos=len(recordings)) if report else None
    clips, anchors = (
        ClipCache(out / PAGES_FOLDER / "clips"),
        {video: f"v{place}" for place, video in enumerate(recordings)},
    )

    def describe(own: dict[str, Events], motion: Motion, named: Features) -> None:
        if "curves" in exports:
            write_table(out / "curves" / file_name(motion.video, ".csv"), curves_table(named))
        if page:
            labels = corpus.labels.within({motion.video: motion.frame_count}).table if corpus.labels else None
            plots = Plots(motion, recordings[motion.video], settings=settings, named=named, clips=clips)
            page.add(_section(plots, own[motion.video], labels, anchors[motion.video]))

    motions = good_motions(extract_all(corpus.recordings, settings.extraction, resources), results.failures)
    for batch in batches(motions, resources.devices[0]):
        spotter = Spotter(batch)
        parts.append(spotter.events(settings))
        for motion in batch.motions:
            note_input(results, recordings[motion.video], motion)
        if page or "curves" in exports:
            own, named = parts[-1].by_video(motion.video for motion in batch.motions), features_of(spotter, settings)
            with torch_threads(1), ThreadPoolExecutor(resources.cores) as pool:
                list(pool.map(partial(describe, own), batch.motions, named))
    if results.inputs:
        results.events = Events.joined(parts)
        if corpus.labels:
            results.score(corpus.labels, corpus.subjects)
        method = f"Found by the {settings.spotter} spotter"
        results.write(out, "spot", as_dict(settings), method=method, report=page, exports=exports)
        clips.prune()
    return results


def note_input(results: Results, recording: Recording, motion: Motion) -> None:
    if motion.video not in results.inputs:
        results.notes += faces_note(motion)
    results.inputs[motion.video] = {
        "path": recording.path.absolute(),
        "fps": motion.fps,
        "frames": motion.frame_count,
        "given_fps": recording.fps,
        "landmarks": recording.landmarks and recording.landmarks.absolute(),
        "motion": motion.file,
    }


def _section(plots: Plots, events: Events, labels: pd.DataFrame | None, anchor: str) -> Section:
    motion, listed = plots.motion, list(events)
    labels = None if labels is None else labels[labels.video == motion.video]
    shown = {place: listed[place] for place in pictured(events)}
    regions, *clips = plots.pictures(list(shown.values()))
    figures = {
        place: (clip, plots.m_pattern(event), plots.displacement(event))
        for (place, event), clip in zip(shown.items(), clips, strict=True)
    }
    facts = f"{motion.frame_count} frames at {motion.fps:.4g} frames/s, analysed at {motion.rate_hz:.4g}."
    timeline = plots.timeline(events, labels, anchor=anchor)
    return Section(motion.video, anchor, facts, events, timeline, [regions], figures, labels)
