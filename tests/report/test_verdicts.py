"""Why a label was missed."""

import numpy as np
import pandas as pd
import pytest

from torchmes.evaluation.scoring import score
from torchmes.events import Events
from torchmes.report.verdicts import MATCHED, UNMATCHED, UNREVIEWED, judge

from tests.support import made_up_events


def labels_of(*rows):
    return pd.DataFrame(rows, columns=["kind", "onset", "offset"]).assign(video="clip")


@pytest.mark.parametrize(
    ("label", "reason", "words"),
    [
        (("macro", 20, 34), "other kind", "A micro event was found at frames 21-33"),
        (("micro", 30, 40), "too little overlap", "is 0.20"),  # 4 of 20 frames, though the lower face is covered
        (("micro", 98, 103), "unusable", "3 of its 6 frames are unusable: cut or jump"),
        (("macro", 90, 104), "unusable", "cut or jump"),
        (("micro", 11, 18), "unusable", "face covered (lower face)"),
        (("micro", 130, 140), "unusable", "last frame, 119"),
        (("micro", 0, 8), "under the threshold", "limits."),
        (("micro", 45, 52), "under the threshold", "speaks"),
    ],
)
def test_each_miss_gets_its_reason(label, reason, words):
    (miss,) = judge(made_up_events(), labels_of(label), frame_count=120).misses
    assert miss.reason == reason and words in miss.detail


def test_an_event_serves_one_label_and_an_unreviewed_one_is_not_false():
    labels = labels_of(("micro", 21, 33), ("micro", 22, 33))
    verdicts = judge(made_up_events(), labels, unreviewed=labels_of(("micro", 70, 79)))
    assert verdicts.of_events == [MATCHED, UNMATCHED, UNMATCHED, UNREVIEWED, UNMATCHED]
    assert ["another label" in miss.detail for miss in verdicts.misses] == [True]


def test_verdicts_agree_with_the_score():
    random = np.random.default_rng(0)

    def intervals(count):
        onsets = random.integers(0, 60, count)
        return {"kind": random.choice(["micro", "macro"], count), "onset": onsets, "offset": onsets + 9}

    template = made_up_events().table
    for count in range(12):
        events = Events(template.iloc[[0] * count].assign(**intervals(count)))
        labels = pd.DataFrame(intervals(8)).assign(video="clip")
        verdicts, counts = judge(events, labels), score(events.table, labels)["all"]
        assert (verdicts.of_events.count(UNMATCHED), len(verdicts.misses)) == (counts["fp"], counts["fn"])
