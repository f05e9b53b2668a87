"""From a face's sightings to the arrays of a `Chunk`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from torchmes.face.alignment import Aligner
from torchmes.face.boxes import cropped, to_cutout
from torchmes.face.colours import crop_colours, nearest_samples
from torchmes.face.following import Sighting
from torchmes.face.regions import CROP_PX, DLIB_68, HALVES, STEADY_POINTS, TEMPLATE, region_centres
from torchmes.motion.record import Seen
from torchmes.motion.settings import Extraction

_EDGE_MARGIN_PX = 2  # of the crop; nearer to the picture's edge, flow is measured on repeated pixels
_NOVELTY_SAMPLES = 48  # along a side of the crop; an eye gets about 20
_NO_BOX = np.array([0.0, 0.0, CROP_PX, 0.0])
_NO_CROP = np.zeros((CROP_PX, CROP_PX), np.uint8)
_NO_COVER = np.full(len(HALVES), np.nan)
_NO_SKIN = np.full(3, np.nan)


@dataclass(frozen=True)
class CroppedRow:
    """A sighting with its crop, and without its full picture. The defaults are those of a row without a face."""

    frame: int
    time_s: float
    seen: Seen
    faces: int
    track: int = -1
    box: np.ndarray = field(default_factory=lambda: _NO_BOX)
    mesh: np.ndarray = field(default_factory=lambda: TEMPLATE)
    crop: np.ndarray = field(default_factory=lambda: _NO_CROP)
    picture_size: tuple[int, int] = (0, 0)
    cover: np.ndarray | None = None
    skin: np.ndarray | None = None
    colours: np.ndarray | None = None
    novelty: float = np.inf


def crop_row(sighting: Sighting, aligner: Aligner, earlier: np.ndarray | None, *, colours: bool) -> CroppedRow:
    """All that is kept of a row's picture.

    Args:
        sighting: The row, and the face in it if there is one.
        aligner: That face's.
        earlier: The grey picture of the row before, if it has one.
        colours: Whether to sample the crop's colours too.
    """
    row = sighting.row
    if row.picture is None or row.grey is None:
        return CroppedRow(row.frame, row.time_s, Seen.NO_PICTURE, sighting.faces)
    if sighting.mesh is None:
        return CroppedRow(row.frame, row.time_s, Seen.NO_FACE, sighting.faces)
    box, track = aligner.place(row.picture, sighting.mesh, sighting.track)
    height, width = row.grey.shape
    return CroppedRow(
        row.frame,
        row.time_s,
        Seen.FACE,
        sighting.faces,
        track,
        box,
        sighting.mesh,
        crop=cropped(row.grey, box, CROP_PX),
        picture_size=(width, height),
        cover=sighting.cover,
        skin=sighting.skin,
        colours=crop_colours(row.picture, box) if colours else None,
        novelty=_novelty(row.grey, earlier, box),
    )


def _novelty(grey: np.ndarray, earlier: np.ndarray | None, box: np.ndarray) -> float:
    """`Motion.novelty`. Single pixels are compared in place, as averaging would hide a live picture's noise."""
    if earlier is None or earlier.shape != grey.shape:
        return np.inf
    x, y, side, _ = box.tolist()
    step = max(1, round(side / _NOVELTY_SAMPLES))
    down = slice(max(0, round(y - side / 2)), max(1, round(y + side / 2)), step)
    across = slice(max(0, round(x - side / 2)), max(1, round(x + side / 2)), step)
    samples = grey[down, across]
    return cv2.norm(samples, earlier[down, across], cv2.NORM_L1) / samples.size if samples.size else np.inf


def as_arrays(rows: Sequence[CroppedRow], settings: Extraction, *, colours: bool) -> dict[str, np.ndarray]:
    """`Chunk.rows` for the `rows`, with the regions that `settings` place. With `colours`, it has those too."""

    def column(name: str, dtype: type, absent: np.ndarray | None = None) -> np.ndarray:
        values = [getattr(row, name) for row in rows]
        return np.array([absent if value is None else value for value in values], dtype)

    boxes = column("box", float)
    meshes = column("mesh", float)
    has_face = column("seen", int) == Seen.FACE

    points = np.concatenate((region_centres(meshes, settings.placed_regions), meshes[:, STEADY_POINTS]), axis=1)
    crop_points = to_cutout(points, boxes, CROP_PX)
    own_points = to_cutout(region_centres(meshes, settings.added_regions), boxes, CROP_PX)
    margin = boxes[:, None, 2:3] * (_EDGE_MARGIN_PX / CROP_PX)
    picture_sizes = column("picture_size", int)[:, None]
    in_picture = (points[..., :2] >= margin) & (points[..., :2] < picture_sizes - margin)
    in_crop = (crop_points[..., :2] >= 0) & (crop_points[..., :2] <= CROP_PX - 1)

    arrays = {
        "frame": column("frame", np.int32),
        "time_s": column("time_s", np.float64),
        "seen": column("seen", np.uint8),
        "track": column("track", np.int32),
        "faces": column("faces", np.int16),
        "box": np.where(has_face[:, None], boxes, np.nan).astype(np.float32),
        "landmarks": np.where(has_face[:, None, None], meshes[:, DLIB_68], np.nan).astype(np.float32),
        "cover": column("cover", np.float32, _NO_COVER),
        "skin": column("skin", np.float32, _NO_SKIN),
        "novelty": column("novelty", np.float32),
        "crops": column("crop", np.uint8),
        "points": crop_points.astype(np.float32),
        "own_points": own_points.astype(np.float32),
        "in_view": (in_picture & in_crop).all(-1),
    }
    if colours:
        arrays["colours"] = nearest_samples([row.colours for row in rows], arrays["crops"])
    return arrays
