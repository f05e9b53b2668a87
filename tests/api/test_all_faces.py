"""`--face all`, from one video of two people to their summary."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import torchmes
from torchmes.corpus.script import Act
from torchmes.io.encode import write_video

from tests.support import CLIP, run

LEFT = replace(CLIP, duration_s=2.5, expressions=CLIP.expressions[:1])
RIGHT = replace(LEFT, expressions=(Act("smile", 0.5, 1.4, 0.05),), seed=1)


@pytest.fixture(scope="module")
def pair(renderer, tmp_path_factory):
    frames = map(np.hstack, zip(renderer.frames(LEFT), renderer.frames(RIGHT), strict=True))
    return write_video(tmp_path_factory.mktemp("pair") / "pair.mp4", frames, 30)


def test_each_person_gets_their_own_events_and_rows(pair, store, tmp_path):
    result = run("spot", pair, "--face", "all", "--sensitivity", 0.5, "--store", store, "--out", tmp_path)
    assert result.status == 0, result.err
    events = pd.read_csv(tmp_path / "events.csv").sort_values("face")
    assert events[["face", "kind", "action_units"]].to_numpy().tolist() == [
        [1, "micro", "AU1 AU2"],
        [2, "macro", "AU12"],
    ]
    run("summarize", tmp_path, "--out", tmp_path / "summary.csv")
    assert pd.read_csv(tmp_path / "summary.csv")["count"].tolist() == [1, 0, 0, 1]

    motions = torchmes.extract_many(pair, face="all", store=store)
    assert list(motions) == ["pair.face1", "pair.face2"]
    assert sorted(torchmes.spot(motions, sensitivity=0.5).table.onset) == sorted(events.onset)


@pytest.mark.parametrize("command", ["extract", "spot"])
def test_a_face_that_the_command_cannot_follow_is_refused(pair, tmp_path, command):
    value = {"extract": "all", "spot": "both"}[command]
    result = run(command, pair, "--set", f"extraction.face={value}", "--out", tmp_path / "out")
    assert result.status == 1 and "number" in result.err and not (tmp_path / "out").exists()
