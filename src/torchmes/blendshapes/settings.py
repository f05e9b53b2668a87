"""Settings of the blendshape spotter. Amplitudes are in the trackers' weights, from 0 to 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, with_config

from torchmes.config import load
from torchmes.limits import NotNegative, Positive, Share

Brief = Annotated[float, Field(ge=0, le=2)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Rules:
    """Where a default differs from the preset `paper`, it was chosen on pulses planted in real logs."""

    low_hz: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    high_hz: Positive = 8.0
    """TRM's band. The paper's 2-25 Hz passes more of a tracker's jitter than of a movement that lasts 0.4 s."""
    filter_order: Annotated[int, Field(ge=1, le=8)] = 2
    """Of the Butterworth filter for that band. The paper gives none."""
    energy_window_s: Brief = 0.15
    """TRM's energy is the RMS of the filtered velocity over this long."""
    energy_sds: NotNegative = 2.0
    """TRM's threshold is the mean energy and this many SDs."""
    quiet_factor: Positive | None = 2.5
    """The threshold is at most this times the lowest decile, or large expressions would hide the small ones."""
    least_energy_per_s: NotNegative = 0.1
    """The threshold is never lower, however still a channel is."""
    smoothing_s: Brief = 0.05
    """The weights are first averaged over at most this long."""

    shortest_s: Brief = 0.082
    """The shortest micro-expression. It is longer than one wild sample at 25 Hz."""
    longest_s: Annotated[float, Field(ge=0.1, le=2)] = 0.556
    """The longest micro-expression."""
    rest: Literal["local", "neutral"] = "local"
    """Amplitude and return are measured from the level just before the onset, or from the baseline."""
    least_sds: NotNegative = 1.5
    least_over_noise: NotNegative = 8.0
    least_amplitude: Share = 0.06
    """An amplitude must reach all three: so many SDs at rest, so many times the noise, and this weight."""
    macro_amplitude: Positive = 0.4
    """A movement this large is a macro-expression, however brief."""
    least_macro_amplitude: Share = 0.1
    """A long movement must be this large to be one."""
    second_peak_ratio: NotNegative = 0.2
    """A turn back by more than this share of the amplitude is a second peak."""
    least_correlation: Share = 0.7
    least_share: Share = 0.35
    """Channels are coherent if they correlate with the leading one, and reach this share of its amplitude."""
    most_channels: Annotated[int, Field(ge=1)] = 6
    """The most observed channels that may be coherent in a micro-expression."""
    return_s: Brief = 0.067
    return_sds: NotNegative = 1.0
    return_ratio: NotNegative = 0.4
    """Within `return_s` of the offset, a channel is back within `return_sds`, or this share of its amplitude."""
    blink_speed_per_s: Positive = 3.0
    """Lids that move faster than this are blinking."""
    blink_spares_above: NotNegative | None = 0.08
    """A larger movement of the lower face is not a blink's doing. With null, a blink rejects anything."""
    repeats: Annotated[int, Field(ge=2)] = 5
    repeat_window_s: Annotated[float, Field(gt=0, le=120)] = 10.0
    """So many like peaks of the jaw, or of the brows, within this long are talking, chewing or a tic."""
    least_isolation_s: NotNegative = 0.0
    """How far a micro-expression must lie from any other movement."""
    reaction_window_s: NotNegative = 3.0
    """An event takes the emotion of a stimulus at most this long before its onset."""
    facs_gate: bool = True
    """Whether a micro-expression with such an emotion must be led by one of that emotion's action units."""

    def __post_init__(self) -> None:
        if self.low_hz >= self.high_hz or self.shortest_s >= self.longest_s:
            raise ValueError("low_hz must be below high_hz, and shortest_s below longest_s")


PRESETS = {
    "default": Rules(),
    "paper": Rules(
        low_hz=2.0,
        high_hz=25.0,
        quiet_factor=None,
        least_energy_per_s=0.0,
        smoothing_s=0.0,
        shortest_s=0.067,
        rest="neutral",
        least_over_noise=0.0,
        least_amplitude=0.0,
        return_ratio=0.0,
        blink_spares_above=None,
    ),
}


def load_rules(preset: str | None = None, config: Path | None = None, changes: Mapping[str, Any] = {}) -> Rules:
    """Checked rules, in which each argument wins over the one before it.

    Args:
        preset: `default` or `paper`. Without it, the file's own `preset` applies.
        config: A YAML file of settings.
        changes: Values by name.
    """
    return load(Rules(), config, changes, preset=preset, presets=PRESETS)
