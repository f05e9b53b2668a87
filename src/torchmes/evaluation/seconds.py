"""Comparing tables by their seconds, where the videos are not at hand."""

import pandas as pd

_TICKS_PER_S = 1000  # for a video whose frame rate neither table tells


def on_one_clock(events: pd.DataFrame, labels: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables, with `onset` and `offset` counted from their seconds in even steps.

    A step is a video's mean frame, where a table has both frames and seconds. So at a steady rate the steps are the
    frames, and the score is the one that `spot --labels` gives.

    Args:
        events: With `video, onset_s, offset_s`.
        labels: Likewise.
    """
    rates = _mean_rates(labels) | _mean_rates(events)

    def stepped(table: pd.DataFrame) -> pd.DataFrame:
        rate = table.video.map(lambda video: rates.get(video, _TICKS_PER_S)).astype(float)
        onset = (table.onset_s * rate + 0.5).astype("int64")
        offset = (table.offset_s * rate + 0.5).astype("int64")
        return table.assign(onset=onset, offset=offset)

    return stepped(events), stepped(labels)


def in_milliseconds(table: pd.DataFrame) -> pd.DataFrame:
    """`table`, with its `onset_s` and `offset_s` as whole milliseconds in `onset` and `offset`."""
    return table.assign(**{end: (table[f"{end}_s"] * _TICKS_PER_S).round().astype(int) for end in ("onset", "offset")})


def _mean_rates(table: pd.DataFrame) -> dict[str, float]:
    """Frames per second, by video, up to its last row."""
    if "offset" not in table:
        return {}
    last = table[(table.offset > 0) & (table.offset_s > 0)].groupby("video")[["offset", "offset_s"]].max()
    rates = (last.offset / last.offset_s).clip(upper=_TICKS_PER_S)
    return dict(zip(last.index, rates, strict=True))
