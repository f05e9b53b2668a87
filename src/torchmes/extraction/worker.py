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

import numpy as np
from pydantic import TypeAdapter
from safetensors.numpy import load, save

from torchmes import errors
from torchmes.extraction.chunk import Chunk
from torchmes.io.recording import Recording
from torchmes.motion.settings import Extraction


class _Job(NamedTuple):
    """A recording on disk, and how to crop it."""

    path: Path
    fps: float | None
    landmarks: Path | None
    settings: Extraction
    weights: Path | None


_JOB = TypeAdapter(_Job)


class CropWorker:
    """Starts its process when first needed, and again after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def chunks(self, recording: Recording, settings: Extraction, weights: Path | None) -> Generator[Chunk, None, None]:
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""},
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
        process, answer = self._process, None
        assert process.stdin and process.stdout
        try:
            job = _Job(recording.path, recording.fps, recording.landmarks, settings, weights)
            _send(process.stdin, _JOB.dump_python(job))
            while "size" in (message := json.loads(process.stdout.readline())):
                if len(payload := process.stdout.read(message["size"])) < message.pop("size"):
                    raise EOFError
                yield Chunk(load(payload), **message | {"lags": tuple(message["lags"])})
            answer = message
        except (OSError, EOFError, json.JSONDecodeError):
            raise errors.TorchmesError(f"{recording.path}: its worker crashed (status {process.wait()})") from None
        finally:
            if answer is None:
                self.close()
        if "error" in answer:
            raise getattr(errors, answer["error"], RuntimeError)(answer["message"])

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass


def _send(pipe: IO[bytes], message: Any, payload: bytes = b"") -> None:
    pipe.writelines((json.dumps(message, default=str).encode(), b"\n", payload))
    pipe.flush()


def _serve() -> None:
    import cv2

    from torchmes.extraction.crops import crop_chunks

    cv2.setNumThreads(1)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    for line in sys.stdin:
        job = _JOB.validate_python(json.loads(line))
        recording = Recording(job.path.stem, job.path, job.fps, job.landmarks)
        try:
            for chunk in crop_chunks(recording, job.settings, weights=job.weights):
                # safetensors writes an array's memory as it lies, whatever its strides.
                payload = save({name: np.ascontiguousarray(values) for name, values in chunk.rows.items()})
                header = {name: value for name, value in vars(chunk).items() if name != "rows"}
                _send(answers, header | {"size": len(payload)}, payload)
            _send(answers, {})
        except BrokenPipeError:
            os._exit(0)
        except Exception as error:
            _send(answers, {"error": type(error).__name__, "message": str(error)})


if __name__ == "__main__":
    _serve()
