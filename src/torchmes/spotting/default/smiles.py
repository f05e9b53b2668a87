"""A smile outlasts syllables, and it moves the upper face too."""

from dataclasses import replace

from torch import Tensor

from torchmes.signal.quantiles import running_quantile
from torchmes.spotting.default.actions import MOUTH_ZONE
from torchmes.spotting.default.disturbances import Disturbance
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.seen_rows import SeenRows

_SMILES = [MOUTH_ZONE.names.index(name) for name in ("corner pull", "corner stretch")]
_SYLLABLES_LAGS = 2  # each way: about a second in all
_SHARE_IN_SPEECH = 0.7  # speech itself spreads the lips for a while, so a smile in it must be larger
_SLIGHT_PD = 0.03  # a smile up to this size leaves the cheeks, and all above them, in place
# Seen in real, broad smiles, as shares of the corners' way: the brows sink by the first, and waver by the second.
_BROWS_SINK, _BROWS_WAVER = 0.3, 0.07
_BROWS_FOLLOW = 0.1  # of the corners' movement within a short lag


def only_smiles_in_speech(posture: Posture, rows: SeenRows, speaking: Tensor) -> Posture:
    """The mouth's posture, in which only the slow part of a smile counts as lasting while the person speaks.

    Args:
        posture: The mouth zone's.
        rows: The lower face's.
        speaking: `(T,)` bool.
    """
    spoken = speaking.nonzero()[:, 0]
    if not len(spoken):
        return posture
    reach = _SYLLABLES_LAGS * rows.batch.lags[0]
    lasting = posture.levels.index_fill(0, spoken, 0)
    for smile in _SMILES:
        slow = running_quantile(rows.stretches, posture.levels[:, smile, None], reach, 0.5)
        lasting[spoken, smile] = _SHARE_IN_SPEECH * slow[spoken, 0]
    return replace(posture, lasting_levels=lasting)


def smile_size(mouth: Posture) -> Tensor:
    """`(T,)`: how far the corners of the `mouth` are pulled beyond a slight smile, in pupil distances."""
    return (mouth.lasting_levels[:, MOUTH_ZONE.names.index("corner pull")] - _SLIGHT_PD).clamp_min(0)


def disturbed_by_smiles(disturbance: Disturbance, rows: SeenRows, smile: Tensor) -> Disturbance:
    """The `disturbance` in the upper face's `rows`, with what a `smile` of this `(T,)` size adds."""
    lag = rows.batch.lags[0]
    since_earlier = smile - rows.stretches.later(smile, -lag)
    until_later = rows.stretches.later(smile, lag) - smile
    smile_moves = since_earlier.abs().maximum(until_later.abs())
    return disturbance._replace(general=disturbance.general + _BROWS_WAVER * smile + _BROWS_FOLLOW * smile_moves)


def doubted_in_smiles(posture: Posture, smile: Tensor) -> Posture:
    """An upper zone's `posture`, with the doubt that a `smile` of this `(T,)` size adds."""
    return replace(posture, doubt=posture.doubt.hypot(_BROWS_SINK * smile))
