"""What people and cameras do besides expressions: talk, turn the head, cover the face, and shake."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

# Speech, in pupil distances. The face mesh on five real speakers gave widest lip gaps of 0.11 to 0.29, chin travel
# of 0.07 to 0.14, and mouth widths within 0.02 to 0.11 of their median.
_VOWEL_JAW_PD = (0.02, 0.11)
_VOWEL_LIPS_PD = (0.05, 0.17)
_VOWEL_SPREAD_PD = (-0.045, 0.03)  # of each corner; rounding is negative
_SYLLABLE_S = (1 / 7, 1 / 2)  # the range of syllable rates in running speech
_CLOSURE_SHARE = 0.3  # of syllables, which start with shut lips as for p, b and m; a guess
_CONSONANT_SHARE = (0.2, 0.7)  # of its vowel's opening, which any other consonant keeps; a guess
_PAUSE_SHARE, _PAUSE_S = 0.08, (0.15, 0.35)  # a short pause every dozen syllables, as between phrases

_SHAKE_HZ = (1.0, 7.0)  # a hand-held camera: from the arm's sway up to the hand's tremor
_SHAKE_WAVES = 6  # enough that no rhythm shows
_SHAKE_FADE_S = 0.3  # so that shaking starts with no jump


def eased(share: float) -> float:
    """From 0 to 1 with no jolt at either end, as `share` goes from 0 to 1."""
    return float(0.5 - 0.5 * np.cos(np.pi * min(max(share, 0), 1)))


@dataclass(frozen=True)
class Span:
    """A stretch of a script's time."""

    onset_s: float
    duration_s: float

    @property
    def offset_s(self) -> float:
        """When it ends."""
        return self.onset_s + self.duration_s

    def presence(self, time_s: float, ramp_s: float) -> float:
        """0 if `time_s` is outside the span and 1 within it, with ramps of `ramp_s` just inside its ends."""
        return eased(min(time_s - self.onset_s, self.offset_s - time_s) / ramp_s)


@dataclass(frozen=True)
class Speech(Span):
    """A sentence of irregular syllables, with short pauses."""

    size: float = 1.0
    """Scales all movement: 0.7 is a mumble and 1.3 is clear diction."""
    seed: int = 0

    @cached_property
    def _targets(self) -> np.ndarray:
        """`(N, 4)`: the shapes that the mouth passes through, as seconds from the onset, jaw, lips and spread."""
        rng = np.random.default_rng(self.seed)
        targets = [np.zeros(4)]
        start_s = 0.0
        while (left_s := self.duration_s - start_s) >= _SYLLABLE_S[0]:
            length_s = min(float(np.exp(rng.uniform(*np.log(_SYLLABLE_S)))), left_s)
            vowel = np.array([rng.uniform(*span) for span in (_VOWEL_JAW_PD, _VOWEL_LIPS_PD, _VOWEL_SPREAD_PD)])
            if start_s:
                kept = 0 if rng.random() < _CLOSURE_SHARE else rng.uniform(*_CONSONANT_SHARE)
                targets.append(np.r_[start_s, kept * vowel])
            targets.append(np.r_[start_s + length_s / 2, vowel])
            start_s += length_s
            if rng.random() < _PAUSE_SHARE and left_s - length_s > _PAUSE_S[1] + _SYLLABLE_S[1]:
                targets.append(np.r_[start_s, 0, 0, 0])
                start_s += rng.uniform(*_PAUSE_S)
        return np.stack([*targets, np.r_[self.duration_s, 0, 0, 0]])

    def shape(self, time_s: float) -> np.ndarray:
        """`(3,)` at `time_s`: the jaw's drop, the lips' own gap and each corner's spread, in pupil distances."""
        if not self.onset_s < time_s < self.offset_s:
            return np.zeros(3)
        times, shapes = self._targets[:, 0], self._targets[:, 1:]
        place = np.interp(time_s - self.onset_s, times, np.arange(len(times)))
        before = min(int(place), len(times) - 2)
        step = shapes[before + 1] - shapes[before]
        return self.size * (shapes[before] + eased(place - before) * step)


@dataclass(frozen=True)
class Turn(Span):
    """The head goes to a pose, stays, and comes back. Turns that overlap add up."""

    yaw_deg: float = 0
    """Towards the picture's right. Beyond 30 degrees, yaw and pitch no longer look like a head."""
    pitch_deg: float = 0
    """Downwards."""
    roll_deg: float = 0
    """Clockwise in the picture."""
    lean: float = 0
    """Towards the camera: 0.2 makes the face a fifth larger."""
    travel_s: float = 0.8
    """How long each way takes."""

    def pose(self, time_s: float) -> np.ndarray:
        """`(4,)` at `time_s`: yaw, pitch and roll in radians, and lean."""
        angles = np.radians((self.yaw_deg, self.pitch_deg, self.roll_deg))
        return self.presence(time_s, self.travel_s) * np.r_[angles, self.lean]


@dataclass(frozen=True)
class Cover(Span):
    """A hand comes, rests on the face, and leaves."""

    over: Literal["mouth", "eyes"] = "mouth"
    side: Literal["left", "right"] = "right"
    """Which of the person's hands."""
    travel_s: float = 0.6
    """How long each way takes."""


@dataclass(frozen=True)
class Shake(Span):
    """The camera shakes."""

    size_pd: float = 0.05
    """The standard deviation of the picture's shift along each axis."""
    seed: int = 0

    def shift(self, time_s: float) -> np.ndarray:
        """`(2,)` at `time_s`: x and y in pupil distances."""
        rng = np.random.default_rng(self.seed)
        rates_hz = rng.uniform(*_SHAKE_HZ, (2, _SHAKE_WAVES))
        phases = rng.uniform(0, 2 * np.pi, (2, _SHAKE_WAVES))
        heights = 1 / rates_hz  # quick waves are the small ones
        waves = (heights * np.sin(2 * np.pi * rates_hz * time_s + phases)).sum(1)
        deviation = np.sqrt((heights**2).sum(1) / 2)
        return self.size_pd * self.presence(time_s, _SHAKE_FADE_S) * waves / deviation
