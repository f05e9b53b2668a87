"""What a run writes and prints of subjects, speech and unusable stretches."""

import json
import shutil
from itertools import islice

import cv2
import pandas as pd
import pympi

import torchmes
from torchmes.cli.console import show_results
from torchmes.events import EVENT_COLUMNS, SPEECH_COLUMNS, UNUSABLE_COLUMNS
from torchmes.io.output import OutputFolder
from torchmes.io.stretches import read_stretches
from torchmes.runs.results import Results

from tests.review.test_review import write_log
from tests.support import CLIP, made_up_events, run


def written(out):
    results = Results(events=made_up_events(), inputs={"clip": {"path": "clip.mp4", "fps": 30, "frames": 120}})
    with OutputFolder(out, "spot") as folder:
        results.write(folder, {}, method="", report=None)
    return results


def test_the_tables_and_the_summary(tmp_path, capsys):
    results = written(tmp_path)
    assert read_stretches(tmp_path / "speech.csv", SPEECH_COLUMNS).equals(results.events.speech)
    assert read_stretches(tmp_path / "unusable.csv", UNUSABLE_COLUMNS).equals(results.events.unusable)
    show_results(results, tmp_path)
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("AU6 AU12", "\nSpeech\n", "face covered  lower", "1 of speech"))


def test_overlapping_events_without_subjects_serve_as_labels(tmp_path):
    written(tmp_path)
    labels = torchmes.read_labels(path := tmp_path / "events.csv").table
    assert "subject" not in labels and list(labels.action_units) == ["AU5", "AU6 AU12", "AU1", "L14", ""]
    scores = json.loads(run("score", path, path, "--json").out)["all"]
    assert (scores["tp"], scores["f1"]) == (5, 1)


def test_events_have_the_subject_that_the_corpus_knows(clip, store, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    shutil.copy2(clip, corpus)
    CLIP.labels("clip", 30).assign(subject="007").to_csv(corpus / "labels.csv")
    run("spot", corpus, "--out", tmp_path / "out", "--store", store, "--no-report")
    assert set(torchmes.read_labels(tmp_path / "out/events.csv").table.subject) == {"007"}
    assert set(torchmes.spot(corpus, store=store).table.subject) == {"007"}
    assert set(torchmes.spot(clip, store=store).table.subject) == {""}


def test_a_blendshape_run_says_nothing_of_speech(tmp_path):
    log, out = write_log(tmp_path / "log.csv"), tmp_path / "out"
    written(out)
    result = run("blendshapes", "spot", log, "--out", out, "--export", "elan")
    assert "speech" not in result.out + (out / "report.html").read_text() and not (out / "speech.csv").exists()
    assert "speech" not in pympi.Eaf(str(out / "elan/log.eaf")).get_tier_names()
    assert list(pd.read_csv(out / "events.csv")) == [*EVENT_COLUMNS, "amplitude", "suggested"]

    (out / "speech.csv").write_text("my own notes\n")
    run("blendshapes", "spot", log, "--out", out)
    assert (out / "speech.csv").read_text() == "my own notes\n"


def test_unreadable_images_at_a_folders_ends_are_listed(renderer, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number, frame in enumerate(islice(renderer.frames(CLIP), 45), 46):
        cv2.imwrite(str(folder / f"img{number}.jpg"), frame[..., ::-1])
    for number in (46, 47, 90):
        (folder / f"img{number}.jpg").write_bytes(b"not a picture")
    assert run("spot", folder, "--fps", 30, "--workers", 0, "--out", tmp_path / "out", "--export", "curves").status == 0
    unusable = pd.read_csv(tmp_path / "out/unusable.csv")
    assert unusable[["onset", "offset", "reason"]].to_numpy().tolist() == [
        [45, 46, "no picture"],
        [89, 89, "no picture"],
    ]
