"""Labels in seconds, on several sheets, under other spellings of a name, and from an unfinished review."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import torchmes
from torchmes.corpus.exclusions import outside_notes, with_exclusions
from torchmes.corpus.inputs import find_corpus
from torchmes.corpus.labels import Labels, read_labels
from torchmes.errors import InputError
from torchmes.io.frame_times import FrameTimes

from tests.corpus.test_datasets import xlsx
from tests.support import run

HEADER = ("video", "kind", "onset", "offset")


def saved(path, *rows, header=HEADER):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows, columns=header).to_csv(path, index=False)
    return path


def counts(*arguments):
    result = run("score", *arguments, "--json")
    scores = json.loads(result.out)["all"]
    return (scores["tp"], scores["fp"], scores["fn"]), result.err


def test_every_sheet_is_read_once(tmp_path):
    first = [(*HEADER, "Emotion"), ("a", "macro", 15, 71, "joy")]
    second = [("Part 2",), HEADER, ("b", "micro", 24, 36), ("a", "macro", 15, 71)]
    labels = read_labels(xlsx(tmp_path / "a.xlsx", one=first, notes=[("Read me",)], two=second, empty=[HEADER]))
    assert labels.table.to_numpy().tolist() == [["a", "macro", 15, 71, "joy"], ["b", "micro", 24, 36, ""]]
    assert "2 sheets" in labels.repairs[0] and "1 row(s) repeat" in labels.repairs[1]
    with pytest.raises(InputError, match="sheet 'two', line 2: kind 'blink'"):
        read_labels(xlsx(tmp_path / "a.xlsx", one=first, two=[HEADER, ("b", "blink", 1, 2)]))
    timed = [("video", "kind", "onset_s", "offset_s"), ("b", "micro", 1, 1.2)]
    with pytest.raises(InputError, match="some sheets are in frames and others in seconds"):
        read_labels(xlsx(tmp_path / "a.xlsx", one=first, two=timed))


@pytest.mark.parametrize("seconds", [("0.5", "2.4"), ("1.200", "2.400"), ("0,5", "2,4")])
def test_seconds_under_the_names_of_frames_get_the_fix(tmp_path, seconds):
    with pytest.raises(InputError, match="name the columns onset_s and offset_s"):
        read_labels(saved(tmp_path / "a.csv", ("a", "macro", *seconds)))


def test_seconds_become_the_frames_shown_then(tmp_path):
    header = ("video", "kind", "onset_s", "apex_s", "offset_s")
    rows = [("a", "macro", 0.5, 1.5, 2.0), ("a", "micro", 2.8, None, 9), ("lost", "micro", 1, 1, 1.2)]
    labels = read_labels(saved(tmp_path / "a.csv", *rows, header=header))
    time_s = np.r_[np.arange(30) / 30, 1 + np.arange(20) / 10]  # after a second, the rate falls to a third
    table = labels.within({"a": 50}, {"a": FrameTimes(np.arange(50), time_s, 30)}).table
    assert table[["onset", "offset"]].to_numpy().tolist()[:2] == [[15, 40], [48, 49]] and len(table) == 3
    assert table.apex[0] == 35 and pd.isna(table.apex[1])
    to_the_end = read_labels(saved(tmp_path / "a.csv", ("a", "macro", 1, 1, 2), header=header))
    fitted = to_the_end.within({"a": 60}, {"a": FrameTimes([0], [0], 30)})
    assert (fitted.table.offset[0], fitted.repairs) == (59, ())


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 12)), max_size=6)


@given(spans, spans, st.sampled_from([23.976, 30, 200]), st.sampled_from([0, 100_000]))
def test_seconds_score_as_their_frames_do(found, truth, fps, start):
    def table(rows):
        frames = pd.DataFrame([("a", "micro", start + a, start + a + length) for a, length in rows], columns=HEADER)
        return frames.assign(**{f"{name}_s": (frames[name].astype(float) / fps).round(4) for name in HEADER[2:]})

    events, labels = table([*found, (40, 5)]), table(truth)
    assert torchmes.score(events, labels.drop(columns=["onset", "offset"])) == torchmes.score(events, labels)


def test_names_match_in_any_unicode_form_and_without_outer_spaces(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Zoë")
    for name in (f"{decomposed}.mp4", "take 2 .mp4"):
        (tmp_path / name).touch()
    rows = [("Zoë", "micro", 1, 9, "Zoë"), ("take 2", "micro", 1, 9, decomposed), (decomposed, "macro", 1, 90, "")]
    labels = saved(tmp_path / "labels.csv", *rows, header=(*HEADER, "subject"))
    corpus = find_corpus([tmp_path])
    assert set(corpus.labels.table.video) == set(corpus.videos) and corpus.subjects == {"Zoë": "Zoë", "take 2": "Zoë"}
    events = pd.DataFrame([(decomposed, "micro", 1, 9), ("take 2 ", "micro", 1, 9)], columns=HEADER)
    assert torchmes.score(events, read_labels(labels))["micro"]["f1"] == 1


ACCEPTED, REJECTED, OPEN = ("a", "micro", 10, 19), ("a", "micro", 40, 49), ("a", "macro", 60, 99)
UNOPENED = ("b", "micro", 10, 19)


def test_unreviewed_events_are_not_scored(tmp_path):
    # The second accepted span is another event, in the other half of the face, that has no answer.
    events = saved(tmp_path / "events.csv", ACCEPTED, ACCEPTED, REJECTED, OPEN, UNOPENED)
    labels = saved(tmp_path / "review/labels.csv", ACCEPTED)
    assert counts(events, labels) == ((1, 4, 0), "")
    saved(tmp_path / "review/unreviewed.csv", ACCEPTED, OPEN, UNOPENED)
    scores, notes = counts(events, labels)
    assert scores == (1, 1, 0) and "3 event(s) were not reviewed" in notes
    assert len(Labels.joined([read_labels(labels)] * 2).unreviewed) == 6


def test_a_released_review_tells_its_unreviewed_events_by_its_answers(tmp_path):
    def answer(verdict, found, now):
        span = dict(zip(HEADER[1:], found[1:], strict=True))
        return {"verdict": verdict, "found": span, **dict(zip(HEADER[1:], now[1:], strict=True))}

    events = saved(tmp_path / "events.csv", ACCEPTED, REJECTED, OPEN, UNOPENED)
    moved = ("a", "macro", 0, 35)
    labels = saved(tmp_path / "review/labels.csv", moved)
    sheet = {"video": "a", "answers": [answer("accepted", ACCEPTED, moved), answer("rejected", REJECTED, REJECTED)]}
    (tmp_path / "review/answers.json").write_text(json.dumps({"format": 1, "sheets": [sheet]}))
    assert list(read_labels(labels).unreviewed.itertuples(index=False, name=None)) == [OPEN, UNOPENED]
    assert counts(events, labels)[0] == (0, 2, 1)


def test_one_persons_event_does_not_hit_anothers_label(tmp_path):
    header = (*HEADER, "face")
    events = saved(tmp_path / "events.csv", (*ACCEPTED, 2), (*OPEN, 2), (*UNOPENED, 1), header=header)
    labels = saved(tmp_path / "labels.csv", (*ACCEPTED, 1), (*OPEN, 2), (*UNOPENED, 2), header=header)
    assert counts(events, labels)[0] == (2, 1, 1)  # video b has labels of one face, whose number says nothing
    saved(tmp_path / "unreviewed.csv", (*ACCEPTED, 2), header=header)
    assert counts(events, labels)[0] == (2, 0, 1)


def test_score_says_that_it_ignores_emotions(tmp_path):
    events = saved(tmp_path / "a.csv", (*ACCEPTED, "fear"), header=(*HEADER, "emotion"))
    labels = saved(tmp_path / "b.csv", (*ACCEPTED, "joy"), header=(*HEADER, "emotion"))
    assert "this score ignores" in counts(events, labels)[1]


def test_a_listeners_event_does_not_hit_the_only_labelled_face(tmp_path):
    header = (*HEADER, "face")
    events = saved(tmp_path / "events.csv", (*ACCEPTED, 2), header=header)
    assert counts(events, saved(tmp_path / "labels.csv", (*ACCEPTED, 1), header=header))[0] == (0, 1, 1)


def test_each_face_has_its_own_labels_and_subject(tmp_path):
    (tmp_path / "pair.mp4").touch()
    rows = ("pair", "micro", 5, 9, 1, "ann"), ("pair", "macro", 20, 60, 2, "bob"), ("pair", "micro", 70, 75, 2, "")
    saved(tmp_path / "labels.csv", *rows, header=(*HEADER, "face", "subject"))
    corpus = find_corpus([tmp_path])
    assert corpus.following("all").face_subjects == {"pair": {1: "ann", 2: "bob"}}
    assert not corpus.following(None).subjects and not corpus.following(None).face_subjects

    second = corpus.following(2)
    assert second.subjects == {"pair": "bob"} and "1 label(s) are of other faces" in second.labels.repairs[0]
    found = pd.DataFrame([("pair", "macro", 20, 60, 1)], columns=(*HEADER, "face"))  # one followed face is face 1
    scores = torchmes.score(found, second.labels)["all"]
    assert (scores["tp"], scores["fp"], scores["fn"]) == (1, 0, 1)


def test_events_in_seconds_leave_out_what_was_not_reviewed(tmp_path):
    header = (*HEADER, "onset_s", "offset_s")
    labels = saved(tmp_path / "labels.csv", ("a", "micro", 30, 39, 1, 1.3), header=header)
    saved(tmp_path / "unreviewed.csv", ("b", "macro", 60, 120, 2, 4), header=header)
    rows = ("a", "micro", 1, 1.3), ("b", "macro", 2.1, 4), ("b", "macro", 6, 7)
    events = saved(tmp_path / "timed.csv", *rows, header=("video", "kind", "onset_s", "offset_s"))
    assert counts(events, labels)[0] == (1, 1, 0)
    assert json.loads(run("agree", events, labels, "--json").out)["f1"] == 2 / 3


def test_an_excluded_stretch_that_misses_its_video_gets_a_note(tmp_path):
    (tmp_path / "a.mp4").touch()
    table = saved(tmp_path / "breaks.csv", ("a", 3, 9), ("a", 1500, 2500), header=("video", "start_s", "end_s"))
    corpus = with_exclusions(find_corpus([tmp_path]), table)
    (note,) = outside_notes(corpus, {"a": (0, 4)})
    assert "1500 to 2500 s lies outside a" in note and not outside_notes(corpus, {"a": (0, 2000)})
