"""The threads between the workers and the devices."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch

from torchmes.extraction.device_pool import DevicePool
from torchmes.extraction.measure import Measurer
from torchmes.motion.settings import Extraction

from tests.devices.chunks import chunk, drifting_rows

CPU = torch.device("cpu")
PATIENCE_S = 120  # only so that a fault fails and does not hang


@pytest.fixture(scope="module")
def rows():
    return drifting_rows()


class Held:
    """In place of measuring: waits to be let go, notes each batch, and gives a chunk's first frame, but fails on 5."""

    def __init__(self):
        self.started, self.go, self.batches = threading.Event(), threading.Event(), []

    def __call__(self, chunks):
        self.started.set()
        assert self.go.wait(PATIENCE_S)
        frames = [int(one.rows["frame"][0]) for one in chunks]
        self.batches.append(frames)
        if 5 in frames:
            raise ValueError("frame 5")
        return frames


@pytest.fixture
def held(monkeypatch, rows):
    """A pool of one thread that is held on frame 0. It has room for 8 more chunks, and a batch takes 3."""
    held = Held()
    monkeypatch.setattr(Measurer, "_measure", held)
    monkeypatch.setattr("torchmes.extraction.measure._PAIRS_PER_BATCH", {"cpu": 6})
    pool = DevicePool(Extraction(), [CPU], cores=8)
    del pool._threads[1:]
    with pool:
        held.pool, held.submit = pool, lambda frame: pool.submit(chunk(rows, slice(frame, frame + 1)))
        held.first = held.submit(0)
        assert held.started.wait(PATIENCE_S)
        yield held
        held.go.set()


def test_each_future_holds_its_own_chunk_as_measured_alone(device, rows):
    chunks = [chunk(rows, slice(start, start + 4 + start % 3)) for start in range(9)]
    with DevicePool(Extraction(), [device], cores=3) as pool:
        futures = [pool.submit(one) for one in chunks]
        results = [future.result(PATIENCE_S) for future in futures]
    measurer = Measurer(Extraction(), device)
    for one, fields in zip(chunks, results, strict=True):
        (alone,) = measurer([one])
        for name in ("frame", "paired", "thumbnail", "head", "change"):
            torch.testing.assert_close(fields[name], alone[name], atol=1e-5, rtol=0)


def test_waiting_chunks_are_batched_in_order(held):
    futures = [held.submit(frame) for frame in range(6, 13)]
    held.go.set()
    assert [future.result(PATIENCE_S) for future in futures] == list(range(6, 13))
    assert held.batches == [[0], [6, 7, 8], [9, 10, 11], [12]]


def test_submitting_waits_while_the_queue_is_full(held):
    for frame in range(6, 14):
        held.submit(frame)
    with ThreadPoolExecutor(1) as thread:
        ninth = thread.submit(held.submit, 14)
        is_waiting = bool(wait([ninth], timeout=0.2).not_done)
        held.go.set()
    assert is_waiting and ninth.result().result(PATIENCE_S) == 14


def test_an_error_fails_its_own_chunk_alone(held):
    before, bad, after, later = map(held.submit, (4, 5, 6, 7))
    held.go.set()
    assert [future.result(PATIENCE_S) for future in (before, after, later)] == [4, 6, 7]
    assert str(bad.exception()) == "frame 5"


def test_cancelling_the_pool_finishes_what_runs_and_starts_nothing(held):
    futures = [held.submit(1), held.submit(2)]
    held.pool.cancelled.set()
    futures.append(held.submit(3))
    held.go.set()
    assert [type(future.exception(PATIENCE_S)) for future in futures] == [InterruptedError] * 3
    assert held.first.result() == 0 and held.batches == [[0]]


def test_a_cancelled_future_is_skipped(held):
    unwanted, wanted = held.submit(1), held.submit(2)
    assert unwanted.cancel()
    held.go.set()
    assert wanted.result(PATIENCE_S) == 2 and held.batches == [[0], [2]]


def test_a_closed_pool_leaves_no_thread_and_refuses_chunks(rows):
    before = set(threading.enumerate())
    with DevicePool(Extraction(), [CPU], cores=3) as pool:
        assert len(set(threading.enumerate()) - before) == 3
    assert set(threading.enumerate()) <= before
    assert isinstance(pool.submit(chunk(rows)).exception(0), InterruptedError)


class SmallDevice:
    """A flow method with memory for so many pairs."""

    def __init__(self, pairs):
        self.pairs = pairs

    def prepare(self, frames):
        return [frames]

    def between(self, first, second):
        if len(first[0]) > self.pairs:
            raise torch.OutOfMemoryError
        return (first[0] - second[0]).repeat(1, 2, 1, 1)


def test_out_of_memory_changes_no_result_and_is_an_error_only_for_one_pair(rows):
    def measured(pairs):
        with DevicePool(Extraction(), [CPU], cores=1, flow=SmallDevice(pairs)) as pool:
            return pool.submit(chunk(rows)).result(PATIENCE_S)

    torch.testing.assert_close(measured(1), measured(100), atol=0, rtol=0)
    with pytest.raises(torch.OutOfMemoryError):
        measured(0)
