"""Which of several processes this is, when `torchrun`, `srun` or Lightning has started them."""

import math
import os
from typing import NamedTuple


class Launch(NamedTuple):
    """This process's place among those that run the same command."""

    rank: int = 0
    ranks: int = 1
    local_rank: int = 0
    """Among those on this machine."""
    local_ranks: int = 1
    by_srun: bool = False


def launch() -> Launch:
    """From the environment. We read it ourselves, as Lightning's guess goes wrong in `salloc` and in batch scripts."""
    variables = os.environ
    if "LOCAL_RANK" in variables:
        local_rank = int(variables["LOCAL_RANK"])
        rank = int(variables.get("RANK", local_rank))
        ranks = int(variables.get("WORLD_SIZE", 1))  # Lightning removes this one when it has fitted
        return Launch(rank, ranks, local_rank, int(variables.get("LOCAL_WORLD_SIZE", 1)))
    # A batch script or a shell from `srun --pty` is one process, whatever it has reserved.
    tasks = 1 if "SLURM_PTY_PORT" in variables else int(variables.get("SLURM_STEP_NUM_TASKS", 1))
    if tasks == 1:
        return Launch()
    per_machine = math.ceil(tasks / int(variables.get("SLURM_STEP_NUM_NODES", 1)))
    return Launch(int(variables["SLURM_PROCID"]), tasks, int(variables["SLURM_LOCALID"]), per_machine, by_srun=True)


def leads() -> bool:
    """Whether this is the one process that writes and prints."""
    return launch().rank == 0
