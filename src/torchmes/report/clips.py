"""Strips of face crops, cut from the source again and cached."""

import hashlib
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from torchmes.errors import InputError
from torchmes.io.files import write_bytes
from torchmes.io.manifest import CLIPS_FOLDER
from torchmes.io.output import OutputFolder
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion

CLIP_PX = 144
_QUALITY = 78


def _key(motion: Motion, rows: np.ndarray) -> str:
    shown = (getattr(motion, name).cpu().numpy()[rows].tobytes() for name in ("frame", "box", "thumbnail"))
    return hashlib.sha256(b"".join(shown)).hexdigest()[:32] + ".jpg"


class ClipCache:
    """Gives strips, and keeps them in the run's `folder` for the next run. Without a folder, none is kept."""

    def __init__(self, folder: OutputFolder | None = None) -> None:
        self._folder = folder

    def strips(self, recording: Recording, motion: Motion, wanted: Sequence[np.ndarray]) -> list[bytes]:
        """A JPEG of each list of `wanted` rows of `motion`, side by side. `recording` is read only for new ones."""
        keys = [_key(motion, rows) for rows in wanted]
        strips = {key: strip for key in keys if (strip := self._earlier(key))}
        if missing := {key: rows for key, rows in zip(keys, wanted, strict=True) if key not in strips}:
            strips |= zip(missing, _cut(recording, motion, list(missing.values())), strict=True)
        if self._folder:
            for key, strip in strips.items():
                write_bytes(self._folder / f"{CLIPS_FOLDER}/{key}", strip)
        return [strips[key] for key in keys]

    def _earlier(self, key: str) -> bytes | None:
        path = self._folder.path / CLIPS_FOLDER / key if self._folder else None
        return path.read_bytes() if path and path.is_file() else None


def _cut(recording: Recording, motion: Motion, wanted: Sequence[np.ndarray]) -> list[bytes]:
    import cv2

    from torchmes.face.boxes import cut_out

    frames, boxes = motion.frame.cpu().numpy(), motion.box.cpu().double().numpy()
    box_of = {int(frames[row]): boxes[row] for rows in wanted for row in rows}
    shown = [frames[rows].tolist() for rows in wanted]
    waiting = sorted(range(len(shown)), key=lambda place: shown[place][-1], reverse=True)
    crops, strips = dict[int, np.ndarray](), [b""] * len(shown)
    with closing(recording.open(threads=2).frames(min(box_of))) as source:
        for frame in (frame for frame in source if frame.index in box_of):
            crop = cut_out(frame.picture.rgb(), box_of[frame.index][None], CLIP_PX)
            crops[frame.index] = crop[0].flip(0).permute(1, 2, 0).round().byte().numpy()
            while crops.keys() >= set(shown[waiting[-1]]):
                strip = np.hstack([crops[index] for index in shown[waiting[-1]]])
                strips[waiting.pop()] = cv2.imencode(".jpg", strip, (cv2.IMWRITE_JPEG_QUALITY, _QUALITY))[1].tobytes()
                if not waiting:
                    return strips
                earliest = min(shown[place][0] for place in waiting)
                crops = {index: kept for index, kept in crops.items() if index >= earliest}
    raise InputError(f"{recording.path}: lacks frames that the motion of {motion.video} has")
