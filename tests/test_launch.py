import os

import pytest

from torchmes.launch import Launch, launch

from tests.support import run

BATCH_SCRIPT = {"SLURM_NTASKS": "16", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}
SRUN = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_STEP_NUM_NODES": "2", "SLURM_PROCID": "3", "SLURM_LOCALID": "1"}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, Launch()),
        (BATCH_SCRIPT, Launch()),
        (BATCH_SCRIPT | {"LOCAL_RANK": "1", "WORLD_SIZE": "2"}, Launch(1, 2, 1, 1)),
        (SRUN | {"SLURM_JOB_NAME": "interactive"}, Launch(3, 4, 1, 2, by_srun=True)),
        (SRUN | {"SLURM_PTY_PORT": "1"}, Launch()),
        ({"RANK": "3", "WORLD_SIZE": "4", "LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"}, Launch(3, 4, 1, 2)),
    ],
    ids=["alone", "sbatch", "Lightning's second in sbatch", "srun in salloc", "a shell from srun", "torchrun"],
)
def test_each_way_of_starting_gives_the_right_rank(monkeypatch, variables, expected):
    monkeypatch.setattr(os, "environ", variables)
    assert launch() == expected


def test_train_under_srun_says_how_to_start_it(monkeypatch, tmp_path):
    for name, value in SRUN.items():
        monkeypatch.setenv(name, value)
    assert "srun -n 1" in run("train", tmp_path, "--out", tmp_path / "out").err
