"""`torchmes extract`, without the printing."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from torchmes.corpus.inputs import Corpus
from torchmes.corpus.runner import Resources
from torchmes.errors import SettingsError
from torchmes.features.dense import write_dense
from torchmes.features.layouts import LAYOUTS
from torchmes.features.named import features_of
from torchmes.features.windows import within
from torchmes.intensity.events import motion_intensity
from torchmes.io.files import check_writable, file_name
from torchmes.io.run_record import write_run_record
from torchmes.motion.batch import batches
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import Results
from torchmes.settings import Settings, as_dict
from torchmes.spotting.run import Spotter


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
    """Write each format into a folder of its name. The results hold no events."""
    check_writable(out)
    if unknown := set(held_out) - {corpus.subjects.get(video, video) for video in corpus.videos}:
        raise SettingsError(f"--test-subject {min(unknown)}: the corpus has no such subject")
    results, recordings = Results(notes=list(corpus.notes)), {one.name: one for one in corpus.recordings}
    layouts = [LAYOUTS[name](out / name, corpus.subjects, set(held_out)) for name in formats]
    labels = corpus.labels.table if corpus.labels else pd.DataFrame(columns=["video", "kind", "onset", "offset"])
    motions = extract_noted(corpus, settings.extraction, resources, results)
    for batch in batches(motions, resources.devices[0]):
        for motion, named in zip(batch.motions, features_of(Spotter(batch), settings), strict=True):
            named |= {"intensity": motion_intensity(motion)} if intensity else {}
            for layout in layouts:
                layout.add(motion, named, within(motion.frame, labels[labels.video == motion.video]))
            if crops or dense_flow:
                name = file_name(motion.video, ".npy")
                write_dense(
                    recordings[motion.video],
                    motion,
                    crops=out / "crops" / name if crops else None,
                    flow=out / "flow" / name if dense_flow else None,
                    device=resources.devices[0],
                    weights=resources.weights,
                )
    if results.inputs:
        for layout in layouts:
            layout.finish()
        if corpus.labels:
            results.use_labels(corpus.labels)
        write_run_record(
            out,
            "extract",
            settings=as_dict(settings),
            inputs=results.inputs,
            failures=results.failures,
            notes=results.notes,
        )
    return results
