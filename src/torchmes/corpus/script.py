"""What happens in a scripted video, and when."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from torchmes.corpus.actions import ACTIONS, Side
from torchmes.corpus.behaviour import Cover, Shake, Speech, Turn

Profile = Literal["smooth", "held", "snap", "linear"]
PROFILES: tuple[Profile, ...] = ("smooth", "held", "snap", "linear")

LONGEST_MICRO_S = 0.5  # the usual limit, as in CAS(ME)2 and SAMM
_WAVER_HZ = (0.13, 0.31, 0.57)  # far slower than syllables, and in no simple ratio, so that no rhythm shows


@dataclass(frozen=True)
class Act:
    """One movement out and back. `amplitude_pd` is its peak, in pupil distances."""

    action: str
    onset_s: float
    duration_s: float
    amplitude_pd: float
    profile: Profile = "smooth"
    side: Side = "both"
    waver: float = 0.0
    """The share of its amplitude by which the movement slowly sags and recovers."""
    ramps_s: tuple[float, float] | None = None
    """How long it takes to rise and to fall, if not as `profile` has it."""

    @property
    def rise_s(self) -> float:
        if self.ramps_s:
            return self.ramps_s[0]
        return {"held": min(0.3 * self.duration_s, 0.4), "snap": 0.25 * self.duration_s}.get(
            self.profile, 0.42 * self.duration_s
        )

    @property
    def fall_s(self) -> float:
        if self.ramps_s:
            return self.ramps_s[1]
        return self.rise_s if self.profile == "held" else self.duration_s - self.rise_s

    def strength(self, time_s: float) -> float:
        """The movement at `time_s` of the script, in pupil distances."""
        elapsed = time_s - self.onset_s
        ramp = min(max(min(elapsed / self.rise_s, (self.duration_s - elapsed) / self.fall_s), 0), 1)
        shapes = {"linear": ramp, "snap": ramp**1.5}
        steady = self.amplitude_pd * shapes.get(self.profile, 0.5 - 0.5 * np.cos(np.pi * ramp))
        if not self.waver:
            return steady
        sag = np.mean(np.sin(np.pi * np.array(_WAVER_HZ) * (elapsed - self.rise_s)) ** 2)
        return steady * (1 - self.waver * sag)


@dataclass(frozen=True)
class Script:
    """Expressions, and the things that must not be taken for them."""

    duration_s: float
    expressions: tuple[Act, ...] = ()
    blinks_s: tuple[float, ...] = ()
    glances_s: tuple[float, ...] = ()
    nods_s: tuple[float, ...] = ()
    sway: float = 1.0
    """Scales the slow turns, shifts and zoom of the head; 1 is about 2 degrees."""
    flicker: float = 0.01
    noise: float = 2.0
    """In grey levels."""
    seed: int = 0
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
        """Micro- and macro-expressions by turns, about one in 4 s, among blinks, glances and nods."""
        rng, expressions, time_s = np.random.default_rng(seed), list[Act](), 1.2
        while True:
            micro = len(expressions) % 2 == 0
            length_s = rng.uniform(0.25, 0.47) if micro else rng.uniform(0.8, 2.6)
            if time_s + length_s > duration_s - 0.8:
                break
            amplitude = np.exp(rng.uniform(*np.log((0.007, 0.025) if micro else (0.016, 0.07))))
            side = rng.choice(["both", "left", "right"], p=(0.7, 0.15, 0.15))
            profile = PROFILES[rng.integers(len(PROFILES))]
            expressions.append(Act(str(rng.choice(actions)), time_s, length_s, amplitude, profile, side))
            time_s += length_s + rng.uniform(1.5, 4)
        blinks, glances, nods = (
            tuple(np.sort(rng.uniform(0, duration_s, round(duration_s / every_s)))) for every_s in (4, 5, 12)
        )
        return cls(duration_s, tuple(expressions), blinks, glances, nods, seed=seed)

    def labels(self, video: str, fps: float) -> pd.DataFrame:
        rows = [
            (
                video,
                "micro" if act.duration_s <= LONGEST_MICRO_S else "macro",
                *(round((act.onset_s + elapsed) * fps) for elapsed in (0, act.rise_s, act.duration_s)),
                act.action,
                round(act.amplitude_pd, 4),
            )
            for act in self.expressions
        ]
        return pd.DataFrame(rows, columns=["video", "kind", "onset", "apex", "offset", "action", "amplitude_pd"])
