"""The CPU half of extraction: decode, follow the face, align and crop."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from torchmes.errors import InputError
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.given_landmarks import check_length, follow_checked
from torchmes.face.alignment import aligned
from torchmes.face.boxes import prefiltered, to_cutout, warped
from torchmes.face.finder import face_finder
from torchmes.face.regions import CROP_PX, DLIB_68, HALVES, STEADY_POINTS, TEMPLATE, region_centres
from torchmes.face.tracking import FaceTracker, Sighting
from torchmes.io.landmarks import read_landmarks
from torchmes.io.recording import Recording
from torchmes.io.timeline import even_rows, stride_for
from torchmes.motion.record import Seen
from torchmes.motion.settings import Extraction

_CHUNK_ROWS = 64
_WARPED_AT_ONCE = 8  # few enough to stay in the cache
_NO_BOX = np.array([0.0, 0.0, CROP_PX, 0.0])
_EDGE_MARGIN_PX = 2  # of the crop
_NO_COVER, _NO_SKIN = np.full(len(HALVES), np.nan), np.full(3, np.nan)
_NOVELTY_SAMPLES = 48  # along a side of the crop; an eye gets about 20


@dataclass(frozen=True)
class _Cropped:
    """A sighting without its full picture."""

    frame: int
    time_s: float
    seen: Seen
    track: int
    faces: int
    box: np.ndarray
    mesh: np.ndarray
    picture_size: tuple[int, int]
    part: tuple[np.ndarray, np.ndarray] | None
    cover: np.ndarray
    skin: np.ndarray
    novelty: float


def crop_chunks(
    recording: Recording, settings: Extraction, *, weights: Path | None = None, threads: int = 1
) -> Generator[Chunk, None, None]:
    """A recording as chunks of aligned crops. Each starts with the rows that its pairs reach back to.

    Args:
        recording: The frames, and perhaps the user's own landmarks.
        settings: How to follow and crop the face.
        weights: The face models' folder, in place of the cache.
        threads: For decoding.
    """
    source = recording.open(threads=threads)
    stride = stride_for(source.fps, settings.analysis_hz)
    rate_hz = source.fps / stride
    lags = settings.lags(rate_hz)
    rows = even_rows(source.frames(), fps=source.fps, stride=stride)

    landmarks = read_landmarks(recording.landmarks) if recording.landmarks else recording.points
    is_array = recording.points is not None
    if landmarks is None:
        sightings = FaceTracker(face_finder(weights), rate_hz=rate_hz, face=settings.face).follow(rows)
    else:
        if source.frame_count:  # an iterator's is known only at its end
            check_length(landmarks, source, exactly=is_array)
        sightings = follow_checked(rows, source, landmarks, weights=weights)

    cropped = _cropped(aligned(sightings, settings.alignment, settings.pixelmatch, rate_hz=rate_hz))
    chunk = None
    while some := list(islice(cropped, max(_CHUNK_ROWS, *lags))):
        fresh = Chunk(_arrays(some, settings), 0, lags, rate_hz, source.fps, source.frame_count)
        chunk = fresh.after(chunk) if chunk else fresh
        yield chunk
    if chunk is None:
        raise InputError(f"{source.path}: is damaged: none of its frames can be read")
    if landmarks is not None:
        check_length(landmarks, source, exactly=is_array)


def _cropped(boxed: Iterable[tuple[Sighting, np.ndarray | None, int]]) -> Iterator[_Cropped]:
    earlier = None
    for sighting, box, track in boxed:
        row, mesh = sighting.row, sighting.mesh
        cover = _NO_COVER if sighting.cover is None else sighting.cover
        skin = _NO_SKIN if sighting.skin is None else sighting.skin
        if box is None or mesh is None or row.grey is None:
            seen = Seen.NO_PICTURE if row.grey is None else Seen.NO_FACE
            track, box, mesh, size, part, novelty = -1, _NO_BOX, TEMPLATE, (0, 0), None, np.inf
        else:
            seen, size = Seen.FACE, (row.grey.shape[1], row.grey.shape[0])
            part, novelty = prefiltered(row.grey, box, CROP_PX), _novelty(row.grey, earlier, box)
        yield _Cropped(row.frame, row.time_s, seen, track, sighting.faces, box, mesh, size, part, cover, skin, novelty)
        earlier = row.grey


def _novelty(grey: np.ndarray, earlier: np.ndarray | None, box: np.ndarray) -> float:
    """`Motion.novelty`. Single pixels are compared in place, as averaging would hide a live picture's noise."""
    if earlier is None or earlier.shape != grey.shape:
        return np.inf
    x, y, side, _ = box.tolist()
    step = max(1, round(side / _NOVELTY_SAMPLES))
    down, across = (slice(max(0, round(at - side / 2)), max(1, round(at + side / 2)), step) for at in (y, x))
    difference = np.abs(grey[down, across].astype(np.int16) - earlier[down, across])
    return float(difference.mean()) if difference.size else np.inf


def _arrays(rows: list[_Cropped], settings: Extraction) -> dict[str, np.ndarray]:
    def column(name: str, dtype: type) -> np.ndarray:
        return np.array([getattr(row, name) for row in rows], dtype)

    boxes, meshes, has_face = column("box", float), column("mesh", float), column("track", int) >= 0
    crops = np.zeros((len(rows), CROP_PX, CROP_PX), np.uint8)
    parts, places = [row.part for row in rows if row.part], np.flatnonzero(has_face)
    for first in range(0, len(parts), _WARPED_AT_ONCE):
        some = slice(first, first + _WARPED_AT_ONCE)
        crops[places[some]] = warped(parts[some], CROP_PX)[:, 0].round_().numpy()
    points = np.concatenate((region_centres(meshes, settings.placed_regions), meshes[:, STEADY_POINTS]), axis=1)
    in_crop, margin = to_cutout(points, boxes, CROP_PX), boxes[:, None, 2:3] * (_EDGE_MARGIN_PX / CROP_PX)
    in_view = (points[..., :2] >= margin) & (points[..., :2] < column("picture_size", int)[:, None] - margin)
    return {
        "frame": column("frame", np.int32),
        "time_s": column("time_s", np.float64),
        "seen": column("seen", np.uint8),
        "track": column("track", np.int32),
        "faces": column("faces", np.int16),
        "box": np.where(has_face[:, None], boxes, np.nan).astype(np.float32),
        "landmarks": np.where(has_face[:, None, None], meshes[:, DLIB_68], np.nan).astype(np.float32),
        "cover": column("cover", np.float32),
        "skin": column("skin", np.float32),
        "novelty": column("novelty", np.float32),
        "crops": crops,
        "points": in_crop.astype(np.float32),
        "own_points": to_cutout(region_centres(meshes, settings.added_regions), boxes, CROP_PX).astype(np.float32),
        "in_view": (in_view & (in_crop[..., :2] >= 0) & (in_crop[..., :2] <= CROP_PX - 1)).all(-1),
    }
