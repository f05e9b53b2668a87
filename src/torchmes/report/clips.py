"""Strips of face crops: from the last run's report, from this run's extraction, or cut from the source again."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from torchmes.errors import InputError
from torchmes.face.colours import coloured, crop_colours
from torchmes.face.regions import CROP_PX
from torchmes.io.files import write_bytes
from torchmes.io.frames import Picture
from torchmes.io.manifest import CLIPS_FOLDER
from torchmes.io.output import OutputFolder
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.report.kept_crops import TILE, KeptCrops

_JPEG_QUALITY = 82  # by eye, the least at which a faint movement is not lost among blocks


class ClipCache:
    """Gives strips.

    Args:
        folder: The run's, in which they are kept for the next run. Without it, none is kept.
        kept: The crops of this run's extraction.
    """

    def __init__(self, folder: OutputFolder | None = None, kept: KeptCrops | None = None) -> None:
        self._folder = folder
        self._kept = kept

    def strips(self, recording: Recording, motion: Motion, wanted: Sequence[np.ndarray]) -> list[bytes]:
        """A JPEG of square crops side by side, for each array in `wanted`.

        Args:
            recording: It is read only for crops that are not at hand.
            motion: The recording's.
            wanted: Ascending rows of `motion`. One without a face shows the place where the face last was.
        """
        frames = motion.frame.cpu().numpy()
        boxes = _held_boxes(motion)
        thumbnails = motion.thumbnail.cpu().numpy()
        names = [_name(frames[rows], boxes[rows], thumbnails[rows]) for rows in wanted]
        strips: dict[str, bytes] = {}
        missing: dict[str, np.ndarray] = {}
        for name, rows in zip(names, wanted, strict=True):
            if strip := self._earlier(name) or self._extracted(motion.video, frames[rows], boxes[rows]):
                strips[name] = strip
            else:
                missing[name] = rows
        if missing:
            strips.update(_cut(recording, frames, boxes, missing))
        if self._folder:
            for name, strip in strips.items():
                write_bytes(self._folder / f"{CLIPS_FOLDER}/{name}", strip)
        return [strips[name] for name in names]

    def _earlier(self, name: str) -> bytes | None:
        path = self._folder.path / CLIPS_FOLDER / name if self._folder else None
        return path.read_bytes() if path and path.is_file() else None

    def _extracted(self, video: str, frames: np.ndarray, boxes: np.ndarray) -> bytes | None:
        tiles = self._kept.tiles(video, frames, boxes) if self._kept else None
        return None if tiles is None else _strip(tiles)


def _held_boxes(motion: Motion) -> np.ndarray:
    """`(T, 4)`: each row's box, or else the last one before it, or else the first."""
    boxes = motion.box.cpu().numpy()
    has_box = ~np.isnan(boxes[:, 0])
    own_rows = np.where(has_box, np.arange(len(boxes)), has_box.argmax())
    return boxes[np.maximum.accumulate(own_rows)]


def _name(*shown: np.ndarray) -> str:
    """A strip's file name, from all that decides what it shows."""
    content = b"".join(values.tobytes() for values in shown) + f"{TILE} {_JPEG_QUALITY}".encode()
    return hashlib.sha256(content).hexdigest()[:32] + ".jpg"


def _strip(tiles: np.ndarray) -> bytes:
    import cv2

    rgb = np.hstack(coloured(tiles["crops"], tiles["colours"]))
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))
    return encoded.tobytes()


def _tile(picture: Picture, box: np.ndarray) -> tuple[np.ndarray | int, np.ndarray | int]:
    """The fields of a `TILE`, as extraction makes them. A picture that cannot be read is black."""
    from torchmes.face.boxes import cropped

    grey = picture.grey()
    if grey is None:
        return 0, 0
    return cropped(grey, box, CROP_PX), crop_colours(picture, box)


def _cut(
    recording: Recording, frames: np.ndarray, boxes: np.ndarray, wanted: dict[str, np.ndarray]
) -> Iterator[tuple[str, bytes]]:
    """Each `wanted` name with its strip, from one pass over the source. Only unfinished strips are held as pixels."""
    uses: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
    box_of = {}
    for name, rows in wanted.items():
        for place, row in enumerate(rows.tolist()):
            uses[int(frames[row])].append((name, place))
            box_of[int(frames[row])] = boxes[row].astype(float)
    unfinished: dict[str, np.ndarray] = {}
    lacking = Counter({name: len(rows) for name, rows in wanted.items()})
    with closing(recording.open().frames_at(sorted(uses))) as source:
        for frame in source:
            tile = _tile(frame.picture, box_of[frame.index])
            for name, place in uses.pop(frame.index):
                if name not in unfinished:
                    unfinished[name] = np.zeros(len(wanted[name]), TILE)
                unfinished[name][place] = tile
                lacking[name] -= 1
                if not lacking[name]:
                    yield name, _strip(unfinished.pop(name))
    if uses:
        raise InputError(f"{recording.path}: lacks frame {min(uses)}, which its motion has")
