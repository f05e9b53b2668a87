"""Following one face through a video."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from torchmes.face.beats import KEYFRAME_STEP_S, TILE_SEARCH_STEP_S, Beat, spans
from torchmes.face.boxes import same_place
from torchmes.face.finder import FaceFinder, Fit
from torchmes.face.following import Sighting, followed, look, traced_back
from torchmes.io.timeline import Row

_SURVEY_STEP_S = 8.0  # how often other faces are looked for; a look runs the detector a dozen times
_SAME_SCENE_CORRELATION = 0.5  # pictures that are less alike lie on two sides of a cut


class FaceTracker:
    """Follows one face, and finds it again when it is lost.

    Args:
        finder: The face models.
        rate_hz: Rows per second.
        face: Follow the n-th face from the picture's left, from 1. Without it, the largest.
        keyframe_step_s: The longest time between two fits of the mesh. With 0, every row is fitted.
    """

    def __init__(
        self, finder: FaceFinder, *, rate_hz: float, face: int | None = None, keyframe_step_s: float = KEYFRAME_STEP_S
    ) -> None:
        self._finder = finder
        self._face = face
        self._keyframes = Beat.every(keyframe_step_s, rate_hz)
        self._tile_searches = Beat.every(TILE_SEARCH_STEP_S, rate_hz)
        self._surveys = Beat.every(_SURVEY_STEP_S, rate_hz)
        self._tracks = itertools.count()
        # All that the tracker remembers. `state` must cover each.
        self._before: Sighting | None = None
        self._last_box: np.ndarray | None = None
        self._bystanders: list[np.ndarray] = []
        self._scene = np.zeros(0)

    def follow(self, rows: Iterable[Row]) -> Iterator[Sighting]:
        """A sighting for each of the `rows`. It reads ahead no further than the next keyframe."""
        for span in spans(rows, self._keyframes):
            if span[0].picture is None:
                self._before = None
                yield Sighting(span[0])
            else:
                sightings = self._span(span)
                self._before = sightings[-1]
                yield from sightings

    def recall(self, row: Row) -> None:
        """Before following from the middle of a video, note from its first `row` which face is the one to follow."""
        if row.picture is not None:
            self._search(row, tiles=True)

    def state(self) -> bytes:
        """All that the tracker remembers, but for its count of tracks.

        Two trackers that have the same state after the same keyframe give the same sightings from there on.
        """
        before = self._before
        seen = [before.mesh, before.cover, np.array(before.faces)] if before else []
        remembered = [*seen, self._last_box, self._scene, *self._bystanders]
        return b"|".join(b"" if one is None else one.tobytes() for one in remembered)

    def _span(self, rows: list[Row]) -> list[Sighting]:
        """Sightings up to the next keyframe, which is the last of the `rows`."""
        before = self._before
        keyframe = rows[-1]
        is_missing = before is not None and before.mesh is None
        sightings = followed(self._finder, before, rows) if before and not is_missing else []
        if sightings:
            self._last_box = sightings[-1].box
        earlier = before.row if before else None

        if len(sightings) < len(rows):
            fit, faces = self._search(keyframe, tiles=not is_missing or self._tile_searches.falls(earlier, keyframe))
            found = Sighting.of(keyframe, fit, next(self._tracks), faces) if fit else Sighting(keyframe, faces=faces)
            return [*sightings, *traced_back(self._finder, found, rows[len(sightings) : -1]), found]
        if self._surveys.falls(earlier, keyframe):
            others = self._finder.search(keyframe, thorough=self._face is not None, known=[sightings[-1].box])
            self._note_scene(keyframe, others)
            sightings[-1] = replace(sightings[-1], faces=len(others) + 1)
        return sightings

    def _search(self, row: Row, *, tiles: bool) -> tuple[Fit | None, int]:
        """The face to follow, if it is in the `row`, and how many faces there are."""
        assert row.grey is not None
        last_box = self._last_box
        near = [] if last_box is None else [last_box]
        fits = self._finder.search(row, tiles=tiles, thorough=self._face is not None, near=near)
        if last_box is not None and self._scene @ look(row.grey) > _SAME_SCENE_CORRELATION:
            fit = self._returning(fits, last_box)
        else:
            fit = self._chosen(fits)
        if fit:
            self._last_box = fit.box
            self._note_scene(row, [other for other in fits if other is not fit])
        return fit, len(fits)

    def _note_scene(self, row: Row, bystanders: list[Fit]) -> None:
        assert row.grey is not None
        self._bystanders = [fit.box for fit in bystanders]
        self._scene = look(row.grey)

    def _returning(self, fits: list[Fit], last_box: np.ndarray) -> Fit | None:
        """The face nearest the lost one. Someone who was already beside it does not take its place."""
        newcomers = [fit for fit in fits if not any(same_place(fit.box, box) for box in self._bystanders)]
        return min(newcomers, key=lambda fit: np.abs(fit.box - last_box)[:3].sum(), default=None)

    def _chosen(self, fits: list[Fit]) -> Fit | None:
        """The face that was asked for, among `fits` that come largest first."""
        if self._face is not None:
            from_left = sorted(fits, key=lambda fit: fit.box[0])
            fits = from_left[self._face - 1 :]
        return fits[0] if fits else None
