"""Sharing extraction out under `torchrun` or SLURM, through Lightning Fabric."""

import heapq
import os
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import torch

from torchmes.errors import SettingsError
from torchmes.extraction.runner import Resources, extract_all
from torchmes.io.recording import Recording
from torchmes.io.sources import rough_length
from torchmes.motion.settings import Extraction

_LONGEST_WAIT = timedelta(days=7)


def share_out(lengths: Sequence[int], ranks: int) -> list[list[int]]:
    """Each rank's indices: the longest video left goes to the rank with the least.

    >>> share_out([5, 9, 3, 2], 2)
    [[1], [0, 2, 3]]
    """
    shares: list[list[int]] = [[] for _ in range(ranks)]
    loads = [(0, rank) for rank in range(ranks)]
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        load, rank = loads[0]
        shares[rank].append(index)
        heapq.heapreplace(loads, (load + max(lengths[index], 1), rank))
    return shares


def _launched() -> tuple[int, int]:
    """How many ranks there are, and how many of them on this machine."""
    if "LOCAL_RANK" in os.environ and "WORLD_SIZE" in os.environ:
        ranks = int(os.environ["WORLD_SIZE"])
        return ranks, int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    # A batch script itself is one process, whatever it has reserved; only `srun` sets the step's size.
    ranks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    return ranks, -(-ranks // int(os.environ.get("SLURM_STEP_NUM_NODES", 1)))


def extract_share(recordings: Sequence[Recording], extractions: Sequence[Extraction], resources: Resources) -> bool:
    """Put this rank's videos into the store, and wait for the other ranks. Outside a cluster, do nothing.

    Returns whether this process is to go on, which only rank 0 does. It then finds the videos in the store, and
    extracts any that a dead rank has left.
    """
    ranks, ranks_here = _launched()
    if ranks == 1:
        return True
    try:
        from lightning.fabric import Fabric
        from lightning.fabric.strategies import DDPStrategy
    except ImportError as error:
        raise SettingsError(
            "more than one rank needs Lightning: install torchmes with the extra [lightning]"
        ) from error
    strategy = DDPStrategy(process_group_backend="gloo", timeout=_LONGEST_WAIT)
    fabric = Fabric(accelerator="cpu", strategy=strategy, devices=ranks_here, num_nodes=max(ranks // ranks_here, 1))
    fabric.launch()

    lengths = torch.tensor([rough_length(recording.path) if fabric.is_global_zero else 0 for recording in recordings])
    torch.distributed.broadcast(lengths, 0)
    own = [recordings[index] for index in share_out(lengths.tolist(), ranks)[fabric.global_rank]]
    devices = resources.devices[fabric.local_rank % len(resources.devices) :: ranks_here]
    cores = max(1, min(resources.cores, (os.cpu_count() or 1) // ranks_here))
    for extraction in extractions:
        deque(extract_all(own, extraction, replace(resources, devices=devices, cores=cores)), maxlen=0)
    with suppress(RuntimeError):  # a rank has died
        fabric.barrier()
    torch.distributed.destroy_process_group()
    return fabric.is_global_zero
