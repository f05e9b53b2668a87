"""The two tables that follow from the answers: the labels, and the events that have no answer."""

from collections.abc import Iterable

import pandas as pd

from torchmes.review.answers import Sheet
from torchmes.review.spotted import Spotted

LABEL_COLUMNS = [
    *("video", "kind", "onset", "apex", "offset", "emotion", "intensity"),
    *("onset_s", "apex_s", "offset_s", "action_units", "estimated_action_units", "face", "subject"),
]
UNREVIEWED_COLUMNS = ["video", "kind", "onset", "offset", "face", "onset_s", "offset_s"]
_ORDER = ["video", "onset", "offset"]


def labels_table(sheets: Iterable[Sheet]) -> pd.DataFrame:
    """The accepted events of `sheets`, with `LABEL_COLUMNS`."""
    rows = [
        vars(answer) | {"video": sheet.video, "subject": sheet.face_subjects.get(answer.face or 1, sheet.subject)}
        for sheet in sheets
        for answer in sheet.answers
        if answer.verdict == "accepted"
    ]
    labels = pd.DataFrame(rows, columns=LABEL_COLUMNS)
    return labels.astype({"intensity": "Int64", "face": "Int64"}).sort_values(_ORDER)


def unreviewed_table(sheets: Iterable[Sheet], untouched: Iterable[Spotted]) -> pd.DataFrame:
    """The events without an answer, with `UNREVIEWED_COLUMNS`.

    Args:
        sheets: Of the recordings that have answers.
        untouched: The recordings that have none.
    """
    rows = [vars(event) | {"video": sheet.video} for sheet in sheets for event in sheet.unanswered]
    rows += [row for spotted in untouched for row in spotted.rows]
    return pd.DataFrame(rows, columns=UNREVIEWED_COLUMNS).sort_values(_ORDER)
