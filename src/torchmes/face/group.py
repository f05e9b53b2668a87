"""Following every face through a video."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from torchmes.errors import InputError
from torchmes.face.beats import KEYFRAME_STEP_S, TILE_SEARCH_STEP_S, Beat, spans
from torchmes.face.boxes import box_shift, same_place
from torchmes.face.finder import FaceFinder
from torchmes.face.following import Sighting, followed, traced_back
from torchmes.io.timeline import Row

MAX_PEOPLE = 16
"""In one video. Each costs as much time and memory as a video of their own."""
SHORTEST_STAY_S = 1.0
"""A face that is seen for less time in all is no person. False detections last for a few frames."""
_FORGOTTEN_AFTER_S = 2.0  # for such a face; a person is never forgotten
_SAME_SEAT = 1.5  # of the face's size: enough to pass behind another head, and less than to the next seat
_OTHER_TINT = 0.2  # as far as two people's skin colours usually differ


def tint(skin: np.ndarray) -> np.ndarray:
    """`(3,)`: the colour of `(3,)` RGB `skin`, whatever its brightness."""
    levels = np.log1p(skin)
    return levels - levels.mean()


def _bare_tint(sighting: Sighting) -> np.ndarray | None:
    """None if the face is covered."""
    assert sighting.cover is not None and sighting.skin is not None
    return None if sighting.cover.max() > 0 else tint(sighting.skin)


class _Person:
    """What is remembered of one face."""

    def __init__(self, first: Sighting) -> None:
        self.before: Sighting | None = None
        """At the last keyframe. None while they are missing."""
        self.box = first.box
        self.last_seen_s = first.row.time_s
        self.rows_seen = 0
        self._tints: list[np.ndarray] = []  # at first sight, and of late

    def note(self, sightings: list[Sighting], keyframe: Row) -> None:
        """Remember their `sightings` with a face since the last keyframe."""
        self.before = sightings[-1] if sightings and sightings[-1].row is keyframe else None
        self.rows_seen += len(sightings)
        if sightings:
            self.box = sightings[-1].box
            self.last_seen_s = sightings[-1].row.time_s
        if self.before and (latest := _bare_tint(self.before)) is not None:
            self._tints = [*self._tints[:1], latest]

    def distance_to(self, face: Sighting) -> float:
        """How unlike this person a `face` is, by its place and its colour. Infinite if it is someone else's."""
        seats = math.dist(self.box[:2], face.box[:2]) / (_SAME_SEAT * self.box[2])
        own_tint = _bare_tint(face)
        tint_changes = [] if own_tint is None else [math.dist(own_tint, known) for known in self._tints]
        tints = min(tint_changes, default=0) / _OTHER_TINT
        return seats + tints if max(seats, tints) < 1 else math.inf


class GroupTracker:
    """Follows all faces, each under a slot: a number from 1 that it gets again when it returns to its seat.

    Args:
        finder: The face models.
        rate_hz: Rows per second.
        origin: The video, for the message that refuses more than `MAX_PEOPLE`.
    """

    def __init__(self, finder: FaceFinder, *, rate_hz: float, origin: Path) -> None:
        self._finder = finder
        self._origin = origin
        self._keyframes = Beat.every(KEYFRAME_STEP_S, rate_hz)
        self._tile_searches = Beat.every(TILE_SEARCH_STEP_S, rate_hz)
        self._shortest_stay = round(SHORTEST_STAY_S * rate_hz)
        self._slots = itertools.count(1)
        self._tracks = itertools.count()
        self._people: dict[int, _Person] = {}

    def follow(self, rows: Iterable[Row]) -> Iterator[tuple[Row, dict[int, Sighting]]]:
        """Each of the `rows`, with a sighting for each face in it, by slot."""
        earlier = None
        for span in spans(rows, self._keyframes):
            has_picture = span[0].picture is not None
            paths = self._span(span, earlier) if has_picture else {}
            earlier = span[-1] if has_picture else None
            self._remember(paths, span[-1])
            for place, row in enumerate(span):
                seen = {slot: path[place] for slot, path in paths.items() if place < len(path)}
                present = {slot: one for slot, one in seen.items() if one.mesh is not None}
                yield row, {slot: replace(one, faces=len(present)) for slot, one in present.items()}

    def _span(self, rows: list[Row], earlier: Row | None) -> dict[int, list[Sighting]]:
        """Each face's sightings from the first of the `rows` on. They stop short for one that is lost."""
        keyframe = rows[-1]
        paths = self._followed(rows)
        present = {slot: path[-1].box for slot, path in paths.items() if len(path) == len(rows)}
        missing = {slot: person for slot, person in self._people.items() if slot not in present}
        fits = self._finder.search(
            keyframe,
            tiles=len(present) < len(paths) or self._tile_searches.falls(earlier, keyframe),
            thorough=True,
            near=[person.box for person in missing.values()],
            known=list(present.values()),
        )
        self._check_count(len(present) + len(fits))
        found = [Sighting.of(keyframe, fit, next(self._tracks), 0) for fit in fits]
        for slot, face in self._assigned(found, missing).items():
            path = paths.get(slot, [])
            paths[slot] = [*path, *traced_back(self._finder, face, rows[len(path) : -1]), face]
        return paths

    def _followed(self, rows: list[Row]) -> dict[int, list[Sighting]]:
        """The sightings of those who were there at the last keyframe."""
        people = self._people
        paths = {slot: followed(self._finder, one.before, rows) for slot, one in people.items() if one.before}
        ends = {slot: path[-1].box for slot, path in paths.items() if len(path) == len(rows)}
        # When one face passes behind another, both meshes may end on the front one. It stays with the nearer.
        taken: list[np.ndarray] = []
        for slot in sorted(ends, key=lambda slot: box_shift(people[slot].box, ends[slot])):
            if any(same_place(ends[slot], box) for box in taken):
                paths[slot] = []
            else:
                taken.append(ends[slot])
        return paths

    def _assigned(self, found: list[Sighting], missing: dict[int, _Person]) -> dict[int, Sighting]:
        """Each face that was `found` under the slot of the most like `missing` person, or else under a new one."""
        pairs = [(person.distance_to(face), slot, face) for slot, person in missing.items() for face in found]
        assigned: dict[int, Sighting] = {}
        for distance, slot, face in sorted(pairs, key=lambda pair: pair[0]):
            if math.isfinite(distance) and slot not in assigned and face not in assigned.values():
                assigned[slot] = face
        for face in found:
            if face not in assigned.values():
                slot = next(self._slots)
                self._people[slot] = _Person(face)
                assigned[slot] = face
        return assigned

    def _remember(self, paths: dict[int, list[Sighting]], keyframe: Row) -> None:
        for slot, person in list(self._people.items()):
            person.note([one for one in paths.get(slot, []) if one.mesh is not None], keyframe)
            is_long_gone = keyframe.time_s - person.last_seen_s > _FORGOTTEN_AFTER_S
            if is_long_gone and person.rows_seen < self._shortest_stay:
                del self._people[slot]
        self._check_count(sum(person.rows_seen >= self._shortest_stay for person in self._people.values()))

    def _check_count(self, people: int) -> None:
        if people > MAX_PEOPLE:
            raise InputError(
                f"{self._origin}: shows more than the {MAX_PEOPLE} people that can be followed together; "
                "crop or cut the video, or pick one with --face N"
            )
