"""Telling people apart in a landmark table that has a row for each face in each frame."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from torchmes.errors import InputError
from torchmes.io.tables import Table

MAX_TRACKS = 200  # a full gallery of a video call has 49 faces
# These were set by hand, and distances are in face sizes.
_LONGEST_STEP = 0.75  # from a face's last place; two heads side by side are at least 1 apart
_SAME_PLACE = 0.1  # two rows of one frame that are this close show one face
_SIZE_RATIO = 1.5  # a face does not grow or shrink by more between two sightings
_LEAST_SHARE = 0.1  # of the longest track's frames; a face seen less is a false find or a passer-by
_MAIN_SHARE = 0.5  # likewise, to be the main face
_FRAMES_NAMED = 3


@dataclass(eq=False)
class _Track:
    rows: list[int] = field(default_factory=list)
    frames: set[int] = field(default_factory=set)


def rows_of_face(
    table: Table, frames: np.ndarray, points: np.ndarray, face: int | None
) -> tuple[np.ndarray, list[str]]:
    """The rows that show one person, and notes on the others. People are told apart by their place and size.

    Args:
        table: For messages.
        frames: `(N,)`: each row's frame.
        points: `(N, points, 2)`: each row's points in the picture; NaN where tracking failed.
        face: Which person, from 1 at the left. With None, the largest of those who are there for most of the time.
    """
    path = table.path
    centres = points.mean(1)
    sizes = np.ptp(points, axis=1).max(1)
    seen = np.flatnonzero(sizes > 0)  # which NaN is not
    if not len(seen):
        raise InputError(f"{path}: has no row with a tracked face")
    tracks = _rejoined(_tracks(table, seen, frames, centres, sizes), sizes)

    longest = len(tracks[0].rows)
    people = [track for track in tracks if len(track.rows) >= _LEAST_SHARE * longest]
    people.sort(key=lambda track: np.median(centres[track.rows, 0]))
    notes = []
    if strays := [track for track in tracks if track not in people]:
        notes.append(_strays_note(path, strays))

    if face is None:
        lasting = [track for track in people if len(track.rows) >= _MAIN_SHARE * longest]
        chosen = max(lasting, key=lambda track: np.median(sizes[track.rows]))
        if len(people) > 1:
            place = people.index(chosen) + 1
            notes.append(
                f"{path}: has {len(people)} faces; number {place} from the left is used, and --face picks another"
            )
    elif 1 <= face <= len(people):
        chosen = people[face - 1]
    else:
        raise InputError(f"{path}: has {len(people)} face(s), so there is no face {face}")
    return np.array(chosen.rows), notes


def _tracks(table: Table, rows: np.ndarray, frames: np.ndarray, centres: np.ndarray, sizes: np.ndarray) -> list[_Track]:
    """Frame by frame, each face joins the nearest track that could be its own, or starts a new one."""
    tracks: list[_Track] = []
    rows = rows[frames[rows].argsort(kind="stable")]
    for own in np.split(rows, np.flatnonzero(np.diff(frames[rows])) + 1):
        frame = int(frames[own[0]])
        if len(own) > MAX_TRACKS or len(tracks) > MAX_TRACKS:
            raise InputError(f"{table.path}: has more than the supported {MAX_TRACKS} faces by frame {frame}")
        if (_distances(own, own, centres, sizes) < _SAME_PLACE).sum() > len(own):
            line = table.cells.index[own[-1]]
            raise InputError(f"{table.path}, line {line}: frame {frame} has one face twice; keep one recording's rows")

        latest = np.array([track.rows[-1] for track in tracks], int)
        distances = _distances(own, latest, centres, sizes)
        waiting = set(range(len(own)))
        for place, number in sorted(np.argwhere(distances < _LONGEST_STEP).tolist(), key=lambda pair: distances[*pair]):
            if place in waiting and frame not in tracks[number].frames:
                waiting.remove(place)
                tracks[number].rows.append(int(own[place]))
                tracks[number].frames.add(frame)
        tracks += [_Track([int(own[place])], {frame}) for place in sorted(waiting)]
    return tracks


def _distances(rows: np.ndarray, others: np.ndarray, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`(rows, others)`, in face sizes. Faces of very different sizes are infinitely far apart."""
    larger = np.maximum.outer(sizes[rows], sizes[others])
    smaller = np.minimum.outer(sizes[rows], sizes[others])
    apart = np.linalg.norm(centres[rows, None] - centres[others], axis=-1) / larger
    return np.where(larger <= _SIZE_RATIO * smaller, apart, np.inf)


def _rejoined(tracks: list[_Track], sizes: np.ndarray) -> list[_Track]:
    """Longest first. A face that jumped starts a new track, which goes back to the only one that it can continue."""
    joined: list[_Track] = []
    for track in sorted(tracks, key=lambda track: -len(track.rows)):
        size = np.median(sizes[track.rows])
        free = [other for other in joined if other.frames.isdisjoint(track.frames)]
        owners = [other for other in free if 1 / _SIZE_RATIO <= np.median(sizes[other.rows]) / size <= _SIZE_RATIO]
        if len(owners) == 1:
            owners[0].rows += track.rows
            owners[0].frames |= track.frames
        else:
            joined.append(track)
    return sorted(joined, key=lambda track: -len(track.rows))


def _strays_note(path: Path, strays: list[_Track]) -> str:
    frames = sorted({frame for track in strays for frame in track.frames})
    shown = ", ".join(map(str, frames[:_FRAMES_NAMED])) + (", ..." if len(frames) > _FRAMES_NAMED else "")
    return f"{path}: another face, too brief to be a person's, is left out in frame {shown}"
