"""`Motion` on disk, keyed by the input and the extraction settings."""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from torchmes.errors import InputError
from torchmes.io.files import PARTIAL_PREFIX, written_whole
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction

FORMAT_VERSION = 2
"""Format 2 adds fields to format 1, which still opens."""
EXTRACTOR_REVISION = 2
"""Part of the key. Raise it when the same input and settings would give other numbers."""
_SAMPLE_BYTES, _SAMPLES = 2**16, 16
_ABANDONED_AFTER_S = 24 * 3600
_SETTINGS = TypeAdapter(Extraction)


def save_motion(motion: Motion, path: Path | str) -> None:
    header = {name: getattr(motion, name) for name in ("video", "fps", "frame_count", "rate_hz", "lags")}
    header |= {"version": FORMAT_VERSION, "settings": _SETTINGS.dump_python(motion.settings, mode="json")}
    tensors = {name: tensor.contiguous() for name, tensor in motion.tensors().items()}
    with written_whole(Path(path)) as partial:
        try:
            save_file(tensors, partial, {"torchmes.motion": json.dumps(header)})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def load_motion(path: Path | str) -> Motion:
    """The tensors are mapped from the file, so only what is used is read."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["torchmes.motion"])
            if (version := header.pop("version")) not in range(1, FORMAT_VERSION + 1):
                raise InputError(f"{path}: has motion format {version}; upgrade torchmes to read it")
            header |= {"lags": tuple(header["lags"]), "settings": _SETTINGS.validate_python(header["settings"])}
            return Motion(**header, file=Path(path).absolute(), **{name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except InputError:
        raise
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is not a whole motion file ({error})") from error


def _identity(path: Path | None) -> object:
    """Sizes, times of change and samples of the content. The place is left out, so that a corpus can move."""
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
        return files, [_sampled(path / name, 2) for name, _, _ in files[:: len(files) // _SAMPLES + 1]]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


def _sampled(path: Path, samples: int) -> str:
    digest, size = hashlib.sha256(), path.stat().st_size
    with path.open("rb") as file:
        for sample in range(samples + 1):
            file.seek(max(size - _SAMPLE_BYTES, 0) * sample // samples)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


class Store:
    """A folder that any number of runs may share, as files appear only when whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER_S:
                    partial.unlink()

    def path_for(self, source: Path, settings: Extraction, *, fps: float | None, landmarks: Path | None) -> Path:
        files = [_identity(path) for path in (source, landmarks, settings.raft_weights)]
        described = _SETTINGS.dump_python(replace(settings, raft_weights=None), mode="json")
        described = _SETTINGS.dump_python(_SETTINGS.validate_python(described), mode="json")  # 30 and 30.0 are one key
        key = json.dumps([FORMAT_VERSION, EXTRACTOR_REVISION, described, fps and float(fps), files], sort_keys=True)
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors"
