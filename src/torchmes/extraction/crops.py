"""The CPU half of extraction: decode, follow the face, align and crop. It runs without torch."""

import hashlib
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from torchmes.errors import InputError
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.rows import CroppedRow, as_arrays, crop_row
from torchmes.face.alignment import Aligner
from torchmes.face.beats import KEYFRAME_STEP_S, Beat
from torchmes.face.colours import ROWS_PER_SAMPLE
from torchmes.face.finder import face_finder
from torchmes.face.following import Sighting
from torchmes.face.group import GroupTracker
from torchmes.face.tracking import FaceTracker
from torchmes.io.frames import Source
from torchmes.io.recording import Recording
from torchmes.io.timeline import Row, even_rows, stride_for
from torchmes.motion.settings import ALL_FACES, Extraction

_KEYFRAMES_PER_CHUNK = 8  # about 100 rows: few of them are context, and a batch's crops stay in the cache
_Slots = dict[int, Sighting]
"""One row's sightings by `Chunk.slot`. Slot 0 is always there."""


def crop_chunks(
    recording: Recording,
    settings: Extraction,
    *,
    weights: Path | None = None,
    threads: int = 1,
    first_frame: int = 0,
    colours: bool = False,
) -> Generator[Chunk, None, None]:
    """A recording as chunks of aligned crops. Each starts with the rows that its pairs reach back to.

    Args:
        recording: The frames, and perhaps the user's own landmarks.
        settings: How to follow and crop the face.
        weights: The face models' folder, in place of the cache.
        threads: For decoding.
        first_frame: Where to start, for a reading that `extraction.relay` joins to others.
        colours: Whether the chunks also get `colours`, as `face.colours.crop_colours` samples them.
    """
    source = recording.open(threads=threads)
    stride = stride_for(source.fps, settings.analysis_hz)
    rate_hz = source.fps / stride
    chunker = _Chunker(source, settings, rate_hz, colours=colours)
    with closing(source.frames(first_frame)) as frames:
        rows = even_rows(frames, fps=source.fps, stride=stride)
        if recording.landmarks or recording.points:
            yield from _by_landmarks(rows, chunker, recording, weights)
        elif settings.face == ALL_FACES:
            group = GroupTracker(face_finder(weights), rate_hz=rate_hz, origin=source.path)
            yield from chunker.chunks({0: Sighting(row, faces=len(seen))} | seen for row, seen in group.follow(rows))
        else:
            tracker = FaceTracker(face_finder(weights), rate_hz=rate_hz, face=settings.face)
            if first_frame:
                tracker.recall(_first_row(source))
            for chunk in chunker.chunks({0: sighting} for sighting in tracker.follow(rows)):
                yield replace(chunk, state=_state(chunk, tracker))


def _by_landmarks(
    rows: Iterable[Row], chunker: "_Chunker", recording: Recording, weights: Path | None
) -> Iterator[Chunk]:
    # Tables are slow to import, and few runs need them.
    from torchmes.extraction.given_landmarks import check_length, follow_checked, given_landmarks, landmark_notes

    source = chunker.source
    landmarks = given_landmarks(recording, chunker.settings)
    notes = landmark_notes(landmarks, weights)
    check = partial(check_length, landmarks, source, exactly=recording.points is not None)
    if source.frame_count:  # an iterator's is known only at its end
        check()
    for chunk in chunker.chunks({0: sighting} for sighting in follow_checked(rows, landmarks, weights=weights)):
        yield replace(chunk, notes=notes)
    check()


def _first_row(source: Source) -> Row:
    with closing(source.frames()) as frames:
        return next(even_rows(frames, fps=source.fps, stride=1))


def _state(chunk: Chunk, tracker: FaceTracker) -> str:
    """`Chunk.state`: the tracker's memory, and the rows that the next chunk starts with."""
    tail = {name: values[-max(chunk.lags) :] for name, values in chunk.rows.items()}
    tracks = tail["track"]
    tail["track"] = np.where(tracks < 0, -1, tracks.max() - tracks)  # each reading counts its tracks from its start
    digest = hashlib.sha256(tracker.state())
    for values in tail.values():
        digest.update(values.tobytes())
    return digest.hexdigest()


class _Chunker:
    """Crops a video's sightings, and cuts them into chunks. Those end at keyframes, by the video's clock."""

    def __init__(self, source: Source, settings: Extraction, rate_hz: float, *, colours: bool) -> None:
        self.source = source
        self.settings = settings
        self._rate_hz = rate_hz
        self._colours = colours
        self._ends = Beat(_KEYFRAMES_PER_CHUNK * Beat.every(KEYFRAME_STEP_S, rate_hz).rows, rate_hz)

    def chunks(self, sightings: Iterable[_Slots]) -> Iterator[Chunk]:
        """For each stretch of rows, a chunk of each slot that occurs in it."""
        earlier: dict[int, Chunk] = {}
        for stretch in self._stretches(sightings):
            slots = sorted({slot for by_slot in stretch for slot in by_slot})
            chunks = {slot: self._chunk(stretch, slot) for slot in slots}
            if earlier:
                chunks = {slot: chunk.after(earlier.get(slot, earlier[0])) for slot, chunk in chunks.items()}
            yield from chunks.values()
            earlier = chunks
        if not earlier:
            raise InputError(f"{self.source.path}: is damaged: none of its frames can be read")

    def _stretches(self, sightings: Iterable[_Slots]) -> Iterator[list[dict[int, CroppedRow]]]:
        """Each is given as soon as its last row is read, so the tracker is then no further than that row."""
        new_aligner = partial(Aligner, self.settings.alignment, self.settings.pixelmatch, rate_hz=self._rate_hz)
        aligners: defaultdict[int, Aligner] = defaultdict(new_aligner)
        stretch = []
        earlier: Row | None = None
        for by_slot in sightings:
            grey = earlier.grey if earlier else None
            row = by_slot[0].row
            colours = self._colours and round(row.time_s * self._rate_hz) % ROWS_PER_SAMPLE == 0
            stretch.append(
                {slot: crop_row(one, aligners[slot], grey, colours=colours) for slot, one in by_slot.items()}
            )
            if earlier and self._ends.falls(earlier, row):
                yield stretch
                stretch = []
            earlier = row
        if stretch:
            yield stretch

    def _chunk(self, stretch: list[dict[int, CroppedRow]], slot: int) -> Chunk:
        rows = [by_slot.get(slot, by_slot[0]) for by_slot in stretch]
        arrays = as_arrays(rows, self.settings, colours=self._colours)
        lags = self.settings.lags(self._rate_hz)
        return Chunk(arrays, 0, lags, self._rate_hz, self.source.fps, self.source.frame_count, slot)
