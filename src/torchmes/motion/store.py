"""`Motion` on disk, keyed by the input and the extraction settings."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from torchmes.config import as_dict, changed, validated
from torchmes.errors import InputError
from torchmes.io.files import PARTIAL_PREFIX, written_whole
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction

FORMAT_VERSION = 2
"""Format 2 adds fields to format 1, which still opens."""
EXTRACTOR_REVISION = 3
"""Part of the key. `tests/motion/test_revision.py` fails whenever the code that makes `Motion` changes, and says when
to raise this."""
_HEADER = "torchmes.motion"
_HEADER_FIELDS = ("video", "fps", "frame_count", "rate_hz", "lags", "person", "person_count", "notes")
_SAMPLE_BYTES = 2**16
_SAMPLES = 16  # about a megabyte of a file, so that a corpus of terabytes is keyed in seconds
_FACE_CROP_FILES = ("*.33b456b9c3f7ebd3.features", "*.c703ba942c0f2fa7.features")
"""The baselines of version 0.1.0 cached face crops under these names. A store holds no pictures, so they go."""
_ABANDONED_AFTER_S = 24 * 3600  # no motion file takes this long to write


def save_motion(motion: Motion, path: Path | str) -> None:
    """Write `motion` to a safetensors file at `path`, whole or not at all."""
    header = {name: getattr(motion, name) for name in _HEADER_FIELDS}
    header |= {"version": FORMAT_VERSION, "settings": as_dict(motion.settings)}
    tensors = {name: tensor.contiguous() for name, tensor in motion.tensors().items()}
    with written_whole(Path(path)) as partial:
        try:
            save_file(tensors, partial, {_HEADER: json.dumps(header)})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def load_motion(path: Path | str) -> Motion:
    """The motion file at `path`, of any format so far. Its tensors are mapped, so only what is used is read."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()[_HEADER])
            if (version := header.pop("version")) not in range(1, FORMAT_VERSION + 1):
                raise InputError(f"{path}: has motion format {version}; upgrade torchmes to read it")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        header["lags"] = tuple(header["lags"])
        header["notes"] = tuple(header.get("notes", ()))
        header["settings"] = validated(Extraction, header["settings"], origin="its settings")
        return Motion(**header, **tensors, file=Path(path).absolute())
    except InputError:
        raise
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is not a whole motion file ({error})") from error


def save_people(motions: Sequence[Motion], path: Path) -> None:
    """Write the `motions` of one video's people: the first at `path`, and the others beside it."""
    for number in range(len(motions), 0, -1):  # the first comes last, as it is the one that runs look for
        save_motion(motions[number - 1], _persons_file(path, number))


def load_people(path: Path) -> list[Motion]:
    """What `save_people` wrote at `path`. If any file is missing, that is an `InputError`."""
    first = load_motion(path)
    others = range(2, (first.person_count or 1) + 1)
    return [first, *(load_motion(_persons_file(path, number)) for number in others)]


def _persons_file(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_stem(f"{path.stem}-{number}")


def input_identity(path: Path | None) -> object:
    """What tells the file or folder of frames at `path` from any other, and from itself after a change.

    It is made of sizes, times of change and samples of the content. The place is left out, so that a corpus can move.
    """
    if path is None:
        return None
    try:
        if path.is_file():
            return path.stat().st_size, path.stat().st_mtime_ns, _sampled(path, _SAMPLES)
        if not path.is_dir():
            raise InputError(f"{path}: no such file or folder")
        with os.scandir(path) as entries:
            visible = [entry for entry in entries if entry.is_file() and not entry.name.startswith(".")]
            files = sorted((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns) for entry in visible)
        # An archive may give uncompressed frames of different videos the same names, sizes and times.
        some = files[:: len(files) // _SAMPLES + 1]
        return files, [_sampled(path / name, 2) for name, _, _ in some]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


def _sampled(path: Path, samples: int) -> str:
    """A digest of evenly spread parts of a file, from its start to its end."""
    digest = hashlib.sha256()
    last_start = max(path.stat().st_size - _SAMPLE_BYTES, 0)
    with path.open("rb") as file:
        for sample in range(samples + 1):
            file.seek(last_start * sample // samples)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


class Store:
    """A `folder` of motion files that any number of runs may share, as files appear only when whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER_S:
                    partial.unlink()
        for pattern in _FACE_CROP_FILES:
            for crops in folder.glob(pattern):
                with suppress(OSError):  # the store may be another user's
                    crops.unlink()

    def path_for(self, source: Path, settings: Extraction, *, fps: float | None, landmarks: Path | None) -> Path:
        """Where a recording's motion is, or will be.

        Args:
            source: The video file or folder of frames.
            settings: Only those away from their defaults are in the key, so a new setting throws nothing away.
            fps: The rate that the user gave.
            landmarks: The user's file of points.
        """
        files = [input_identity(path) for path in (source, landmarks, settings.raft_weights)]
        checked = changed(replace(settings, raft_weights=None), {})  # 30 and 30.0 are one key
        described = as_dict(checked, only_changed=True)
        if settings.regions:
            described["regions"] = list(described["regions"].items())  # their order counts, and keys get sorted
        key = json.dumps([EXTRACTOR_REVISION, described, fps and float(fps), files], sort_keys=True)
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors"
