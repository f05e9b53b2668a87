import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import torchmes
from torchmes.baselines.experiment import load_experiment
from torchmes.evaluation.paired import paired_differences
from torchmes.io.encode import write_video
from torchmes.learning.fitting import Fitter

from tests.support import CLIP, run

RECIPES = load_experiment().methods
METHODS = ["default", "paper", *RECIPES]
TRAINED = [name for name, recipe in RECIPES.items() if recipe.needs_labels]
LABELS = pd.concat(CLIP.labels(video, 30).assign(subject=video, action_units=["1+2", "12"]) for video in "ab")
# test_learning.py covers pre-training, which sees no labels.
SHORT = [f"--set=methods.{name}.pretraining=null" for name in RECIPES]
SHORT += [f"--set=methods.{name}.epochs={1 if 'net' in name else 3}" for name in RECIPES if RECIPES[name].epochs]


@pytest.fixture(scope="module")
def corpus(clip, renderer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    shutil.copy2(clip, folder / "a.mp4")
    # A still head, as a fixed reference frame cannot tell a turn from an expression.
    write_video(folder / "b.mp4", renderer.frames(replace(CLIP, duration_s=3.5, sway=0, seed=1)), 30)
    LABELS.to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def compare(store):
    return lambda corpus, out, *more: run("compare", corpus, "--out", out, "--store", store, "--quick", *SHORT, *more)


@pytest.fixture(scope="module")
def out(compare, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    result = compare(corpus, folder)
    assert result.status == 0, result.err
    return folder


def plain_hits(events, labels):
    """No two of these labels are near enough for one event to hit both."""
    pairs = labels.reset_index(drop=True).reset_index().merge(events, on=["video", "kind"])
    onsets, offsets = pairs[["onset_x", "onset_y"]], pairs[["offset_x", "offset_y"]]
    overlap = offsets.min(axis=1) - onsets.max(axis=1) + 1
    return pairs["index"][2 * overlap >= offsets.max(axis=1) - onsets.min(axis=1) + 1].nunique()


def test_every_method_is_scored_on_every_label(out):
    results = pd.read_csv(out / "results.csv")
    assert list(zip(results.method, results.kind, strict=True)) == [
        (method, kind) for method in METHODS for kind in ("micro", "macro", "all")
    ]
    assert list(results.tp + results.fn) == [2, 2, 4] * len(METHODS)
    overall = results[results.kind == "all"].set_index("method")
    assert overall.f1["default"] == 1 and overall.frames_per_s["of-fd"] > 0
    assert (overall.tp[["of-fd", "fixed-rf", "sp-fd"]] >= 2).all()
    for method in METHODS:
        events = pd.read_csv(out / f"events/{method}.csv")
        hits = plain_hits(events, LABELS)
        assert (overall.tp[method], overall.fp[method]) == (hits, len(events) - hits), method
        assert overall.f1[method] == pytest.approx(2 * hits / (len(events) + len(LABELS)), abs=1e-4)
    assert all(method in (out / name).read_text() for method in METHODS for name in ("results.md", "results.tex"))
    assert (out / "precision_recall.png").read_bytes().startswith(b"\x89PNG")
    folds = json.loads((out / "run.json").read_text())["folds"]
    assert folds == [{"train": ["b"], "test": ["a"]}, {"train": ["a"], "test": ["b"]}]


def test_a_held_out_subjects_labels_cannot_change_its_predictions(compare, corpus, out, tmp_path):
    wrong = pd.DataFrame({"video": "a", "kind": ["macro", "micro"], "onset": [0, 104], "offset": [40, 112]})
    wrong["subject"] = "a"
    pd.concat((wrong.assign(action_units="4+17"), LABELS[2:])).to_csv(tmp_path / "labels.csv", index=False)
    result = compare(corpus, tmp_path / "out", "--labels", tmp_path / "labels.csv", "--methods", ",".join(TRAINED))
    assert result.status == 0, result.err
    for method in TRAINED:
        before, after = (
            pd.read_csv(one / f"events/{method}.csv").query("video == 'a'") for one in (out, tmp_path / "out")
        )
        pd.testing.assert_frame_equal(before, after, check_dtype=False)
        # The whole model is the same: weights, thresholds, scales and adjacency. The fold that trains on a differs.
        for fold, same in ((1, True), (2, False)):
            a, b = (load_file(one / f"folds/{method}/fold-{fold}/model.safetensors") for one in (out, tmp_path / "out"))
            assert all(torch.equal(a[name], b[name]) for name in a) == same, (method, fold)


def test_finished_folds_are_not_run_again(compare, corpus, out, tmp_path, monkeypatch):
    again, fitted, fit = shutil.copytree(out, tmp_path / "again"), [], Fitter.fit
    monkeypatch.setattr(Fitter, "fit", lambda self, *rest: fitted.append(rest[-1].path) or fit(self, *rest))
    shutil.rmtree(again / "folds/abpn/fold-2")
    assert compare(corpus, again).status == 0
    assert fitted == [again / "folds/abpn/fold-2"]
    before, after = (pd.read_csv(one / "results.csv").drop(columns="frames_per_s") for one in (out, again))
    assert before.equals(after)
    compare(corpus, again, "--methods", "sp-fd", "--seed", "1")
    assert len(fitted) == 3


def test_another_corpus_gets_predictions_and_no_stale_score(compare, corpus, out, tmp_path):
    shutil.copytree(corpus, tmp_path / "train", ignore=shutil.ignore_patterns("a.mp4"))
    shutil.copytree(corpus, tmp_path / "test", ignore=shutil.ignore_patterns("b.mp4", "*.csv"))
    across = shutil.copytree(out, tmp_path / "across")
    assert compare(tmp_path / "train", across, "--test", tmp_path / "test", "--methods", "sp-fd").status == 0
    events, in_folds = (pd.read_csv(one / "events/sp-fd.csv").drop(columns="subject") for one in (across, out))
    assert len(events) and events.equals(in_folds.query("video == 'a'"))
    assert not (across / "results.csv").exists()
    assert "also among the training videos" in compare(corpus, across, "--test", tmp_path / "test").err


def test_a_bad_video_counts_as_missed_and_names_stay_text(compare, corpus, tmp_path):
    own = shutil.copytree(corpus, tmp_path / "corpus")
    (own / "c.mp4").write_text("no video")
    pd.concat((LABELS, CLIP.labels("c", 30).assign(subject="c"))).to_csv(own / "labels.csv", index=False)
    name = r"=\input{x}|<b>$"
    (tmp_path / "own.yaml").write_text(json.dumps({"methods": {name: {"model": RECIPES["sp-fd"].model, "epochs": 0}}}))
    result = compare(own, tmp_path / "out", "--config", tmp_path / "own.yaml", "--methods", f"default,{name}")
    assert result.status == 3 and "c.mp4: is damaged" in result.err
    results = pd.read_csv(tmp_path / "out/results.csv").query("kind == 'all'")
    assert list(results.method) == ["default", f"'{name}"] and list(results.tp + results.fn) == [6, 6]
    assert (
        r"=\textbackslash{}input\{x\}\textbar{}\textless{}b\textgreater{}\$"
        in (tmp_path / "out/results.tex").read_text()
    )
    assert r"\|\<b\>" in (tmp_path / "out/results.md").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--methods", "default,best"], "method 'best' is not one of"), (["--folds", "1"], "folds is 1")],
)
def test_bad_options(compare, corpus, tmp_path, options, cause):
    result = compare(corpus, tmp_path / "out", *options)
    assert result.status == 1 and cause in result.err


def test_folds_need_two_subjects(compare, corpus, tmp_path):
    LABELS.assign(subject="one").to_csv(tmp_path / "labels.csv", index=False)
    assert "at least 2 subjects" in compare(corpus, tmp_path / "out", "--labels", tmp_path / "labels.csv").err


def test_subjects_are_asked_for_and_never_guessed(compare, corpus, tmp_path):
    LABELS.drop(columns="subject").to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "people.csv").write_text("Video;Subject\na.mp4;Ann\nb.mp4;Ann\n")
    options = corpus, tmp_path / "out", "--labels", tmp_path / "labels.csv", "--methods", "sp-fd"
    refused = compare(*options)
    assert refused.status == 1 and "--one-subject-per-video" in refused.err and not (tmp_path / "out").exists()
    assert "at least 2 subjects" in compare(*options, "--subjects", tmp_path / "people.csv").err
    assert compare(*options, "--one-subject-per-video").status == 0


def test_a_baselines_checkpoint_spots_what_it_did_in_its_fold(out, corpus, store):
    events = torchmes.spot(corpus / "a.mp4", checkpoint=out / "folds/sp-fd/fold-1/model.safetensors", store=store)
    expected = pd.read_csv(out / "events/sp-fd.csv").query("video == 'a'")
    columns = ["kind", "onset", "offset", "score"]
    assert len(events) and events.table[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()


def test_the_store_holds_no_pictures_of_faces(out, store):
    shapes = {load_file(path)["values"].shape[1:] for path in store.glob("*.features")}
    assert (3, 42, 42) in shapes and not shapes & {(128, 128), (227, 227)}


def test_differences_are_paired():
    """Both methods vary widely between subjects, but in step."""
    labels = pd.concat(CLIP.labels(video, 30) for video in "abcdef")
    half = labels[labels.video < "d"]
    table = paired_differences(
        {"x": half, "same": half, "perfect": labels}, labels, list("abcdef"), {v: v for v in "abcdef"}
    )
    table = table[table.kind == "all"].set_index(["method", "other"])[["difference", "low", "high"]]
    assert list(table.loc["x", "same"]) == [0, 0, 0]
    difference, low, high = table.loc["perfect", "x"]
    assert 0 < low < difference == pytest.approx(1 / 3, abs=1e-4) and high > difference
