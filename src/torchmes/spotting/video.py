"""A video as a spotter sees it: its `Motion`, its pixels, and features kept in the store."""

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

from torchmes.cache_keys import cache_key, code_digest
from torchmes.errors import InputError
from torchmes.io.files import write_bytes
from torchmes.io.frames import Source
from torchmes.io.recording import Recording
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.store import input_identity
from torchmes.spotting.stages import Stages
from torchmes.threads import torch_threads

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def clock(device: torch.device, *, whole_process: bool = False) -> float:
    """Seconds of one core's work, so that speeds do not depend on cores or load. With a GPU, seconds that pass.

    Args:
        device: Where the work is done.
        whole_process: Count every thread and finished worker, and not only this thread.
    """
    if device.type != "cpu":
        return time.perf_counter()
    return sum(os.times()[:4]) if whole_process else time.thread_time()


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item], cores: int) -> list[_Result]:
    """The `work` on each of `items`, each on one of so many `cores`."""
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
    """One video, as a model or a user's spotter gets it."""

    motion: Motion
    recording: Recording | None = None
    """Its frames. None if only the motion was given."""
    device: torch.device = torch.device("cpu")
    spent_s: dict[str, float] = field(default_factory=dict)
    """What each feature that `stored` has given took to compute, now or earlier, by `clock`."""

    @cached_property
    def stages(self) -> Stages:
        """Of this video alone."""
        recordings = {self.motion.video: self.recording} if self.recording else {}
        return Stages(Batch([self.motion], self.device), recordings)

    def rows(self, seconds: float) -> int:
        """How many rows last about so many `seconds`; at least one."""
        return max(1, round(seconds * self.motion.rate_hz))

    def open(self) -> Source:
        """Its frames."""
        if self.recording is None or not self.recording.has_frames:
            raise InputError(f"{self.motion.video}: this spotter reads pixels, so give it the video and not its Motion")
        return self.recording.open()

    def stored(self, key: tuple[object, ...], compute: Callable[[], Tensor]) -> Tensor:
        """A costly feature, kept in the store beside the motion. Keep no pictures there, as users share stores.

        Args:
            key: Names the feature, and every setting that it depends on.
            compute: Makes it. After an edit of its module, or of any of yours that this imports, it runs again.
        """
        if self.motion.file is None:
            return compute()
        motion_file = input_identity(self.motion.file)
        name = cache_key(code_digest(compute), motion_file, *key)
        path = self.motion.file.with_suffix(f".{name}.features")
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
