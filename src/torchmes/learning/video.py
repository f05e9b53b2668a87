"""A video as a model sees it: its `Motion`, its pixels, and features kept in the store."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import cv2
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from torchmes.corpus.recording import Recording
from torchmes.io.files import write_bytes
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.spotting.run import Spotter
from torchmes.threads import torch_threads

FEATURE_REVISION = 2
"""Part of every key. Raise it when a model's inputs would come out otherwise."""
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def digest(*parts: object) -> str:
    text = json.dumps([FEATURE_REVISION, *parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def clock(device: torch.device, *, whole_process: bool = False) -> float:
    """Seconds of one core's work, so that speeds do not depend on cores or load. With a GPU, seconds that pass."""
    if device.type != "cpu":
        return time.perf_counter()
    return sum(os.times()[:4]) if whole_process else time.thread_time()


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item], cores: int) -> list[_Result]:
    """Each item on one core."""
    before, pool = cv2.getNumThreads(), ThreadPoolExecutor(cores)
    cv2.setNumThreads(1)
    try:
        with torch_threads(1):
            return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        cv2.setNumThreads(before)


@dataclass(frozen=True, eq=False)
class Video:
    motion: Motion
    recording: Recording | None = None
    device: torch.device = torch.device("cpu")
    spent_s: dict[str, float] = field(default_factory=dict)
    """What each feature that `stored` has given took to compute, now or earlier, by `clock`."""

    @cached_property
    def spotter(self) -> Spotter:
        return Spotter(Batch([self.motion], self.device))

    def rows(self, seconds: float) -> int:
        return max(1, round(seconds * self.motion.rate_hz))

    def stored(self, key: tuple[object, ...], compute: Callable[[], Tensor]) -> Tensor:
        """A feature, from the file beside the motion's if there is one. `key` names it and all it depends on."""
        name, file = digest(*key), self.motion.file
        if file is None:
            return compute()
        path = file.with_suffix(f".{name}.features")
        with suppress(OSError, SafetensorError):
            return self._load(name, str(path))
        started = clock(self.device)
        values = compute().contiguous()
        write_bytes(path, save({"values": values}, {"spent_s": str(clock(self.device) - started)}))
        return self._load(name, str(path))

    def _load(self, name: str, path: str) -> Tensor:
        with safe_open(path, "pt") as file:
            self.spent_s[name] = float(file.metadata()["spent_s"])
            return file.get_tensor("values")
