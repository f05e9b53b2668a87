"""Speech, from the picture: the lips open and close several times a second."""

import torch
from torch import Tensor

from torchmes.face.regions import POINT_NAMES
from torchmes.motion.vectors import largest_magnitude
from torchmes.motion.visibility.rows import duration_s
from torchmes.signal.quantiles import running_quantile
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import MOUTH_ZONE
from torchmes.spotting.default.paths import Paths
from torchmes.spotting.default.seen_rows import SeenRows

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


def speaking(mouth: Paths) -> Tensor:
    """`(T,)` bool: the rows in which the person speaks, from the paths of the `mouth` zone."""
    rows = mouth.rows
    stretches, activity = rows.stretches, _activity(mouth)
    busy = Ragged.of_runs(activity > _STILL_SPEAKING_PD, stretches.owner)
    speech = busy.spread(busy.count(activity > _SPEAKING_PD) > 0) & rows.usable

    runs = Ragged.of_runs(speech, stretches.owner)
    between_phrases = (runs.starts > stretches.first[runs.starts]) & (runs.ends < stretches.last[runs.ends])
    speech |= runs.spread(between_phrases & (duration_s(rows.batch, runs) <= _LONGEST_PAUSE_S))
    runs = Ragged.of_runs(speech, stretches.owner)
    return speech & runs.spread(duration_s(rows.batch, runs) >= _SHORTEST_SPEECH_S)


def _activity(mouth: Paths) -> Tensor:
    """`(T,)`: how far lips and jaw swing in the phrase around each row, in pupil distances."""
    stretches, lag = mouth.rows.stretches, mouth.rows.batch.lags[0]

    def swings_of(drop: Tensor) -> Tensor:
        smooth = (stretches.later(drop, -1) + drop + stretches.later(drop, 1)) / 3
        # A running median follows an expression's ramps and holds, and leaves only what goes to and fro.
        return smooth - running_quantile(stretches, smooth[:, None], _SYLLABLE_LAGS * lag, 0.5)[:, 0]

    drops = mouth.displacement[..., 1]
    lips = swings_of(drops[:, _LOWER_LIP] - drops[:, _UPPER_LIP])
    jaw = swings_of(drops[:, _CHIN].contiguous())
    # In a syllable the lips part as the jaw drops. In noise, and in most grimaces, the two do not agree.
    swing = (lips * jaw).clamp_min(0).sqrt()

    # A broad smile that comes or goes defeats flow at the lips, and is no syllable.
    swinging = (swing > _STILL_SPEAKING_PD).nonzero()
    corners = torch.tensor(_CORNERS, device=swing.device)
    earlier = mouth.displacement[stretches.moved(swinging, -(lag // 2)), corners]
    later = mouth.displacement[stretches.moved(swinging, lag // 2), corners]
    swing[swinging[:, 0]] *= largest_magnitude(later - earlier) < _LARGEST_CORNER_MOVE_PD
    return running_quantile(stretches, swing[:, None], _PHRASE_LAGS * lag, 1 - _BUSY_SHARE)[:, 0]


def near_speech(rows: SeenRows, speech: Tensor) -> Tensor:
    """`(T,)` bool: the rows of `speech`, and those of the lower face's `rows` in which the lips get ready or settle."""
    margin = _MARGIN_LAGS * rows.batch.lags[0]
    return speech | rows.stretches.later(speech, -margin) | rows.stretches.later(speech, margin)
