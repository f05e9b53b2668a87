"""Telling recordings apart by their content alone, so that a copy is the same recording and a namesake is not.

Answers files hold these digests. Unlike a cache's key, the recipe must never change.
"""

import hashlib
from pathlib import Path

from torchmes.errors import InputError
from torchmes.io.finder import IMAGE_SUFFIXES, visible_files

# About a megabyte of a file, so that a corpus of terabytes opens in seconds.
_PIECES, _PIECE_BYTES = 16, 2**16
_IMAGES_READ = 16


def fingerprint(path: Path) -> str | None:
    """The digest of the video, log or folder of frames at `path`, or None if that cannot be read."""
    try:
        if not path.is_dir():
            return _of_file(path)
        images = sorted(visible_files(path, IMAGE_SUFFIXES))
        step = len(images) // _IMAGES_READ + 1
        digests = [_of_file(image) for image in images[::step]]
    except (OSError, InputError):
        return None
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


def _of_file(path: Path) -> str:
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    step = max(size // _PIECES, _PIECE_BYTES)
    with path.open("rb") as file:
        for start in range(0, size, step):
            file.seek(start)
            digest.update(file.read(_PIECE_BYTES))
    return digest.hexdigest()
