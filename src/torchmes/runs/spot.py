"""`torchmes spot`, without the printing."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from torchmes.config import as_dict
from torchmes.corpus.inputs import Corpus
from torchmes.events import Events
from torchmes.extraction.runner import Resources
from torchmes.features.named import Features, curves_table, features_of
from torchmes.io.files import file_name
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.motion.batch import Batch, map_batches
from torchmes.motion.record import Motion
from torchmes.registry import make_spotter, regions_note
from torchmes.report.clips import ClipCache
from torchmes.report.intensity_events import event_figures
from torchmes.report.page import Report, Section, pictured
from torchmes.report.plots import Plots
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import EVENTS_FILE, Results
from torchmes.settings import Settings
from torchmes.spotting.stages import Stages


def spot_corpus(
    corpus: Corpus,
    out: Path,
    settings: Settings,
    resources: Resources,
    *,
    report: bool = True,
    exports: Collection[str] = (),
    intensity: bool = False,
) -> Results:
    """Spot, score if there are labels, and write the results. If no video can be analysed, nothing is written.

    Args:
        corpus: The videos.
        out: The folder.
        settings: They name the spotter too.
        resources: Where the work is done.
        report: Whether to write `report.html`.
        exports: Any of `elan`, `megc` and `curves`.
        intensity: Whether the report shows each event's intensity.
    """
    spotter, results, recordings = make_spotter(settings), Results.of(corpus), corpus.by_name
    results.log.note(*regions_note(settings))
    folder = OutputFolder(out, "spot", log=results.log, inputs=corpus.files)
    page = Report(folder.staging, videos=len(recordings)) if report else None
    clips = ClipCache(folder)
    anchors = {video: f"v{place}" for place, video in enumerate(recordings)}

    def describe(own: dict[str, Events], motion: Motion, named: Features, least_pd: dict[str, float]) -> None:
        if "curves" in exports:
            write_table(folder / f"curves/{file_name(motion.video, '.csv')}", curves_table(named))
        if page:
            labels = corpus.labels.within({motion.video: motion.frame_count}).table if corpus.labels else None
            plots = Plots(motion, recordings[motion.video], settings=settings, named=named, clips=clips)
            section = _section(plots, own[motion.video], labels, anchors[motion.video], intensity)
            page.add(replace(section, least_pd=least_pd))

    def spot(batch: Batch) -> Events:
        stages = Stages(batch, recordings)
        events = stages.events(spotter.spot(stages))
        if page or "curves" in exports:
            own = events.by_video(motion.video for motion in batch.motions)
            has_limits = settings.spotter_name == "default"  # no other spotter's are in pupil distances
            least_pd = stages.default.least_pd(settings.default) if has_limits else [{}] * len(batch.motions)
            list(describers.map(partial(describe, own), batch.motions, features_of(stages, settings), least_pd))
        return events

    with folder, ThreadPoolExecutor(resources.cores) as describers:
        folder.check_free(EVENTS_FILE)
        motions = extract_noted(corpus, settings.extraction, resources, results)
        results.events = Events.joined(map_batches(spot, motions, resources.devices[0])).with_subjects(corpus.subjects)
        if results.inputs:
            if corpus.labels:
                results.score(corpus.labels, corpus.subjects)
            method = f"Found by the {settings.spotter_name} spotter"
            results.write(folder, as_dict(settings), method=method, report=page, exports=exports)
    return results


def _section(plots: Plots, events: Events, labels: pd.DataFrame | None, anchor: str, intensity: bool) -> Section:
    motion, listed = plots.motion, list(events)
    labels = None if labels is None else labels[labels.video == motion.video]
    shown = {place: listed[place] for place in pictured(events)}
    regions, *clips = plots.pictures(list(shown.values()))
    more = event_figures(motion, events) if intensity else {}
    figures = {
        place: (clip, plots.m_pattern(event), plots.displacement(event), *more.get(place, ()))
        for (place, event), clip in zip(shown.items(), clips, strict=True)
    }
    facts = f"{motion.frame_count} frames at {motion.fps:.4g} frames/s, analysed at {motion.rate_hz:.4g}."
    timeline = plots.timeline(events, labels, anchor=anchor)
    return Section(motion.video, anchor, facts, events, timeline, [regions], figures, labels)
