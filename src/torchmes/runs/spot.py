"""`torchmes spot`, without the printing."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from torchmes.config import as_dict
from torchmes.corpus.exclusions import outside_notes
from torchmes.corpus.inputs import Corpus
from torchmes.corpus.subjects import with_face_subjects
from torchmes.events import Events
from torchmes.extraction.runner import Resources
from torchmes.features.named import curves_table, features_of
from torchmes.io.files import file_name
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.motion.batch import Batch, map_batches
from torchmes.registry import make_spotter, regions_note
from torchmes.report.clips import ClipCache
from torchmes.report.kept_crops import KeptCrops
from torchmes.report.page import Report
from torchmes.runs.describe import Describer
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import EVENTS_FILE, Results
from torchmes.settings import Settings
from torchmes.spotting.stages import Stages

_SPOTTERS_WITH_RULES = ("default", "paper")  # each has a part of the settings under its name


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
    spotter = make_spotter(settings)
    recordings = corpus.by_name
    results = Results.of(corpus)
    results.log.note(*regions_note(settings))

    def spot(batch: Batch) -> Events:
        stages = Stages(batch, recordings)
        events = stages.events(spotter.spot(stages))
        if report:
            describer.take(stages)
        if "curves" in exports:
            _write_curves(folder, stages, settings)
        return events

    with (
        OutputFolder(out, "spot", log=results.log, inputs=corpus.files) as folder,
        closing(KeptCrops(folder.staging)) as kept,
    ):
        folder.check_free(EVENTS_FILE)
        describer = Describer(recordings, settings, ClipCache(folder, kept), intensity=intensity)
        # Images in a folder are quicker to read again for a few clips than to decode in colour throughout.
        if report and not all(recording.path.is_dir() for recording in corpus.recordings):
            resources = replace(resources, on_crops=lambda video, slot, rows: kept.add(video, rows))
        motions = extract_noted(corpus, settings.extraction, resources, results)
        if not motions:
            return results
        found = map_batches(spot, motions, resources.devices[0])
        for motion in motions:
            if (motion.person_count or 1) > 1:  # the video's one subject cannot be all of its people
                results.subjects.pop(motion.video, None)
        events = Events.joined(found).with_subjects(results.subjects)
        results.events = with_face_subjects(events, corpus.face_subjects)
        for video in results.inputs.keys() & corpus.face_subjects.keys():
            results.inputs[video]["face_subjects"] = corpus.face_subjects[video]
        results.log.note(*outside_notes(corpus, {video: facts["span_s"] for video, facts in results.inputs.items()}))
        if corpus.labels:
            results.score(corpus.labels, corpus.subjects)
        page = Report(folder.staging, videos=len(recordings)) if report else None
        if page:
            describer.draw(page, results, threads=resources.cores)
        record = as_dict(settings)
        shown = _in_use(record, settings.spotter_name)
        results.write(folder, record, method=_method(settings), report=page, exports=exports, shown_settings=shown)
    return results


def _write_curves(folder: OutputFolder, stages: Stages, settings: Settings) -> None:
    for motion, named in zip(stages.batch.motions, features_of(stages, settings), strict=True):
        suffix = f".face{motion.person}.csv" if motion.person else ".csv"
        write_table(folder / f"curves/{file_name(motion.video, suffix)}", curves_table(named))


def _method(settings: Settings) -> str:
    method = f"Found by the {settings.spotter_name} spotter"
    if settings.spotter_name == "default":
        return f"{method} at sensitivity {settings.default.sensitivity:g}"
    return method


def _in_use(settings: Mapping[str, Any], spotter: str) -> dict[str, Any]:
    """`settings` without the rules of the spotters that did not run."""
    own = {name: value for name, value in settings.items() if name == spotter or name not in _SPOTTERS_WITH_RULES}
    return own | {"spotter": spotter}
