"""The numbers behind an event's arrows and curves. They are those that its spotter took its words and size from."""

from typing import Any, NamedTuple

import numpy as np

from torchmes.face.regions import EXPRESSIVE, HALF_OF_REGION, HALVES, MOVING, NOSE_TIP, REGION_NAMES
from torchmes.features.named import Features
from torchmes.intensity.event_regions import regions_in
from torchmes.motion.record import Motion

_TAKES_PART = 0.4  # of the largest region's movement, as for the default spotter's events
_MOST_REGIONS = 4  # of a label; where nothing moved, all would take part


class Labelled(NamedTuple):
    """A label, with the columns of an event that the plots read."""

    kind: str
    onset: int
    apex: int
    offset: int
    onset_s: float
    apex_s: float
    offset_s: float
    regions: str = ""
    extent: str = "whole"


class Movements:
    """How the regions of one face moved, in pupil distances. A value is NaN where its half of the face was not seen.

    An event is anything with the fields of `Labelled`. Shapes are for N rows and the event's K regions.

    Args:
        motion: The face's.
        named: Its `named_features`, or at least those of `features_needed`.
        by_paper: Whether to measure as the paper's spotter does: over one lag, and against the nose tip.
    """

    def __init__(self, motion: Motion, named: Features, *, by_paper: bool) -> None:
        self.by_paper = by_paper
        self._lags = motion.lags
        self._paired = motion.paired.cpu().numpy()
        self._named = {name: named[name].cpu().numpy() for name in features_needed(by_paper=by_paper)}
        self.frames, self.time_s = self._named["frame"], self._named["time_s"]
        self.usable = self._named["usable"]
        self._half_seen = self._named["hidden_halves"] == 0  # (T, 2)
        self._stretch = (~self._half_seen).cumsum(0)  # the same number within each seen stretch
        self._region_seen = self._half_seen[:, HALF_OF_REGION]  # (T, R)

    @property
    def activity(self) -> np.ndarray:
        """`(T,)`: the short lag's flow in the region that moves most."""
        speeds = np.linalg.norm(self._named["local"][:, 0, MOVING], axis=-1)
        return np.where(self.usable, speeds.max(1, where=self._region_seen[:, MOVING], initial=0), np.nan)

    @property
    def states(self) -> np.ndarray:
        """`(T,)`: the short lag's `State`."""
        return self._named["states"][:, 0]

    def row(self, frame: int) -> int:
        """The first row at or after a source `frame`, or else the last."""
        return min(int(np.searchsorted(self.frames, frame)), len(self.frames) - 1)

    def during(self, event: Any) -> np.ndarray:
        """The rows of an `event`."""
        return np.arange(self.row(event.onset), self.row(event.offset) + 1)

    def lag_of(self, event: Any) -> int:
        """The index of the lag that suits the kind of `event`."""
        return min(int(event.kind == "macro"), len(self._lags) - 1)

    def around(self, event: Any) -> np.ndarray:
        """The rows of an `event`, and those on both sides that its M-pattern reaches."""
        lag = self._lags[self.lag_of(event)]
        during = self.during(event)
        return np.arange(max(during[0] - lag, 0), min(during[-1] + 2 * lag, len(self.frames)))

    def m_pattern(self, event: Any, rows: np.ndarray) -> np.ndarray:
        """`(N, K)`: the size of the flow that ends in each of `rows`, in the regions of `event`."""
        lag = self.lag_of(event)
        sizes = np.linalg.norm(self._named["local"][rows, lag], axis=-1)
        if self.by_paper:  # its curves leave out the eyes and the cheeks
            sizes[:, EXPRESSIVE] = self._named["m_pattern"][rows, lag]
        is_known = self._paired[rows, lag, None] & self._region_seen[rows]
        return np.where(is_known, sizes, np.nan)[:, regions_in(event.regions)]

    def along(self, event: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`(N, K)`: how far each region of `event` has moved in `rows`, along its `(K, 2)` direction in the event."""
        regions = regions_in(event.regions)
        # The paper's spotter names an event by the flow at its apex.
        telling_rows = np.array([self.row(event.apex)]) if self.by_paper else self.during(event)
        telling = np.nan_to_num(self._moved(event, telling_rows)[:, regions])
        furthest = telling[np.linalg.norm(telling, axis=-1).argmax(0), np.arange(len(regions))]
        directions = furthest / np.linalg.norm(furthest, axis=-1, keepdims=True).clip(min=1e-9)
        return (self._moved(event, rows)[:, regions] * directions).sum(-1), directions

    def arrows(self, event: Any, rows: np.ndarray) -> np.ndarray:
        """`(N, K, 2)`: how the regions of `event` have moved in `rows`."""
        if not self.by_paper:
            return self._moved(event, rows)[:, regions_in(event.regions)]
        # Flow turns round when a movement returns, and such an arrow would contradict the event's words.
        amounts, directions = self.along(event, rows)
        return amounts.clip(min=0)[..., None] * directions

    def labelled(self, kind: str, onset: int, offset: int) -> Labelled:
        """A label of this `kind` from frame `onset` to `offset`, with its apex and regions where most moved."""
        onset_s, offset_s = self.time_s[[self.row(onset), self.row(offset)]].tolist()
        label = Labelled(kind, onset, onset, offset, onset_s, onset_s, offset_s)
        rows = self.during(label)
        sizes = np.nan_to_num(np.linalg.norm(self._moved(label, rows)[:, MOVING], axis=-1))
        apex = rows[sizes.max(1).argmax()]
        at_apex = sizes[apex - rows[0]]
        leading = [place for place in np.argsort(-at_apex) if at_apex[place] > _TAKES_PART * at_apex.max()]
        regions = " ".join(REGION_NAMES[MOVING[place]] for place in leading[:_MOST_REGIONS])
        return label._replace(apex=int(self.frames[apex]), apex_s=float(self.time_s[apex]), regions=regions)

    def _moved(self, event: Any, rows: np.ndarray) -> np.ndarray:
        """`(N, R, 2)`, for all regions."""
        if self.by_paper:
            lag = self.lag_of(event)
            flow = self._named["raw"][rows, lag]
            is_known = self._paired[rows, lag, None] & self._region_seen[rows]
            return np.where(is_known[..., None], flow - flow[:, NOSE_TIP, None], np.nan)

        displacement = self._named["displacement"]
        moved = np.full((len(rows), *displacement.shape[1:]), np.nan)
        during = self.during(event)
        for half in range(len(HALVES)):
            seen_rows = during[self._half_seen[during, half]]
            if not len(seen_rows):
                continue
            rest = seen_rows[-1] if event.extent == "start not seen" else seen_rows[0]
            # Displacement starts anew after each unseen stretch.
            is_known = self._half_seen[rows, half] & (self._stretch[rows, half] == self._stretch[rest, half])
            is_own = is_known[:, None] & (half == HALF_OF_REGION)
            moved[is_own] = (displacement[rows] - displacement[rest])[is_own]
        return moved


def features_needed(*, by_paper: bool) -> tuple[str, ...]:
    """The names of the features that `Movements` reads, with the same `by_paper`."""
    own = ("raw", "m_pattern") if by_paper else ("displacement",)
    return "frame", "time_s", "usable", "hidden_halves", "local", "states", *own
