"""What happens in a scripted video, and when."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

Profile = Literal["smooth", "held", "snap", "linear"]
PROFILES: tuple[Profile, ...] = ("smooth", "held", "snap", "linear")

# Each pull is (mesh point, direction x, direction y, reach in pupil distances), for the picture's left half.
PULLS: dict[str, tuple[tuple[int, float, float, float], ...]] = {
    "brow raise": ((107, 0, -1, 0.2), (63, 0, -1, 0.2)),
    "inner brow raise": ((107, 0.15, -1, 0.17),),
    "outer brow raise": ((63, 0, -1, 0.2),),
    "frown": ((55, 0.7, 0.7, 0.17), (66, 0.3, 0.4, 0.15)),
    "smile": ((61, -0.75, -0.65, 0.2), (205, -0.2, -0.35, 0.22)),
    "corner down": ((61, -0.2, 1, 0.16),),
    "dimple": ((61, -1, -0.1, 0.14),),
    "lip stretch": ((61, -0.9, 0.45, 0.2),),
    "pucker": ((61, 1, 0, 0.17),),
    "nose wrinkle": ((209, 0.1, -1, 0.17), (55, 0.1, 0.4, 0.13)),
    "upper lip raise": ((37, 0, -1, 0.17),),
    "cheek raise": ((101, 0, -1, 0.2),),
    "chin raise": ((201, 0, -1, 0.22),),
    "jaw drop": ((208, 0, 1, 0.26),),
    "blink": ((159, 0, 1, 0.075), (158, 0, 1, 0.075), (160, 0, 1, 0.075)),
}
ACTIONS = tuple(name for name in PULLS if name != "blink")


@dataclass(frozen=True)
class Act:
    """One movement out and back. `amplitude_pd` is its peak, in pupil distances."""

    action: str
    onset_s: float
    duration_s: float
    amplitude_pd: float
    profile: Profile = "smooth"
    side: Literal["both", "left", "right"] = "both"

    @property
    def rise_s(self) -> float:
        return {"held": min(0.3 * self.duration_s, 0.4), "snap": 0.25 * self.duration_s}.get(
            self.profile, 0.42 * self.duration_s
        )

    def strength(self, time_s: float) -> float:
        fall_s = self.rise_s if self.profile == "held" else self.duration_s - self.rise_s
        elapsed = time_s - self.onset_s
        ramp = min(max(min(elapsed / self.rise_s, (self.duration_s - elapsed) / fall_s), 0), 1)
        shapes = {"linear": ramp, "snap": ramp**1.5}
        return self.amplitude_pd * shapes.get(self.profile, 0.5 - 0.5 * np.cos(np.pi * ramp))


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
                "micro" if act.duration_s <= 0.5 else "macro",
                *(round((act.onset_s + elapsed) * fps) for elapsed in (0, act.rise_s, act.duration_s)),
                act.action,
                round(act.amplitude_pd, 4),
            )
            for act in self.expressions
        ]
        return pd.DataFrame(rows, columns=["video", "kind", "onset", "apex", "offset", "action", "amplitude_pd"])
