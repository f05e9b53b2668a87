"""The blendshape commands lose nothing of the user's, and guess nothing."""

import json
import shutil
import unicodedata

import numpy as np
import pandas as pd
import pytest

from torchmes.blendshapes import CHANNELS
from torchmes.blendshapes.planted import plant, resting_log

from tests.support import run

LEADS = {"happiness": "LipCornerPuller", "disgust": "NoseWrinkler"}
SHOWN = pd.DataFrame({"time_s": np.arange(6) * 4.0, "emotion": list(LEADS) * 3})
ZOE = "Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}"


def save(log, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(log.values.numpy().round(3), columns=CHANNELS).assign(t=log.time_s).to_csv(path, index=False)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def blendshapes(*words):
    return run("blendshapes", *words)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two logs, each with a pulse after every stimulus, and their results in `run`."""
    root = tmp_path_factory.mktemp("study")
    for seed, name in enumerate("ab"):
        log = resting_log(24, rate_hz=30, seed=seed)
        for time_s, emotion in SHOWN.itertuples(index=False):
            log, _ = plant(log, np.array([time_s + 0.3]), families=(LEADS[emotion],), seed=seed + int(time_s))
        save(log, root / f"logs/{name}.csv")
    SHOWN.to_csv(root / "shown.csv", index=False)
    assert blendshapes("spot", root / "logs", "--stimuli", root / "shown.csv", "--out", root / "run").status == 0
    return root


@pytest.fixture
def study(made, tmp_path):
    return shutil.copytree(made, tmp_path / "study")


@pytest.mark.parametrize("export", ["clips", "curves"])
def test_an_export_never_replaces_the_logs(study, export):
    logs = (study / "logs").rename(study / export)
    before = contents(study)
    done = blendshapes("spot", logs, "--export", export, "--out", study)
    assert done.status == 1 and "is an input" in done.err and contents(study) == before


def test_results_beside_the_logs_are_not_read_as_logs(study):
    logs = study / "logs"
    raw = contents(logs)
    for words in (("spot", logs, "--export", "megc"), ("analyse", logs), ("spot", logs)):
        done = blendshapes(*words, "--out", logs)
        assert done.status == 0, done.err
    assert list(json.loads((logs / "run.json").read_text())["inputs"]) == ["a", "b"]
    assert raw.items() <= contents(logs).items() and not list(logs.glob("*.edited-*"))


def test_no_face_is_left_of_a_former_report(study, clip, store):
    out = study / "out"
    assert run("spot", clip, "--store", store, "--out", out).status == 0

    def with_faces():
        return [name for name, data in contents(out).items() if name.endswith(".jpg") or b"image/jpeg" in data]

    assert with_faces()
    assert blendshapes("spot", study / "logs", "--no-report", "--out", out).status == 0
    assert not with_faces() and not (out / "speech.csv").exists()


def test_an_edited_table_is_kept(study):
    out = study / "analysis"
    assert blendshapes("analyse", study / "run", "--out", out).status == 0
    (out / "emotions.csv").write_text("mine")
    done = blendshapes("analyse", study / "run", "--out", out)
    (kept,) = out.glob("*.edited-*")
    assert kept.read_text() == "mine" and kept.name in done.err
    assert pd.read_csv(out / "emotions.csv").clips.sum() == 12


def test_no_analysis_replaces_its_input(study):
    candidates = (study / "run/candidates.csv").read_text()
    np.savez(bases := study / "bases.npz", expression=np.ones((4, 3, 100)), ovr=np.ones((4, 3, 70)))
    cases = {
        "emotions.csv": (candidates, "analyse"),
        "clips.csv": (candidates, "tune", "--calibration", "a", "--one-subject-per-video"),
        "flame.csv": ((study / "logs/a.csv").read_text(), "translate", "--to", "flame", "--bases", bases),
        "hit_rates.csv": ("stimulus,target,reported\ndog,fear,fear\n", "hit-rates"),
    }
    for name, (text, command, *options) in cases.items():
        (study / name).write_text(text)
        done = blendshapes(command, study / name, *options, "--out", study)
        assert done.status == 1 and "is an input" in done.err and (study / name).read_text() == text


def test_tune_does_not_guess_subjects(study):
    done = blendshapes("tune", study / "run", "--calibration", "a", "--out", study / "tuned")
    assert done.status == 1 and "--subjects" in done.err and "--one-subject-per-video" in done.err

    (study / "who.csv").write_text(f"video,subject\na,{unicodedata.normalize('NFD', ZOE)}\nb,Bo\n", "utf-8")
    given = "--stimuli", study / "shown.csv", "--subjects", study / "who.csv", "--no-report"
    assert blendshapes("spot", study / "logs", *given, "--out", study / "run").status == 0
    assert blendshapes("tune", study / "run", "--calibration", ZOE, "--out", study / "tuned").status == 0
    assert set(pd.read_csv(study / "tuned/clips.csv").subject) == {"Bo"}


def test_unanswered_events_are_in_no_table_of_self_reports(study):
    (study / "run/review").mkdir()
    answered = pd.read_csv(study / "run/events.csv")[:4].assign(emotion=["happiness"] * 3 + ["disgust"])
    answered.to_csv(study / "run/review/labels.csv", index=False)
    done = blendshapes("analyse", study / "run", "--out", out := study / "analysis")
    assert pd.read_csv(out / "self_reports.csv").to_numpy().tolist() == [["happiness", 3, 75], ["disgust", 1, 25]]
    assert pd.read_csv(out / "agreement.csv").share.tolist() == [0.75, 0.25, 0] and "8 of 12" in done.err

    answered[:0].to_csv(study / "run/review/labels.csv", index=False)
    assert blendshapes("analyse", study / "run", "--out", out).status == 0
    assert not (out / "self_reports.csv").exists() and not (out / "agreement.csv").exists()


@pytest.mark.parametrize("stem", [unicodedata.normalize("NFD", ZOE), f"{ZOE} "], ids=["decomposed", "space"])
def test_a_name_finds_its_labels_stimuli_and_neutral_log(study, stem):
    log = (study / "logs/a.csv").rename(study / f"logs/{stem}.csv")
    save(resting_log(3, rate_hz=30), study / f"rest/{ZOE}.csv")
    SHOWN.assign(video=ZOE).to_csv(study / "shown.csv", index=False)
    pd.read_csv(study / "run/events.csv").query("video == 'a'").assign(video=ZOE).to_csv(study / "labels.csv")
    given = "--neutral", study / "rest", "--stimuli", study / "shown.csv", "--labels", study / "labels.csv"
    done = blendshapes("spot", log, study / "logs/b.csv", *given, "--out", out := study / "out")
    assert done.status == 3 and "no neutral log named like b.csv" in done.err
    events = pd.read_csv(out / "events.csv")
    assert set(events.video) == {ZOE} and events.emotion.tolist() == SHOWN.emotion.tolist()
    assert pd.read_csv(out / "scores.csv").f1[0] == 1


def test_labels_in_seconds_follow_the_logs_clock_and_the_page_shows_no_folder(study):
    rows = pd.read_csv(study / "logs/a.csv")
    rows.drop(range(60, 105)).to_csv(study / "logs/a.csv", index=False)
    found = pd.read_csv(study / "run/events.csv").query("video == 'a'")[["video", "kind", "onset_s", "offset_s"]]
    found.loc[len(found)] = ["a", "micro", 23.0, 23.3]
    found.to_csv(study / "labels.csv", index=False)
    SHOWN.assign(video=["a"] * 5 + ["gone"]).to_csv(study / "shown.csv", index=False)
    given = "--labels", study / "labels.csv", "--stimuli", study / "shown.csv", "--neutral", study / "logs/b.csv"
    done = blendshapes("spot", study / "logs/a.csv", study / "lost.csv", *given, "--out", out := study / "out")
    assert done.status == 3 and pd.read_csv(out / "scores.csv").loc[0, ["tp", "fp", "fn"]].tolist() == [6, 0, 1]
    page = (out / "report.html").read_text()
    assert "lost.csv" in page and "shown.csv" in page and study.parent.name not in page
    assert page.count(">Weights of the channels that move most<") == 7
