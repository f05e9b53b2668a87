"""Strips of face crops, cut from the source again and cached."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from torchmes.corpus.recording import Recording
from torchmes.errors import InputError
from torchmes.io.files import write_bytes
from torchmes.io.sources import open_source
from torchmes.motion.record import Motion

CLIP_PX = 144
_QUALITY = 78


def _key(motion: Motion, rows: np.ndarray) -> str:
    shown = (getattr(motion, name).cpu().numpy()[rows].tobytes() for name in ("frame", "box", "thumbnail"))
    return hashlib.sha256(b"".join(shown)).hexdigest()[:32] + ".jpg"


class ClipCache:
    """Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._used = folder, set[str]()

    def strips(self, recording: Recording, motion: Motion, wanted: Sequence[np.ndarray]) -> list[bytes]:
        """A JPEG of each list of rows, side by side. The source is read once, and only if one is not cached."""
        keys = [_key(motion, rows) for rows in wanted]
        self._used.update(keys)
        folder = self._folder
        strips = {key: (folder / key).read_bytes() for key in keys if folder and (folder / key).exists()}
        if missing := {key: rows for key, rows in zip(keys, wanted, strict=True) if key not in strips}:
            for key, strip in zip(missing, _cut(recording, motion, list(missing.values())), strict=True):
                strips[key] = strip
                if folder:
                    write_bytes(folder / key, strip)
        return [strips[key] for key in keys]

    def prune(self) -> None:
        """Faces that the report no longer shows do not stay behind."""
        for path in self._folder.glob("[0-9a-f]" * 32 + ".jpg") if self._folder else ():
            if path.name not in self._used:
                path.unlink(missing_ok=True)


def _cut(recording: Recording, motion: Motion, wanted: Sequence[np.ndarray]) -> list[bytes]:
    import cv2

    from torchmes.face.boxes import cut_out

    frames, boxes = motion.frame.cpu().numpy(), motion.box.cpu().double().numpy()
    box_of = {int(frames[row]): boxes[row] for rows in wanted for row in rows}
    shown = [frames[rows].tolist() for rows in wanted]
    waiting = sorted(range(len(shown)), key=lambda place: shown[place][-1], reverse=True)
    crops, strips = dict[int, np.ndarray](), [b""] * len(shown)
    with closing(open_source(recording.path, fps=recording.fps, threads=2).frames()) as source:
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
