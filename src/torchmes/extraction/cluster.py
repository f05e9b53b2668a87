"""Sharing extraction out under `torchrun` or SLURM."""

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
from torchmes.launch import launch
from torchmes.motion.settings import Extraction

_LONGEST_WAIT = timedelta(days=7)  # one rank may finish long before another
_PORTS = range(15_000, 25_000)  # Lightning's range, below the ports that Linux hands out
_STEPS_APART = 17  # so that neighbouring jobs' first steps get different ports


def share_out(lengths: Sequence[int], ranks: int) -> list[list[int]]:
    """Indices into `lengths` for each of so many `ranks`: the longest video left goes to the rank with the least.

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


def extract_share(recordings: Sequence[Recording], extractions: Sequence[Extraction], resources: Resources) -> bool:
    """Put this rank's videos into the store, and wait for the other ranks. Outside a cluster, do nothing.

    Args:
        recordings: The whole corpus, the same on every rank.
        extractions: Each video is extracted with each of these.
        resources: The whole machine's. They are shared out among its ranks.

    Returns:
        Whether this process is to go on, which only rank 0 does. It then finds the videos in the store, and extracts
        any that a dead rank has left.
    """
    place = launch()
    if place.ranks == 1:
        return True
    meeting_point = _slurm_meeting_point() if place.by_srun else "env://"
    torch.distributed.init_process_group("gloo", meeting_point, _LONGEST_WAIT, place.ranks, place.rank)

    lengths = torch.tensor([rough_length(recording.path) if place.rank == 0 else 0 for recording in recordings])
    torch.distributed.broadcast(lengths, 0)
    own = [recordings[index] for index in share_out(lengths.tolist(), place.ranks)[place.rank]]
    devices = resources.devices[place.local_rank % len(resources.devices) :: place.local_ranks]
    cores = max(1, min(resources.cores, (os.cpu_count() or 1) // place.local_ranks))
    for extraction in extractions:
        deque(extract_all(own, extraction, replace(resources, devices=devices, cores=cores)), maxlen=0)
    with suppress(RuntimeError):  # a rank has died
        torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    return place.rank == 0


def _slurm_meeting_point() -> str:
    """Where rank 0 listens: the step's first machine, at a port of the step's own, unless the user has set these."""
    try:
        from lightning.fabric.plugins.environments import SLURMEnvironment
    except ImportError as error:
        raise SettingsError("srun with several tasks needs torchmes's extra [lightning]") from error
    variables = os.environ
    machines = variables.get("SLURM_STEP_NODELIST") or variables.get("SLURM_NODELIST", "127.0.0.1")
    host = variables.get("MASTER_ADDR") or SLURMEnvironment.resolve_root_node_address(machines)
    step = _STEPS_APART * int(variables.get("SLURM_JOB_ID", 0)) + int(variables.get("SLURM_STEP_ID", 0))
    return f"tcp://{host}:{variables.get('MASTER_PORT') or _PORTS[step % len(_PORTS)]}"
