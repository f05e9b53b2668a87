"""Writing files so that a crash never leaves half of one."""

import hashlib
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torchmes.errors import OutputError

PARTIAL_PREFIX = ".partial-"
_LONGEST_NAME_BYTES = 200


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it once the block has ended well."""
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written ({error.strerror or error})") from error


def write_bytes(path: Path, content: bytes) -> None:
    """Write `content` to `path`, whole or not at all."""
    with written_whole(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` as UTF-8, whole or not at all."""
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def file_name(video: str, suffix: str) -> str:
    """A file name of its own for each video's name, which cannot leave its folder.

    >>> file_name("s1/a b", ".npy"), file_name("..", ".npy")
    ('s1%2Fa b.npy', '%2E..npy')
    """
    safe = re.sub(r'^\.|[\x00-\x1f/\\:*?"<>|%]', lambda found: f"%{ord(found[0]):02X}", video)
    if len(encoded := os.fsencode(safe)) > _LONGEST_NAME_BYTES:
        safe = f"{safe[: _LONGEST_NAME_BYTES // 5]}-{hashlib.sha256(encoded).hexdigest()[:16]}"
    return safe + suffix


def check_writable(folder: Path) -> None:
    """Fail before the work, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written ({error.strerror})") from error
