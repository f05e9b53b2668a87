"""What happens in a scripted video, and when."""

from dataclasses import dataclass
from itertools import cycle
from typing import Literal

import numpy as np
import pandas as pd

from torchmes.corpus.actions import ACTIONS, Side
from torchmes.corpus.behaviour import Cover, Shake, Speech, Turn, eased

Profile = Literal["smooth", "held", "snap", "linear"]
PROFILES: tuple[Profile, ...] = ("smooth", "held", "snap", "linear")
"""How a movement runs: easing in and out, staying at its peak, rising fast and ending in a point, or straight."""

LONGEST_MICRO_S = 0.5  # the usual limit, as in CAS(ME)2 and SAMM
_WAVER_HZ = (0.13, 0.31, 0.57)  # far slower than syllables, and in no simple ratio, so that no rhythm shows
# The profiles were set by eye. A movement rises for these shares of its duration, and a held one for 0.4 s at most.
_RISE_SHARES = {"smooth": 0.42, "linear": 0.42, "held": 0.3, "snap": 0.25}
_LONGEST_HELD_RISE_S = 0.4
_SNAP_POWER = 1.5

# What `Script.random` draws from: guesses at faint expressions, down to those that are barely visible.
_MICRO_S, _MICRO_PD = (0.25, 0.47), (0.007, 0.025)
_MACRO_S, _MACRO_PD = (0.8, 2.6), (0.016, 0.07)
_SIDE_SHARES = {"both": 0.7, "left": 0.15, "right": 0.15}
_OPENING_S, _PAUSE_S, _CLOSING_S = 1.2, (1.5, 4), 0.8  # of rest before, between and after the expressions
_BLINK_EVERY_S, _GLANCE_EVERY_S, _NOD_EVERY_S = 4, 5, 12


@dataclass(frozen=True)
class Act:
    """One movement out and back. `amplitude_pd` is its peak, in pupil distances."""

    action: str
    """A key of `actions.PULLS` or `actions.PARTINGS`, such as "smile"."""
    onset_s: float
    duration_s: float
    amplitude_pd: float
    profile: Profile = "smooth"
    side: Side = "both"
    """The person's own."""
    waver: float = 0.0
    """The share of its amplitude by which the movement slowly sags and recovers."""
    ramps_s: tuple[float, float] | None = None
    """How long it takes to rise and to fall, if not as `profile` has it."""

    @property
    def rise_s(self) -> float:
        """From the onset to the peak."""
        if self.ramps_s:
            return self.ramps_s[0]
        rise_s = _RISE_SHARES[self.profile] * self.duration_s
        return min(rise_s, _LONGEST_HELD_RISE_S) if self.profile == "held" else rise_s

    @property
    def fall_s(self) -> float:
        """From leaving the peak to the offset."""
        if self.ramps_s:
            return self.ramps_s[1]
        return self.rise_s if self.profile == "held" else self.duration_s - self.rise_s

    def strength(self, time_s: float) -> float:
        """The movement at `time_s` of the script, in pupil distances."""
        elapsed_s = time_s - self.onset_s
        rising = elapsed_s / self.rise_s
        falling = (self.duration_s - elapsed_s) / self.fall_s
        ramp = max(min(rising, falling, 1), 0)
        shapes = {"linear": ramp, "snap": ramp**_SNAP_POWER}
        steady = self.amplitude_pd * shapes.get(self.profile, eased(ramp))
        if not self.waver:
            return steady
        sag = np.mean(np.sin(np.pi * np.array(_WAVER_HZ) * (elapsed_s - self.rise_s)) ** 2)
        return steady * (1 - self.waver * sag)


@dataclass(frozen=True)
class Script:
    """Expressions, and the things that must not be taken for them."""

    duration_s: float
    expressions: tuple[Act, ...] = ()
    blinks_s: tuple[float, ...] = ()
    glances_s: tuple[float, ...] = ()
    nods_s: tuple[float, ...] = ()
    """These three hold the times at which a blink, a sideways glance or a nod starts."""
    sway: float = 1.0
    """Scales the slow turns, shifts and zoom of the head; 1 is about 2 degrees."""
    flicker: float = 0.01
    """The share by which the light wavers."""
    noise: float = 2.0
    """The sensor's standard deviation, in grey levels."""
    seed: int = 0
    """Of the sway, the flicker and the noise."""
    speech: tuple[Speech, ...] = ()
    turns: tuple[Turn, ...] = ()
    covers: tuple[Cover, ...] = ()
    shakes: tuple[Shake, ...] = ()
    eye_movements: tuple[Act, ...] = ()
    """Acts that get no label: "look up", "look down" and "lids close"."""
    firm_eyes: bool = False
    """Keeps the eyes in their sockets as brows and cheeks move. Large movements need it."""

    @classmethod
    def random(cls, duration_s: float, *, seed: int = 0, actions: tuple[str, ...] = ACTIONS) -> "Script":
        """Micro- and macro-expressions by turns, about one in 4 s, among blinks, glances and nods.

        Args:
            duration_s: The script's length.
            seed: The same seed gives the same script.
            actions: What to draw from.
        """
        rng = np.random.default_rng(seed)
        expressions = []
        onset_s = _OPENING_S
        for durations_s, sizes_pd in cycle(((_MICRO_S, _MICRO_PD), (_MACRO_S, _MACRO_PD))):
            length_s = rng.uniform(*durations_s)
            if onset_s + length_s > duration_s - _CLOSING_S:
                break
            amplitude_pd = np.exp(rng.uniform(*np.log(sizes_pd)))
            side = rng.choice(list(_SIDE_SHARES), p=list(_SIDE_SHARES.values()))
            profile = PROFILES[rng.integers(len(PROFILES))]
            expressions.append(Act(str(rng.choice(actions)), onset_s, length_s, amplitude_pd, profile, side))
            onset_s += length_s + rng.uniform(*_PAUSE_S)

        def moments(every_s: float) -> tuple[float, ...]:
            return tuple(np.sort(rng.uniform(0, duration_s, round(duration_s / every_s))))

        return cls(
            duration_s,
            tuple(expressions),
            blinks_s=moments(_BLINK_EVERY_S),
            glances_s=moments(_GLANCE_EVERY_S),
            nods_s=moments(_NOD_EVERY_S),
            seed=seed,
        )

    def labels(self, video: str, fps: float) -> pd.DataFrame:
        """The expressions as a labels table: `video, kind, onset, apex, offset, action, amplitude_pd`.

        Args:
            video: The video's name.
            fps: Its frames per second.
        """
        rows = []
        for act in self.expressions:
            kind = "micro" if act.duration_s <= LONGEST_MICRO_S else "macro"
            frames = [round((act.onset_s + elapsed_s) * fps) for elapsed_s in (0, act.rise_s, act.duration_s)]
            rows.append((video, kind, *frames, act.action, round(act.amplitude_pd, 4)))
        return pd.DataFrame(rows, columns=["video", "kind", "onset", "apex", "offset", "action", "amplitude_pd"])
