"""`torchmes spot`, without the printing."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from torchmes.corpus.inputs import Corpus
from torchmes.corpus.runner import Resources
from torchmes.errors import SettingsError
from torchmes.events import Events
from torchmes.features.named import Features, curves_table, features_of
from torchmes.io.files import check_writable, file_name
from torchmes.io.run_record import OWN_PICTURES
from torchmes.io.tables import write_table
from torchmes.motion.batch import Batch, map_batches
from torchmes.motion.record import Motion
from torchmes.report.clips import ClipCache
from torchmes.report.intensity_events import event_figures
from torchmes.report.page import Report, Section, pictured
from torchmes.report.plots import Plots
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import Results
from torchmes.settings import Settings, as_dict, load_settings
from torchmes.spotting.run import Learned, Spotter


def load_spotting(
    preset: str | None, config: Path | None, changes: Mapping[str, Any], checkpoint: Path | None, **short: Any
) -> tuple[Settings, Learned | None]:
    """`load_settings`, and the checkpoint's model. A checkpoint brings its extraction settings, and refuses others."""
    if checkpoint is None:
        return load_settings(preset, config, changes, **short), None
    from torchmes.learning.checkpoint import load_checkpoint

    if short.get("sensitivity") is not None:
        raise SettingsError("sensitivity belongs to the default spotter; a checkpoint has its own thresholds")
    learned = load_checkpoint(checkpoint)
    settings = load_settings(preset, config, changes, base=Settings(learned.extraction), **short)
    learned.check(settings)
    return settings, learned


def spot_corpus(
    corpus: Corpus,
    out: Path,
    settings: Settings,
    resources: Resources,
    *,
    report: bool = True,
    exports: Collection[str] = (),
    learned: Learned | None = None,
    intensity: bool = False,
) -> Results:
    """Spot, score if there are labels, and write `out`. If no video can be analysed, nothing is written."""
    check_writable(out)
    results = Results(notes=list(corpus.notes))
    recordings = {recording.name: recording for recording in corpus.recordings}
    page = Report(out, videos=len(recordings)) if report else None
    clips = ClipCache(out.joinpath(*OWN_PICTURES))
    anchors = {video: f"v{place}" for place, video in enumerate(recordings)}

    def describe(own: dict[str, Events], motion: Motion, named: Features, least_pd: dict[str, float]) -> None:
        if "curves" in exports:
            write_table(out / "curves" / file_name(motion.video, ".csv"), curves_table(named))
        if page:
            labels = corpus.labels.within({motion.video: motion.frame_count}).table if corpus.labels else None
            plots = Plots(motion, recordings[motion.video], settings=settings, named=named, clips=clips)
            section = _section(plots, own[motion.video], labels, anchors[motion.video], intensity)
            page.add(replace(section, least_pd=least_pd))

    def spot(batch: Batch) -> Events:
        spotter = Spotter(batch)
        events = spotter.events(settings, learned)
        if page or "curves" in exports:
            own = events.by_video(motion.video for motion in batch.motions)
            # Only the default spotter has a limit in pupil distances.
            by_default = learned is None and settings.spotter == "default"
            least_pd = spotter.default.least_pd(settings.default) if by_default else [{}] * len(batch.motions)
            list(describers.map(partial(describe, own), batch.motions, features_of(spotter, settings), least_pd))
        return events

    motions = extract_noted(corpus, settings.extraction, resources, results)
    with ThreadPoolExecutor(resources.cores) as describers:
        results.events = Events.joined(map_batches(spot, motions, resources.devices[0]))
    results.events = results.events.with_subjects(corpus.subjects)
    if results.inputs:
        if corpus.labels:
            results.score(corpus.labels, corpus.subjects)
        method = f"Found by the {'learned' if learned else settings.spotter} spotter"
        results.write(out, "spot", as_dict(settings), method=method, report=page, exports=exports)
        clips.prune()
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
