"""The first half of every run on video."""

from torchmes.corpus.inputs import Corpus
from torchmes.extraction.assembly import faces_note
from torchmes.extraction.runner import Failure, Resources, extract_all
from torchmes.io.frame_times import FrameTimes
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.runs.results import Results


def extract_noted(corpus: Corpus, settings: Extraction, resources: Resources, results: Results) -> list[Motion]:
    """The motion of each good video, by name. `results` gets the inputs, the failures and notes on faces."""
    recordings, motions = corpus.by_name, []
    for outcome in sorted(extract_all(corpus.recordings, settings, resources), key=lambda outcome: outcome.video):
        if isinstance(outcome, Failure):
            results.log.failures[outcome.video] = str(outcome.error)
            continue
        motions.append(outcome)
        recording = recordings[outcome.video]
        if outcome.video not in results.inputs:  # a sweep extracts a video once for each of its settings
            results.log.note(*faces_note(outcome))
        facts = {
            "path": recording.path.absolute(),
            "fps": outcome.fps,
            "frames": outcome.frame_count,
            "given_fps": recording.fps,
            "landmarks": recording.landmarks and recording.landmarks.absolute(),
            "motion": outcome.file,
        }
        results.add_input(outcome.video, facts)
        results.clocks[outcome.video] = FrameTimes(outcome.frame, outcome.time_s, outcome.fps)
    return motions
