"""A corpus as models take it. `train` and `compare` share this."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from torchmes.corpus.inputs import Corpus
from torchmes.corpus.labels import Labels
from torchmes.extraction.runner import Resources
from torchmes.io.files import write_text
from torchmes.learning.model import Example, Model
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.run_log import RunLog
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import Results
from torchmes.settings import check_one_face
from torchmes.spotting.video import Video, clock, in_threads


@dataclass(frozen=True, eq=False)
class Extracted:
    """A corpus with its motion."""

    corpus: Corpus
    motions: dict[str, Motion]
    log: RunLog
    spent_s: dict[str, float]
    """What each video's extraction took, by `clock`. NaN where another command did it."""
    labels: Labels | None
    """Fitted to the videos' lengths."""

    def subject(self, video: str) -> str:
        """That of `video`, or its name where none is known. Callers that split by subject check first."""
        return self.corpus.subjects.get(video, video)

    def example(self, video: str, inputs: Tensor) -> Example:
        """The `video` with its own labels and a model's `inputs`."""
        assert self.labels is not None
        labels, unreviewed = (
            table[table.video == video].reset_index(drop=True) for table in (self.labels.table, self.labels.unreviewed)
        )
        return Example(self.motions[video], inputs, labels, unreviewed)

    def inputs(self, model: Model, resources: Resources) -> dict[str, tuple[Tensor, float]]:
        """Each video's inputs for a model, and what it took to get from pixels to them."""
        recordings, device = self.corpus.by_name, resources.devices[0]

        def of(name: str) -> tuple[Tensor, float]:
            video, started = Video(self.motions[name], recordings[name], device), clock(device)
            values = model.inputs(video)
            if model.reads_pixels:
                return values, sum(video.spent_s.values())
            return values, self.spent_s[name] + clock(device) - started

        return dict(zip(self.motions, in_threads(of, self.motions, resources.cores), strict=True))

    def examples(self, videos: Sequence[str], inputs: dict[str, tuple[Tensor, float]]) -> list[Example]:
        """Of these `videos`, with the `inputs` that the method of that name gave."""
        return [self.example(video, inputs[video][0]) for video in videos]


def extracted(corpus: Corpus, extraction: Extraction, resources: Resources) -> Extracted:
    """The motion of `corpus` under `extraction`, kept in the store of `resources`, with what it took."""
    assert resources.store
    check_one_face(extraction, "training or comparing")
    results, before = Results.of(corpus), set(resources.store.absolute().glob("*.safetensors"))
    started = clock(resources.devices[0], whole_process=True)
    found = {one.video: one for one in extract_noted(corpus, extraction, resources, results)}
    spent_s = clock(resources.devices[0], whole_process=True) - started
    # Videos are extracted side by side, so the time is shared out by frames, and kept for later runs.
    fresh = [motion for motion in found.values() if motion.file not in before]
    for motion in fresh:
        write_text(_time_file(motion), str(spent_s * motion.frame_count / sum(one.frame_count for one in fresh)))
    motions = {video: found[video] for video in corpus.videos if video in found}
    times = dict.fromkeys(motions, float("nan"))
    for video, motion in motions.items():
        with suppress(OSError, ValueError):
            times[video] = json.loads(_time_file(motion).read_bytes())
    labels = results.use_labels(corpus.labels) if corpus.labels else None
    return Extracted(corpus, motions, results.log, times, labels)


def _time_file(motion: Motion) -> Path:
    assert motion.file
    return motion.file.with_suffix(".seconds")
