import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from torchmes.io.exports import write_elan
from torchmes.study.agreement import cohens_kappa

from tests.support import made_up_events, run

HEADER = "video,kind,onset,offset,onset_s,offset_s,emotion,action_units,face\n"
ANA = """a,micro,10,20,1.0,2.0,happy,AU6 AU12,1
a,macro,50,90,5.0,9.0,sad,AU1 AU4 AU15,1
a,micro,100,110,10.0,11.0,,AU4,1
a,micro,200,210,20.0,21.0,fear,,1
b,macro,0,40,0.0,4.0,happy,AU12,1
"""
BEN = """a,micro,12,20,1.2,2.0,Happy,L12,1
a,micro,46,90,4.6,9.0,angry,4,1
a,micro,100,110,10.0,11.0,sad,,1
a,micro,200,210,20.0,21.0,fear,,2
"""


@pytest.fixture
def agree(tmp_path):
    def agree(a, b):
        for name, rows in (("ana", a), ("ben", b)):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "labels.csv").write_text(HEADER + rows)
        return json.loads(run("agree", tmp_path / "ana", tmp_path / "ben/labels.csv", "--json").out)

    return agree


def test_figures_worked_out_by_hand(agree):
    expected = {
        "matched": 3,
        "f1": 6 / 9,
        "onset_difference_frames": 2,
        "onset_bias_s": -0.2 / 3,
        "offset_difference_s": 0,
        "kind_kappa": 0,
        "emotion_pairs": 2,
        "emotion_kappa": 1 / 3,
        "action_unit_pairs": 2,
        "action_unit_agreement": (2 / 3 + 1 / 2) / 2,
    }
    figures = agree(ANA, BEN)
    assert {name: figures[name] for name in expected} == pytest.approx(expected) and figures["apex_bias_s"] is None


def test_the_same_events_with_other_emotions_do_not_agree(agree):
    figures = agree(ANA, ANA.replace("happy", "x").replace("sad", "happy").replace("fear", "sad"))
    assert (figures["f1"], figures["kind_kappa"], figures["emotion_agreement"]) == (1, 1, 0)
    assert figures["emotion_kappa"] < 0


def test_an_event_without_an_answer_is_no_disagreement(agree, tmp_path):
    (tmp_path / "ben").mkdir()
    (tmp_path / "ben/unreviewed.csv").write_text("video,kind,onset,offset,face\nb,macro,0,40,1\n")
    assert agree(ANA, BEN)["f1"] == 6 / 8


def test_tables_in_seconds_are_paired_by_seconds(agree, tmp_path):
    agree(ANA, BEN)
    pd.read_csv(tmp_path / "ben/labels.csv").drop(columns=["onset", "offset"]).to_csv(tmp_path / "seconds.csv")
    figures = json.loads(run("agree", tmp_path / "ana", tmp_path / "seconds.csv", "--json").out)
    assert figures["matched"] == 3 and figures["onset_bias_frames"] is None


def test_nothing_coded_defines_nothing(agree):
    assert set(agree("", "").values()) == {0, None}


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from("wxy")), min_size=1))
def test_kappa_equals_scikit_learns(pairs):
    a, b = map(pd.Series, zip(*pairs, strict=True))
    assert cohens_kappa(a, b) == (pytest.approx(cohen_kappa_score(a, b)) if len({*a, *b}) > 1 else None)


def test_a_coder_may_work_in_elan(tmp_path):
    events = made_up_events()
    write_elan(tmp_path / "elan/clip.eaf", events, frame_s=1 / 30)
    events.table.to_csv(tmp_path / "events.csv", index=False)
    assert json.loads(run("agree", tmp_path / "elan", tmp_path / "events.csv", "--json").out)["matched"] == 5
