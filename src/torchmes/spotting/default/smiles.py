"""A smile outlasts syllables, and it moves the upper face too."""

from dataclasses import replace

import torch
from torch import Tensor

from torchmes.spotting.default.actions import MOUTH_ZONE
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.traces import Traces

_IS_SMILE = torch.tensor([name in ("corner pull", "corner stretch") for name in MOUTH_ZONE.names])
_SYLLABLES_LAGS = 2  # each way: about a second in all
_SHARE_IN_SPEECH = 0.7  # speech itself spreads the lips for a while, so a smile in it must be larger
_SLIGHT_PD = 0.03  # a smile up to this size leaves the cheeks, and all above them, in place
# Seen in real, broad smiles, as shares of the corners' way: the brows sink by the first, and waver by the second.
_BROWS_SINK, _BROWS_WAVER = 0.3, 0.07
_BROWS_FOLLOW = 0.1  # of the corners' movement within a short lag


def only_smiles_in_speech(mouth: Traces, posture: Posture, speaking: Tensor) -> Posture:
    """The mouth's `posture`, with only the slow part of a smile as lasting in the rows that are `speaking`."""
    is_smile = _IS_SMILE.to(speaking.device)
    slow = torch.zeros_like(posture.levels)
    slow[:, is_smile] = mouth.stretches.running_quantile(posture.levels[:, is_smile], _SYLLABLES_LAGS * mouth.lag, 0.5)
    return replace(posture, lasting_levels=torch.where(speaking[:, None], _SHARE_IN_SPEECH * slow, posture.levels))


def smile_size(mouth: Posture) -> Tensor:
    """`(T,)`: how far the mouth's corners are pulled beyond a slight smile, in pupil distances."""
    return (mouth.lasting_levels[:, MOUTH_ZONE.names.index("corner pull")] - _SLIGHT_PD).clamp_min(0)


def beside_smiles(traces: Traces, posture: Posture, smile: Tensor) -> tuple[Traces, Posture]:
    """An upper zone's `traces` and `posture`, with the doubt that a `smile` of this `(T,)` size adds."""
    earlier, later = (smile[traces.stretches.shifted(by)] for by in (-traces.lag, traces.lag))
    smile_moves = (smile - earlier).abs().maximum((later - smile).abs())
    doubt = _BROWS_WAVER * smile + _BROWS_FOLLOW * smile_moves
    return (
        replace(traces, doubt=traces.doubt + doubt[:, None]),
        replace(posture, doubt=posture.doubt.hypot(_BROWS_SINK * smile)),
    )
