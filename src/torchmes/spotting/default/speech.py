"""Speech, from the picture: the lips open and close several times a second."""

import torch
from torch import Tensor

from torchmes.face.regions import POINT_NAMES
from torchmes.motion.states import magnitude
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import MOUTH_ZONE
from torchmes.spotting.default.traces import Traces

_UPPER_LIP, _LOWER_LIP, _CHIN, *_CORNERS = (
    MOUTH_ZONE.points.index(POINT_NAMES.index(name))
    for name in ("upper_lip", "lower_lip", "chin", "right_mouth_corner", "left_mouth_corner")
)
# Reaches are in short lags, each way. Syllables last 0.15 to 0.5 s, so the first holds one, and the second several.
_SYLLABLE_LAGS, _PHRASE_LAGS = 1, 2
_BUSY_SHARE = 0.4  # of a phrase's rows, which is more than one quick expression fills
# The swing of the lips in real speech is 0.004 to 0.03 pupil distances, and about 0.001 in silence.
_SPEAKING_PD, _STILL_SPEAKING_PD = 0.004, 0.002
_LARGEST_CORNER_MOVE_PD = 0.1  # within a short lag; speech moves the mouth's corners by half of this
_LONGEST_PAUSE_S = 0.6  # as between two clauses
_SHORTEST_SPEECH_S = 0.7  # about three syllables
_MARGIN_LAGS = 1  # about one syllable


def speaking(mouth: Traces) -> Tensor:
    """`(T,)` bool: the rows in which the person speaks, from the `mouth` zone's traces."""
    stretches, activity = mouth.stretches, _activity(mouth)
    busy = Ragged.of_runs(activity > _STILL_SPEAKING_PD, stretches.owner)
    speech = (busy.sum((activity > _SPEAKING_PD).float()) > 0)[busy.owner] & mouth.usable

    runs = Ragged.of_runs(speech, stretches.owner)
    between_phrases = (runs.first > stretches.first) & (runs.last < stretches.last)
    speech |= between_phrases & (_seconds(runs, mouth) <= _LONGEST_PAUSE_S)
    return speech & (_seconds(Ragged.of_runs(speech, stretches.owner), mouth) >= _SHORTEST_SPEECH_S)


def _activity(mouth: Traces) -> Tensor:
    """`(T,)`: how far lips and jaw swing in the phrase around each row, in pupil distances."""
    stretches = mouth.stretches
    drops = mouth.displacement[..., 1]
    lips_and_jaw = torch.stack((drops[:, _LOWER_LIP] - drops[:, _UPPER_LIP], drops[:, _CHIN]), dim=1)
    smooth = (lips_and_jaw[stretches.shifted(-1)] + lips_and_jaw + lips_and_jaw[stretches.shifted(1)]) / 3
    # A running median follows an expression's ramps and holds, and leaves only what goes to and fro.
    swings = smooth - stretches.running_quantile(smooth, _SYLLABLE_LAGS * mouth.lag, 0.5)
    # In a syllable the lips part as the jaw drops. In noise, and in most grimaces, the two do not agree.
    swing = swings.prod(1).clamp_min(0).sqrt()

    # A broad smile that comes or goes defeats flow at the lips, and is no syllable.
    earlier, later = (mouth.displacement[stretches.shifted(by * (mouth.lag // 2))][:, _CORNERS] for by in (-1, 1))
    swing *= magnitude(later - earlier).amax(1) < _LARGEST_CORNER_MOVE_PD
    return stretches.running_quantile(swing[:, None], _PHRASE_LAGS * mouth.lag, 1 - _BUSY_SHARE)[:, 0]


def near_speech(mouth: Traces, speech: Tensor) -> Tensor:
    """`(T,)` bool: the rows of `speech`, and those in which the lips get ready for it or settle after it."""
    earlier, later = (speech[mouth.stretches.shifted(by * _MARGIN_LAGS * mouth.lag)] for by in (-1, 1))
    return speech | earlier | later


def _seconds(runs: Ragged, mouth: Traces) -> Tensor:
    """`(T,)`: how long each row's run lasts."""
    return torch.div(runs.lengths[runs.owner], mouth.rate_hz)
