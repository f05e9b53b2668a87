"""Face crops that extraction has made anyway, kept for the report so that it need not decode the video again."""

import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from torchmes.face.colours import COLOURS_PX
from torchmes.face.regions import CROP_PX

TILE = np.dtype([("crops", np.uint8, (CROP_PX, CROP_PX)), ("colours", np.uint8, (COLOURS_PX, COLOURS_PX, 3))])
"""One frame of a clip: the grey crop and its `crop_colours`, named as in a chunk's rows."""
MOST_BYTES = 2 << 30
"""About an hour of video. Clips of what comes later are cut from the source."""
_SHARE_OF_FREE_DISK = 0.1  # the run's results must still fit


class _Block(NamedTuple):
    """N tiles that lie one after another in the file."""

    position: int
    frames: np.ndarray
    """`(N,)`, ascending."""
    boxes: np.ndarray
    """`(N, 4)`, which tell the faces of one frame apart."""


class KeptCrops:
    """Keeps them in a file without a name, which is gone when it is closed or the process dies. Threads may share it.

    Args:
        folder: A folder on the disk that is to hold the file.
    """

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115 - see `close`
        self._room = min(MOST_BYTES, int(_SHARE_OF_FREE_DISK * shutil.disk_usage(folder).free))
        self._used = 0
        self._lock = threading.Lock()
        self._blocks: defaultdict[str, list[_Block]] = defaultdict(list)

    def add(self, video: str, rows: Mapping[str, np.ndarray]) -> None:
        """Keep the crops in a chunk's `rows` of `video`, if there is room."""
        size = len(rows["frame"]) * TILE.itemsize
        if not size or self._used + size > self._room:
            return
        tiles = np.empty(len(rows["frame"]), TILE)
        tiles["crops"] = rows["crops"]
        tiles["colours"] = rows["colours"]
        with self._lock, suppress(OSError):  # what is not kept is cut from the source
            position = self._file.seek(self._used)
            if self._file.write(tiles.view(np.uint8).data) == size:
                self._blocks[video].append(_Block(position, rows["frame"].copy(), rows["box"].copy()))
                self._used += size

    def tiles(self, video: str, frames: np.ndarray, boxes: np.ndarray) -> np.ndarray | None:
        """`(N,)` of `TILE`, for `(N,)` ascending `frames` of `video` and their `(N, 4)` `boxes`. None if one lacks."""
        tiles = np.empty(len(frames), TILE)
        is_found = np.zeros(len(frames), bool)
        with self._lock:
            for block in self._blocks[video]:
                if block.frames[0] > frames[-1] or block.frames[-1] < frames[0]:
                    continue
                same = (frames[:, None] == block.frames) & (boxes[:, None] == block.boxes).all(-1)
                for place, row in np.argwhere(same).tolist():
                    self._file.seek(block.position + row * TILE.itemsize)
                    tiles[place] = np.frombuffer(self._file.read(TILE.itemsize), TILE)[0]
                    is_found[place] = True
        return tiles if is_found.all() else None

    def close(self) -> None:
        """Delete the file."""
        self._file.close()
