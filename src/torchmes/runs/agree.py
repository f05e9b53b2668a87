"""`torchmes agree`, without the printing."""

from pathlib import Path

import pandas as pd

from torchmes.corpus.labels import Labels, read_labels
from torchmes.errors import InputError
from torchmes.io.elan import ELAN_SUFFIX
from torchmes.io.finder import visible_files
from torchmes.run_log import RunLog
from torchmes.study.agreement import Figures, agreement, paired

_IN_FOLDER = ("labels.csv", "review/labels.csv")


def compare_coders(first: Path, second: Path, log: RunLog) -> Figures:
    """How well two coders agree, on the events that both have answered.

    Args:
        first, second: Each one's labels, the folder that `review` keeps them in, or a folder of ELAN documents.
        log: Gets notes on what was left out.
    """
    a = read_labels(_labels_file(first))
    b = read_labels(_labels_file(second)).named_like([*a.table.video, *a.unreviewed.video])
    if not any(column in a.table and column in b.table for column in ("onset", "onset_s")):
        raise InputError(f"{a.path}, {b.path}: one has only frames and the other only seconds; give both the same")
    videos_a, videos_b = ({*one.table.video, *one.unreviewed.video} for one in (a, b))
    if videos_a and videos_b and videos_a.isdisjoint(videos_b):
        log.note(f"the tables share no video: {min(videos_a)!r} and {min(videos_b)!r} are the first of each")
    return agreement(_answered_by_both(a, b, log), _answered_by_both(b, a, log))


def _labels_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in _IN_FOLDER:
        if (path / name).is_file():
            return path / name
    if visible_files(path, {ELAN_SUFFIX}):
        return path
    raise InputError(f"{path}: has no labels.csv; give a coder's folder, such as results/review/NAME, or a table")


def _answered_by_both(own: Labels, other: Labels, log: RunLog) -> pd.DataFrame:
    """An event that the other coder has not yet looked at is no disagreement."""
    events = own.table.reset_index(drop=True)
    can_pair = "onset" in events or "onset_s" in other.unreviewed
    if other.unreviewed.empty or not can_pair:
        return events
    unmatched = events.drop(index=paired(events, other.table)[0].tolist())
    waiting = unmatched.index[paired(unmatched, other.unreviewed)[0]]
    if len(waiting):
        log.note(f"{len(waiting)} event(s) of {own.path} are left out, as {other.path} has no answer for them")
    return events.drop(index=waiting)
