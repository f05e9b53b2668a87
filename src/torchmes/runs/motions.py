"""The first half of every run on video."""

from torchmes.corpus.inputs import Corpus
from torchmes.corpus.runner import Failure, Resources, extract_all
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.runs.results import Results


def extract_noted(corpus: Corpus, settings: Extraction, resources: Resources, results: Results) -> list[Motion]:
    """The motion of each good video, by name. `results` gets the inputs, the failures and notes on faces."""
    recordings, motions = {recording.name: recording for recording in corpus.recordings}, []
    for outcome in sorted(extract_all(corpus.recordings, settings, resources), key=lambda outcome: outcome.video):
        if isinstance(outcome, Failure):
            results.failures[outcome.video] = str(outcome.error)
            continue
        motions.append(outcome)
        recording = recordings[outcome.video]
        results.notes += [] if outcome.video in results.inputs else faces_note(outcome)
        results.inputs[outcome.video] = {
            "path": recording.path.absolute(),
            "fps": outcome.fps,
            "frames": outcome.frame_count,
            "given_fps": recording.fps,
            "landmarks": recording.landmarks and recording.landmarks.absolute(),
            "motion": outcome.file,
        }
    return motions


def faces_note(motion: Motion) -> list[str]:
    if (most := int(motion.faces.max())) < 2:
        return []
    which = f"face {motion.settings.face} from the left" if motion.settings.face else "the largest"
    x, y = motion.box[motion.track >= 0][0, :2].tolist()
    followed = f"followed {which}, first seen at x={x:.0f}, y={y:.0f}"
    return [f"{motion.video} shows {most} faces; {followed}. --face N picks another"]
