"""A run's events as a coder left them, for summaries. Nothing is written."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from torchmes.errors import InputError
from torchmes.events import EVENT_COLUMNS, completed
from torchmes.review.answers import ANSWERS_FILE, MARKS, REVIEW_FOLDER, read_sheets
from torchmes.review.claims import Claims
from torchmes.review.fitting import fit_sheet
from torchmes.review.folder import coder_folder
from torchmes.review.items import Item, merged
from torchmes.review.spotted import Spotted, read_run

if TYPE_CHECKING:
    from torchmes.review.replays import Replays


def coders(out: Path) -> list[str | None]:
    """Those who have answered anything in the run's folder `out`. None, which comes first, is the unnamed coder."""
    review = out / REVIEW_FOLDER
    folders = {None: review} | {folder.name: folder for folder in sorted(review.glob("*/"))}
    return [coder for coder, folder in folders.items() if read_sheets(folder / ANSWERS_FILE)]


def reviewed_events(out: Path, coder: str | None = None) -> pd.DataFrame:
    """The run's events less the rejected ones, with the coder's changes and additions.

    Args:
        out: A folder that `spot` or `blendshapes spot` wrote.
        coder: One of `coders(out)`.

    Returns:
        A table with `EVENT_COLUMNS` and `reviewed`, which is False for events without an answer. `action_units` and
        `emotion` are the coder's where coded, and otherwise the run's.
    """
    recordings = read_run(out)
    answers_file = coder_folder(out, coder) / ANSWERS_FILE
    if coder is not None and not answers_file.exists():
        raise InputError(f"{out}: holds no review by the coder {coder!r}")
    claimed = Claims(recordings).among(read_sheets(answers_file))

    @cache
    def replays() -> "Replays":
        from torchmes.review.replays import Replays  # slow to import, and only answers of format 1 lack their times

        return Replays(recordings)

    rows = []
    for video, spotted in recordings.items():
        answers = []
        if video in claimed:
            fit_sheet(claimed[video], spotted, lambda video, frame: replays().seconds(video, frame))
            answers = claimed[video].answers
        items = merged(spotted.events, answers, by_face=spotted.by_face)
        rows += [_row(item, spotted) for item in items if item["verdict"] != "rejected"]
    table = pd.DataFrame(rows, columns=[*EVENT_COLUMNS, "reviewed"])
    return completed(table, EVENT_COLUMNS | {"reviewed": "bool"})


def _row(item: Item, spotted: Spotted) -> Item:
    row = {"regions": "", "movement": "", "extent": ""} | item
    row["video"] = spotted.video
    row["subject"] = spotted.face_subjects.get(item["face"], spotted.subject)
    row["action_units"] = item["action_units"] or item["estimated_action_units"]
    row["emotion"] = item["emotion"] or item.get("run_emotion", "")
    row["reviewed"] = bool(item["verdict"])
    for mark in MARKS:
        if row[f"{mark}_s"] is None:  # the recording is not at hand, so its usual rate has to do
            row[f"{mark}_s"] = item[mark] / spotted.facts["fps"]
    return row
