"""The stretches of time that a summary has rows for, such as a study's trials."""

from pathlib import Path

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.spans import SPAN_COLUMNS, read_spans
from torchmes.io.tables import plain_name
from torchmes.run_log import RunLog
from torchmes.study.run_folder import RunFolder

WHOLE_VIDEO = "all"
_OURS = ("window", "subject", "face")  # the user's columns of these names have our meaning
_END_SLACK_S = 0.1  # a player rounds a video's length, and its sound may last a little longer


def whole_videos(run: RunFolder) -> pd.DataFrame:
    """One window for each recording of `run`."""
    rows = [(video, one.start_s, one.end_s, WHOLE_VIDEO) for video, one in run.recordings.items()]
    return pd.DataFrame(rows, columns=["video", "start_s", "end_s", "window"])


def read_windows(path: Path, run: RunFolder, log: RunLog) -> pd.DataFrame:
    """`video, start_s, end_s, window`, and the user's other columns as text.

    Args:
        path: The table. Without a `window` column, each video's windows are numbered from 1.
        run: Its recordings must hold the windows.
        log: Gets notes on the videos that are left out.
    """
    paths = {video: video for video in run.failed} | {video: one.path for video, one in run.recordings.items()}
    windows = read_spans(path, paths)
    windows = windows.rename(columns={name: plain_name(name) for name in windows.columns if plain_name(name) in _OURS})
    if windows.empty:
        raise InputError(f"{path}: has a header, but no windows")
    if len(twice := windows.columns[windows.columns.duplicated()]):
        raise InputError(f"{path}: has more than one column named {twice[0]!r}")
    if "window" not in windows:
        windows["window"] = (windows.groupby("video").cumcount() + 1).astype(str)

    if failed := sorted(set(windows.video) & set(run.failed)):
        log.note(f"{len(failed)} video(s) could not be analysed, so their windows have no rows: {', '.join(failed)}")
    windows = windows[~windows.video.isin(failed)]
    for line, video, start_s, end_s in windows[list(SPAN_COLUMNS)].itertuples():
        if video not in run.recordings:
            example = next(iter(run.recordings))
            raise InputError(f"{path}, line {line}: the run has no video {video!r}; its videos are such as {example!r}")
        if start_s < (first_s := run.recordings[video].start_s) - _END_SLACK_S:
            cause = f"the window starts at {start_s:g} s, before the first frame of {video}, at {first_s:.2f} s"
            raise InputError(f"{path}, line {line}: {cause}. Seconds count from frame 0, as in events.csv")
        if end_s > (length_s := run.recordings[video].end_s) + _END_SLACK_S:
            cause = f"the window ends at {end_s:g} s, past the end of {video}, which lasts {length_s:.2f} s"
            raise InputError(f"{path}, line {line}: {cause}")
    if windows.empty:
        raise InputError(f"{path}: names only videos that could not be analysed")
    if unused := sorted(run.recordings.keys() - set(windows.video)):
        log.note(f"{path}: has no window for {len(unused)} video(s), such as {unused[0]!r}")
    return windows
