"""The first half of every run on video."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from torchmes.corpus.inputs import Corpus
from torchmes.extraction.notes import faces_note, people_note
from torchmes.extraction.runner import Failure, Resources, extract_all
from torchmes.io.frame_times import FrameTimes
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.runs.results import Results


def extract_noted(corpus: Corpus, settings: Extraction, resources: Resources, results: Results) -> list[Motion]:
    """The motion of each good video, by name. When all faces are followed, a video has one for each, by number.

    Args:
        corpus: The videos.
        settings: How they become motion.
        resources: Where the work is done.
        results: Gets the inputs, the failures and the notes on faces.
    """
    by_video: defaultdict[str, list[Motion]] = defaultdict(list)
    for outcome in sorted(extract_all(corpus.recordings, settings, resources), key=lambda outcome: outcome.video):
        if isinstance(outcome, Failure):
            results.log.failures[outcome.video] = str(outcome.error)
        else:
            by_video[outcome.video].append(outcome)
    recordings = corpus.by_name
    for video, people in by_video.items():
        if video not in results.inputs:  # a sweep extracts a video once for each of its settings
            results.log.note(*faces_note(people[0]), *people_note(people))
        results.add_input(video, _facts(recordings[video], people))
        results.clocks[video] = FrameTimes(people[0].frame, people[0].time_s, people[0].fps)
    return [motion for people in by_video.values() for motion in people]


def _facts(recording: Recording, people: Sequence[Motion]) -> dict[str, Any]:
    """What a run's record keeps of one input."""
    motion = people[0]
    after_last_row_s = (motion.frame_count - int(motion.frame[-1])) / motion.fps
    facts = {
        "path": recording.path.absolute(),
        "fps": motion.fps,
        "frames": motion.frame_count,
        "rate_hz": motion.rate_hz,
        "span_s": [float(motion.time_s[0]), float(motion.time_s[-1]) + after_last_row_s],
        "given_fps": recording.fps,
        "landmarks": recording.landmarks and recording.landmarks.absolute(),
        "motion": motion.file,
    }
    if motion.person:
        facts["motions"] = {one.person: one.file for one in people}
    return facts
