"""`torchmes extract`, without the printing."""

from collections.abc import Collection
from pathlib import Path

from torchmes.config import as_dict
from torchmes.corpus.inputs import Corpus
from torchmes.corpus.labels import Labels
from torchmes.corpus.unreviewed import no_intervals
from torchmes.errors import SettingsError
from torchmes.extraction.runner import Resources
from torchmes.features.dense import write_dense
from torchmes.features.layouts import LAYOUTS
from torchmes.features.named import features_of
from torchmes.features.windows import within
from torchmes.intensity.events import motion_intensity
from torchmes.io.files import file_name
from torchmes.io.finder import plain_text
from torchmes.io.output import OutputFolder
from torchmes.motion.batch import batches
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import Results
from torchmes.settings import Settings
from torchmes.spotting.stages import Stages

_ABPN_WINDOWS = "abpn/*/*/*.npz"
"""Its loaders read every file there, so an earlier run's would be trained on, perhaps under another subject."""


def extract_corpus(
    corpus: Corpus,
    out: Path,
    settings: Settings,
    resources: Resources,
    *,
    formats: Collection[str] = ("numpy",),
    crops: bool = False,
    dense_flow: bool = False,
    intensity: bool = False,
    held_out: Collection[str] = (),
) -> Results:
    """Write features. The results hold no events.

    Args:
        corpus: The videos.
        out: The folder. Each format goes into a subfolder of its name.
        settings: Of extraction, and of the paper's features.
        resources: Where the work is done.
        formats: Names in `LAYOUTS`.
        crops: Whether to write the aligned face crops too.
        dense_flow: Whether to write dense flow too.
        intensity: Whether the intensity curve is among the features.
        held_out: The subjects of ActionFormer's validation subset.
    """
    held_out = set(map(plain_text, held_out))
    if unknown := held_out - {corpus.subjects.get(video, video) for video in corpus.videos}:
        raise SettingsError(f"--test-subject {min(unknown)}: the corpus has no such subject")
    results = Results.of(corpus)
    recordings = corpus.by_name
    with OutputFolder(out, "extract", log=results.log, inputs=corpus.files) as folder:
        layouts = [LAYOUTS[name](folder / name, corpus.subjects, held_out) for name in formats]
        motions = extract_noted(corpus, settings.extraction, resources, results)
        labels = results.use_labels(corpus.labels or Labels(Path(), no_intervals()))
        for batch in batches(motions, resources.devices[0]):
            for motion, named in zip(batch.motions, features_of(Stages(batch), settings), strict=True):
                named |= {"intensity": motion_intensity(motion)} if intensity else {}
                own, unreviewed = (table[table.video == motion.video] for table in (labels.table, labels.unreviewed))
                for layout in layouts:
                    layout.add(motion, named, within(motion.frame, own), unreviewed)
                if crops or dense_flow:
                    name = file_name(motion.video, ".npy")
                    write_dense(
                        recordings[motion.video],
                        motion,
                        crops=folder / f"crops/{name}" if crops else None,
                        flow=folder / f"flow/{name}" if dense_flow else None,
                        device=resources.devices[0],
                        weights=resources.weights,
                    )
        if results.inputs:
            for layout in layouts:
                results.log.note(*layout.finish())
            outdates = [_ABPN_WINDOWS] if "abpn" in formats else []
            folder.commit({"settings": as_dict(settings), "inputs": results.inputs}, outdates=outdates)
            if outdates:
                results.log.note(*_strays_note(folder))
    return results


def _strays_note(folder: OutputFolder) -> list[str]:
    """What is left of the user's, or of version 0.1.0, is not ours to delete."""
    strays = set(folder.path.glob(_ABPN_WINDOWS)) - {folder.path / name for name in folder.written}
    if not strays:
        return []
    found = f"{len(strays)} file(s) among the windows are not of this run, such as {min(strays)}"
    return [f"abpn: {found}. Its loaders read them too, so move them away, or use another --out"]
