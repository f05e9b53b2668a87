"""Decoding and cropping in a process of its own, so that many cores can feed a device.

It is a plain subprocess: `multiprocessing` would import the user's script again. A job is one line of JSON on its
standard input. It answers with lines of JSON, of which those for chunks are followed by their arrays.
"""

import json
import os
import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import cv2
import numpy as np
from pydantic import TypeAdapter
from safetensors.numpy import load, save

from torchmes import errors
from torchmes.config import as_dict
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.crops import crop_chunks
from torchmes.io.recording import Recording
from torchmes.motion.settings import Extraction

_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}


class CropJob(NamedTuple):
    """How to crop a recording: the other arguments of `crop_chunks`."""

    settings: Extraction
    weights: Path | None
    threads: int
    first_frame: int
    colours: bool


_REQUEST = TypeAdapter(tuple[Path, float | None, Path | None, CropJob])
"""A recording's path, rate and landmarks, and the job."""


class CropWorker:
    """Starts its process when first needed, and again after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def chunks(self, recording: Recording, job: CropJob) -> Generator[Chunk, None, None]:
        """What `crop_chunks` gives for a `recording` on disk and a `job`. Closing it early ends the process."""
        process = self._process = self._process or _start()
        assert process.stdin and process.stdout
        answer = None
        try:
            plain_job = job._asdict() | {"settings": as_dict(job.settings)}
            _send(process.stdin, (recording.path, recording.fps, recording.landmarks, plain_job))
            while "size" in (message := json.loads(process.stdout.readline())):
                yield _read_chunk(process.stdout, **message)
            answer = message
        except (OSError, EOFError, json.JSONDecodeError):
            raise errors.TorchmesError(f"{recording.path}: its worker crashed (status {process.wait()})") from None
        finally:
            if answer is None:
                self.close()
        if "error" in answer:
            raise getattr(errors, answer["error"], RuntimeError)(answer["message"])

    def close(self) -> None:
        """End the process, if there is one."""
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # leaving it closes its pipes and waits for it
                pass


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT,
        start_new_session=True,  # Ctrl-C is the parent's to handle
    )


def _send(pipe: IO[bytes], message: Any, payload: bytes = b"") -> None:
    pipe.writelines((json.dumps(message, default=str).encode(), b"\n", payload))
    pipe.flush()


def _send_chunk(pipe: IO[bytes], chunk: Chunk) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    payload = save({name: np.ascontiguousarray(values) for name, values in chunk.rows.items()})
    header = {name: value for name, value in vars(chunk).items() if name != "rows"}
    _send(pipe, header | {"size": len(payload)}, payload)


def _read_chunk(pipe: IO[bytes], *, size: int, lags: list[int], notes: list[str], **header: Any) -> Chunk:
    payload = pipe.read(size)
    if len(payload) < size:
        raise EOFError
    return Chunk(load(payload), lags=tuple(lags), notes=tuple(notes), **header)


def _serve() -> None:
    cv2.setNumThreads(1)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    for line in sys.stdin:
        path, fps, landmarks, job = _REQUEST.validate_python(json.loads(line))
        try:
            for chunk in crop_chunks(Recording(path.stem, path, fps, landmarks), **job._asdict()):
                _send_chunk(answers, chunk)
            _send(answers, {})
        except BrokenPipeError:
            os._exit(0)
        except Exception as error:
            _send(answers, {"error": type(error).__name__, "message": str(error)})


if __name__ == "__main__":
    _serve()
