import pandas as pd
import pytest

from torchmes.evaluation.stretches import stretch_figures


def figures(truth, events=(), unusable=(), speech=()):
    """Of videos "a" and "b", each a minute at 10 frames a second."""
    return stretch_figures(
        pd.DataFrame(events, columns=["video", "kind", "onset", "offset", "regions", "action_units"]),
        pd.DataFrame(unusable, columns=["video", "onset", "offset"]),
        pd.DataFrame(speech, columns=["video", "onset", "offset"]),
        pd.DataFrame(truth, columns=["video", "what", "onset", "offset", "action_units"]),
        fps={"a": 10, "b": 10},
        frame_counts={"a": 600, "b": 600},
    )


@pytest.mark.parametrize(("video", "offset", "found"), [("a", 9, 1), ("a", 8, 0), ("b", 19, 0)])
def test_an_expression_is_found_from_an_iou_of_a_half(video, offset, found):
    result = figures([("a", "expression", 0, 19, "AU12")], [(video, "macro", 0, offset, "chin", "AU12")])
    assert result["expression found"] == found


def test_one_event_finds_one_label_and_a_planted_one_must_be_micro():
    truth = [("a", "expression", 0, 19, "AU12"), ("a", "expression", 2, 19, "AU4"), ("b", "planted", 0, 3, "AU4")]
    result = figures(truth, [("a", "macro", 0, 19, "chin", "AU12"), ("b", "macro", 0, 3, "chin", "AU4")])
    assert (result["expression found"], result["planted found"]) == (0.5, 0)


@pytest.mark.parametrize(
    ("units", "named"), [("L12", 1), ("AU4 AU6 AU12 AU25", 1), ("AU4 AU12", 0), ("AU6", 0), ("", 0), (None, 0)]
)
def test_a_right_name_has_a_labelled_unit_and_few_strays(units, named):
    result = figures([("a", "expression", 0, 19, "AU12")], [("a", "macro", 0, 19, "chin", units)])
    assert result["expression named"] == named


def test_of_overlapping_events_the_rightly_named_one_is_matched():
    events = [("a", "macro", 0, 19, "left_brow_inner", "AU4"), ("a", "macro", 0, 14, "chin", "AU12")]
    result = figures([("a", "expression", 0, 19, "AU12")], events)
    assert (result["expression named"], result["macro events per expression"]) == (1, 2)


def test_events_are_false_in_rest_and_in_speech_if_the_lower_face_leads():
    truth = [("a", "speech", 0, 299, ""), ("a", "rest", 300, 449, "")]
    events = [
        ("a", "micro", 10, 13, "left_brow_inner chin", ""),
        ("a", "micro", 20, 23, "chin left_brow_inner", ""),
        ("a", "micro", 310, 313, "chin", ""),
        ("a", "micro", 448, 451, "chin", ""),  # only half inside
    ]
    result = figures(truth, events)
    assert result["all events a minute in speech"] == 4
    assert result["false events a minute in speech"] == 2
    assert result["false events a minute in rest"] == 4


def test_shares_of_frames():
    truth = [
        ("a", "covered", 0, 99, ""),
        ("a", "unsure", 100, 199, ""),
        ("a", "speech", 200, 299, ""),
        ("a", "expression", 300, 399, "AU12"),
        ("b", "expression", 0, 99, "AU12"),
        ("b", "rest", 100, 199, ""),
    ]
    result = figures(truth, unusable=[("a", 20, 209), ("a", 30, 40)], speech=[("a", 210, 399), ("b", 80, 104)])
    assert result["covered frames listed"] == 0.8
    assert result["clear frames called unusable"] == 0.01
    assert result["speech frames listed"] == 0.9
    assert result["rest frames called speech"] == 0.05
    assert result["silent expression frames called speech"] == 0.2


def test_figures_without_truth_are_left_out():
    assert figures([]) == {}
    assert figures([("a", "planted", 0, 3, "AU4")]) == {"planted found": 0, "planted named": 0}
