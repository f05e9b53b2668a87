"""Each command that takes `--device`, on the strict stand-in for a GPU. They share one process and tiny inputs."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from torchmes.baselines.experiment import load_experiment
from torchmes.blendshapes import CHANNELS
from torchmes.blendshapes.planted import plant, resting_log
from torchmes.intensity.scripted import scripted
from torchmes.io.encode import write_video

from tests.support import CLIP, ROOT, run

RECIPES = load_experiment().methods
BRIEFLY = [f"--set=methods.{name}.pretraining=null" for name in RECIPES]
BRIEFLY += [f"--set=methods.{name}.epochs=1" for name, recipe in RECIPES.items() if recipe.epochs]
VIDEOS = "corpus --store store"
# Each command, and how often it may make the host wait for the card: about twice today's count. A loop that waits
# for each row or iteration soon breaks these budgets.
COMMANDS = {
    "spot": ("spot corpus/a.mp4 --store store --export curves --intensity", 1200),
    "paper": (f"spot {VIDEOS} --spotter paper --no-report", 400),
    "extract": (f"extract {VIDEOS} --intensity", 500),
    "sweep": (f"sweep {VIDEOS}", 4700),
    "train": (f"train {VIDEOS} --one-subject-per-video {' '.join(BRIEFLY)}", 3500),
    "checkpoint": (f"spot {VIDEOS} --checkpoint train/model.safetensors --no-report", 3500),
    "compare": (
        f"compare {VIDEOS} --one-subject-per-video --quick --methods sp-fd,abpn {' '.join(BRIEFLY)}",
        2300,
    ),
    "intensity": ("intensity landmarks --fps 25 --truth trapezoid --align --cluster --no-plots", 250),
    "logs": ("blendshapes spot sessions --stimuli shown.csv --no-report", 750),
    "analyse": ("blendshapes analyse logs --bases bases.npz", 30),
    "tune": ("blendshapes tune logs --calibration a --one-subject-per-video", 40),
    "to_flame": ("blendshapes translate sessions/a.csv --to flame --bases bases.npz", 40),
    "to_ovr": ("blendshapes translate to_flame/flame.csv --to ovr --bases bases.npz --fps 30", 50),
}


def write_inputs(folder, clip, renderer):
    for name in ("corpus", "landmarks", "sessions"):
        (folder / name).mkdir()
    shutil.copy2(clip, folder / "corpus/a.mp4")
    start = replace(CLIP, duration_s=1.5, expressions=CLIP.expressions[:1], seed=1)
    write_video(folder / "corpus/b.mp4", renderer.frames(start), 30)
    pd.concat([CLIP.labels("a", 30), start.labels("b", 30)]).to_csv(folder / "corpus/labels.csv", index=False)
    for number, sequence in enumerate(scripted(4)):
        np.save(folder / f"landmarks/{number}.npy", sequence.points)

    leads = {"happiness": "LipCornerPuller", "disgust": "NoseWrinkler", "sadness": "LipCornerDepressor"}
    shown = pd.DataFrame({"time_s": np.arange(6) * 4.0, "emotion": list(leads) * 2})
    shown.to_csv(folder / "shown.csv", index=False)
    for seed, name in enumerate("ab"):
        log = resting_log(24, rate_hz=30, seed=seed)
        for at, emotion in shown.itertuples(index=False):
            log, _ = plant(log, np.array([at + 0.3]), families=(leads[emotion],), seed=seed + int(at))
        table = pd.DataFrame(log.values.numpy().round(3), columns=CHANNELS)
        table.assign(t=log.time_s).to_csv(folder / f"sessions/{name}.csv", index=False)
    random = np.random.default_rng(0)
    sizes = {"shapedirs": 400, "jaw": 3, "ovr": 70}
    np.savez(folder / "bases.npz", **{name: random.normal(size=(120, 3, size)) for name, size in sizes.items()})


@pytest.fixture(scope="module")
def folder(clip, renderer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_in")
    write_inputs(folder, clip, renderer)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    commands = {name: [*line.split(), "--out", name] for name, (line, _) in COMMANDS.items()}
    (folder / "commands.json").write_text(json.dumps(commands))
    paths = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
    environment = os.environ | {"PYTHONPATH": paths, "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "tests.devices.on_stand_in", "commands.json", "results.json"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "results.json").read_text())


# One test, so that parallel workers do not each run every command.
def test_every_command_runs_within_its_budget_of_waits_and_gives_the_cpus_results(results, folder, clip, store):
    assert results["itself"] == {"refused": ["mixed", "index", "numpy", "generator", "integers"], "waits": 3}
    for name, (_, budget) in COMMANDS.items():
        result = results[name]
        assert result["status"] == 0, f"{name}: {result['err']}"
        assert result["operations"] > 10, f"{name} left the card idle"
        assert sum(result["waits"].values()) <= budget, f"{name} waits at {result['waits']}"
        assert not result["unrepeatable"], f"{name} sums floats in no fixed order"

    # Flow and its reduction never wait: only the copy that ends a batch of chunks does.
    measuring = ("flow/plain", "flow/solver", "motion/reduce", "motion/mdmo", "motion/head", "extraction/measure")
    assert len([place for place in results["spot"]["waits"] if place.startswith(measuring)]) == 1

    on_cpu = {
        "spot": ("spot", clip, "--store", store),
        "logs": ("blendshapes", "spot", folder / "sessions"),
    }
    for name, arguments in on_cpu.items():
        assert run(*arguments, "--no-report", "--device", "cpu", "--out", folder / f"cpu_{name}").status == 0
        ours, theirs = (pd.read_csv(folder / out / "events.csv") for out in (name, f"cpu_{name}"))
        columns = ["kind", "onset", "apex", "offset", "score"]
        assert len(ours) >= 2
        pd.testing.assert_frame_equal(ours[columns], theirs[columns], atol=0.02)
