import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from numpy.testing import assert_equal
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import torchmes
from torchmes.baselines.experiment import load_experiment
from torchmes.config import as_dict
from torchmes.errors import InputError, SettingsError
from torchmes.evaluation.ranking import best_threshold, precision_recall
from torchmes.evaluation.scoring import score
from torchmes.extraction.runner import Resources
from torchmes.io.output import OutputFolder
from torchmes.learning import Example, Proposals
from torchmes.learning.channels import GROUPS, channels
from torchmes.learning.checkpoint import load_checkpoint
from torchmes.learning.fitting import MODEL_FILE, Fitter, check_recipe, forget_progress
from torchmes.learning.folds import subject_folds, validation_subjects
from torchmes.learning.intervals import _with_targets
from torchmes.learning.metric import SpottingF1
from torchmes.learning.network import MPatternNet
from torchmes.learning.predicting import ModelSpotter, judged_events
from torchmes.learning.settings import Pretraining, Recipe, Training
from torchmes.motion.batch import Batch
from torchmes.motion.settings import Extraction
from torchmes.settings import Settings, load_settings
from torchmes.spotting.found import intervals_table
from torchmes.spotting.stages import Stages
from torchmes.spotting.video import Video

from tests.support import CLIP, ROOT, run

LABELS = CLIP.labels("clip", 30)
SUBJECTS = {"clip": "a", "twin": "b"}


@pytest.fixture(scope="module")
def motion(clip, store):
    return torchmes.extract(clip, store=store)


@pytest.fixture(scope="module")
def examples(motion):
    inputs = MPatternNet().inputs(Video(motion))
    return [Example(replace(motion, video=name), inputs, LABELS.assign(video=name)) for name in SUBJECTS]


@pytest.fixture
def corpus(clip, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    for name in SUBJECTS:
        shutil.copy2(clip, folder / f"{name}.mp4")
    pd.concat(LABELS.assign(video=name) for name in SUBJECTS).to_csv(folder / "labels.csv", index=False)
    return folder


def fit(fitter, examples, folder):
    with OutputFolder(folder, "train") as out:
        model = fitter.fit(examples, SUBJECTS, out)
        out.commit(None)
    forget_progress(folder)
    return model


def fitter(store, training=Training(), **recipe):  # noqa: B008
    return Fitter(Recipe(**recipe), training, Extraction(), Resources([torch.device("cpu")], store=store))


@pytest.fixture(scope="module")
def trained(examples, store, tmp_path_factory):
    """Pre-trained a little, and never shown the clip: it gives only the thresholds."""
    folder, pretraining = tmp_path_factory.mktemp("trained"), Pretraining(1, 8, mixed_videos=160, epochs=12)
    fit(fitter(store, pretraining=pretraining, epochs=0), examples, folder)
    return folder / MODEL_FILE


def test_scripted_movement_teaches_to_spot_a_video(trained, motion):
    checkpoint, batch = load_checkpoint(trained), Batch([replace(motion, video="other"), motion])
    checkpoint.check(load_settings(face=2).extraction)
    events = intervals_table(batch, ModelSpotter(checkpoint.model, checkpoint.check).spot(Stages(batch)))
    assert score(events, pd.concat((LABELS, LABELS.assign(video="other"))))["all"]["f1"] == 1


def test_checkpoint_refuses_other_features(trained, motion):
    checkpoint = load_checkpoint(trained)
    with pytest.raises(SettingsError, match=r"extraction\.flow = tvl1, but this run has opencv"):
        checkpoint.check(load_settings(flow="opencv").extraction)
    with pytest.raises(SettingsError, match=r"extraction\.even_light"):
        ModelSpotter(checkpoint.model, checkpoint.check).spot(
            Stages(Batch([replace(motion, settings=Extraction(even_light=False))]))
        )
    assert checkpoint.extraction == Settings().extraction


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "has checkpoint format 2"),
        ({"recipe": {"model": "builtins.print", "model_args": {}}}, "is not the class path"),
        ({"recipe": {"model": "torch.nn.Identity", "model_args": {}}}, "is not the class path"),
        ({"recipe": {"model": "torchmes.__main__.main", "model_args": {}}}, "is not the class path"),
        ({"recipe": {"model": "absent_module.Net", "model_args": {}}}, "PYTHONPATH"),
        ({"recipe": {"model": Recipe().model, "model_args": {"width": 8}}}, "do not fit"),
        ({"recipe": None}, "not a whole torchmes checkpoint"),
    ],
)
def test_a_bad_checkpoint_is_named(trained, tmp_path, change, cause):
    with safe_open(trained, "pt") as file:
        header = json.loads(file.metadata()["torchmes.checkpoint"]) | change
    save_file(load_file(trained), tmp_path / "bad", {"torchmes.checkpoint": json.dumps(header)})
    with pytest.raises((InputError, SettingsError), match=f"bad: .*{cause}"):
        load_checkpoint(tmp_path / "bad")


def test_a_pickle_is_no_checkpoint(tmp_path):
    torch.save({"weights": torch.ones(2)}, tmp_path / "old.ckpt")
    with pytest.raises(InputError, match="not a whole torchmes checkpoint"):
        load_checkpoint(tmp_path / "old.ckpt")


@pytest.mark.parametrize("group", GROUPS)
def test_channels_have_their_width_whatever_the_batch(motion, group):
    alone = channels(Stages(Batch([motion])), [group])
    together = channels(Stages(Batch([replace(motion, local=3 * motion.local), motion])), [group])
    assert alone.shape == (len(motion), 2, GROUPS[group][0] + 1)
    torch.testing.assert_close(together[len(motion) :], alone, atol=0.01, rtol=0)


def test_a_stopped_run_resumes_to_the_same_weights(examples, store, tmp_path, monkeypatch):
    own = fitter(store, epochs=4, validation_share=0.5)
    unbroken, loss, calls = fit(own, examples, tmp_path / "unbroken"), MPatternNet.loss, []

    def failing(self, batch):
        calls.append(1)
        if len(calls) == 3:
            raise TimeoutError
        return loss(self, batch)

    monkeypatch.setattr(MPatternNet, "loss", failing)
    with pytest.raises(TimeoutError):
        fit(own, examples, tmp_path / "stopped")
    assert load_file(next((tmp_path / "stopped").glob("resume-*")))
    for _ in range(2):  # the second time, it is finished
        resumed = fit(own, examples, tmp_path / "stopped")
        assert len(calls) == 5
        torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)
    logs = tmp_path / "unbroken" / "logs" / "version_0"
    assert {"loss", "f1_all"} <= set(pd.read_csv(logs / "metrics.csv")) and list(logs.glob("events.out.tfevents.*"))


def test_rows_of_an_unreviewed_event_are_no_background(examples):
    """The smile is unreviewed, so whatever the network says there changes neither the loss nor the threshold."""
    model, example = MPatternNet().eval(), replace(examples[0], labels=LABELS[:1], unreviewed=LABELS[1:])
    assert example.unknown.nonzero()[[0, -1], 0].tolist() == LABELS[["onset", "offset"]].iloc[1].tolist()
    outputs = torch.zeros(1, model.outputs, len(example.motion), requires_grad=True)
    model.forward = lambda inputs: outputs
    for half in _with_targets(example):
        (slope,) = torch.autograd.grad(model.loss({name: values[None] for name, values in half.items()}), outputs)
        assert not slope[0, :, example.unknown].any() and slope[0, 0, 100:110].all()
    model.proposals = lambda motion, inputs: Proposals.of([(21, 26, 33, False, 0.9), (54, 70, 96, True, 0.9)])
    assert list(judged_events(model, example).kind) == ["micro"]


def test_mixed_precision_and_the_seed_are_used(examples, store, tmp_path):
    plain, mixed, reseeded = (
        fit(fitter(store, training, epochs=2), examples, tmp_path).head.weight
        for training in (Training(), Training(precision="bf16-mixed"), Training(seed=1))
    )
    assert 0 < (plain - mixed).abs().max() < 0.01 < (plain - reseeded).abs().max()


def test_own_model_trains_in_two_processes(corpus, store, motion, tmp_path, monkeypatch):
    options = ["--config", ROOT / "configs/learning/own-model.yaml", "--method", "recurrent", "--epochs", "3"]
    options += ["--processes", "2", "--device", "cpu", "--store", store, "--out", tmp_path / "out"]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in ("src", "examples")),
        "OMP_NUM_THREADS": "1",
    }
    environment |= {"SLURM_NTASKS": "16", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_JOB_NAME": "batch"}
    command = [sys.executable, "-m", "torchmes", "train", corpus, *options]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.count("Wrote")) == (0, 1), done.stderr
    assert json.loads((tmp_path / "out/run.json").read_text())["settings"]["training"]["processes"] == 2
    assert pd.read_csv(tmp_path / "out/logs/version_0/metrics.csv").epoch.tolist() == [0, 1, 2]
    monkeypatch.syspath_prepend(ROOT / "examples")
    assert type(load_checkpoint(tmp_path / "out" / MODEL_FILE).model).__name__ == "Recurrent"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "default"], "method 'default' is not one of learned"),
        (["--precision", "8"], "training.precision is '8'"),
        (["--set", "methods.learned.epoch=3"], "there is no setting methods.learned.epoch"),
        (["--set", "methods.learned.model_args.features=[smell]"], "features must be some of"),
        (["--method", "abpn", "--set", "methods.abpn.pretraining={}"], "cannot pre-train"),
    ],
)
def test_train_refuses_before_it_works(corpus, tmp_path, options, cause):
    result = run("train", corpus, "--out", tmp_path / "out", *options)
    assert result.status == 1 and cause in result.err and not (tmp_path / "out").exists()


def test_train_names_the_missing_extra(corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightning", None)
    assert "the extra [lightning]" in run("train", corpus, "--out", tmp_path / "out").err


@pytest.mark.parametrize("path", [*ROOT.glob("configs/learning/*.yaml"), *ROOT.glob("configs/compare*.yaml")], ids=str)
def test_every_value_of_a_config_arrives_and_its_models_can_be_made(path, monkeypatch):
    def assert_within(given, loaded):
        for name, value in given.items():
            assert_within(value, loaded[name]) if isinstance(value, dict) else assert_equal(loaded[name], value)

    monkeypatch.syspath_prepend(ROOT / "examples")
    experiment, given = load_experiment(path), yaml.safe_load(path.read_text())
    assert_within(given, as_dict(experiment))
    assert experiment != load_experiment()
    for name in given["methods"]:
        check_recipe(experiment.methods[name])


def test_folds_hold_each_subject_out_once():
    folds = subject_folds("aabcdefg", 3, 0)
    assert sorted(map(len, folds)) == [2, 2, 3] and sorted(name for fold in folds for name in fold) == list("abcdefg")
    assert folds == subject_folds("gfedcba", 3, 0) != subject_folds("abcdefg", 3, 1)
    assert [len(validation_subjects(names, 0.2, 0)) for names in ("a", "ab", "abcdefghij")] == [0, 1, 2]


def test_metric_and_curve_agree_with_the_scorer():
    rng = np.random.default_rng(0)
    events, labels = (
        pd.DataFrame(
            {"video": rng.choice(["a", "b"], 60), "kind": rng.choice(["micro", "macro"], 60), "onset": onset}
        ).assign(offset=onset + 12, score=rng.random(60).round(1))
        for onset in rng.integers(90, size=(2, 60))
    )
    metric = SpottingF1()
    for video in "ab":
        metric.update(events[events.video == video], labels[labels.video == video])
    assert metric.compute() == pytest.approx({kind: one["f1"] for kind, one in score(events, labels).items()})
    curve = precision_recall(events, labels)
    assert list(curve.f1) == pytest.approx(
        [score(events[events.score >= at], labels)["all"]["f1"] for at in curve.score]
    )


def test_threshold_lies_midway_between_hits_and_false_alarms():
    events = pd.concat((LABELS.assign(score=0.8), LABELS.assign(video="other", score=0.3)))
    assert best_threshold(events, LABELS) == pytest.approx(0.55, abs=0.03)
