"""A summary's plot: rates of events by condition."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.events import KINDS
from torchmes.io.files import written_whole
from torchmes.report.svg import FAINT, INK, KIND_COLOURS

MOST_CONDITIONS = 40
_SPREAD = 0.12  # of a condition's width, so that equal rates do not hide each other
_LABEL_CHARACTERS, _UPRIGHT_LABELS = 16, 5


def write_summary_plot(path: Path, table: pd.DataFrame, by: str) -> None:
    """Draw each subject's events per usable minute in each condition, and their mean.

    Args:
        path: The PNG file.
        table: As `summary_table` gives it. Where a row has no subject, its video and face stand for one.
        by: The column that names the conditions.
    """
    from matplotlib.figure import Figure

    is_known = table.subject != ""
    who = table.subject.where(is_known, table.video + "/" + table.face.astype(str).fillna(""))
    conditions = table[by].astype(str).fillna("")
    order = list(conditions.unique())
    totals = table.groupby([table.kind, who, conditions])[["count", "usable_s"]].sum()
    rates = 60 * totals["count"] / totals.usable_s.where(totals.usable_s > 0)

    places, is_crowded = np.arange(len(order)), len(order) > _UPRIGHT_LABELS
    names = [textwrap.shorten(name, 3 * _LABEL_CHARACTERS, placeholder="...") or "(blank)" for name in order]
    labels = names if is_crowded else [textwrap.fill(name, _LABEL_CHARACTERS) for name in names]
    figure = Figure((max(9, 0.5 * len(order)), 4), layout="constrained")
    for axes, kind in zip(figure.subplots(1, len(KINDS)), KINDS, strict=True):
        wide = rates[kind].unstack().reindex(columns=order)  # a row per subject
        across = places[:, None] + np.linspace(-_SPREAD, _SPREAD, len(wide) + 2)[1:-1]
        axes.plot(across, wide.T, color=FAINT, linewidth=1)
        axes.plot(across, wide.T, "o", color=KIND_COLOURS[kind], alpha=0.7, markersize=5, clip_on=False)
        axes.hlines(wide.mean(), places - 2 * _SPREAD, places + 2 * _SPREAD, color=INK, linewidth=2, zorder=3)
        axes.set_xticks(places, labels, rotation=90 * is_crowded, parse_math=False)
        axes.set(title=f"{kind}-expressions", xlim=(-0.6, len(order) - 0.4), ylim=(0, None))
        axes.set_xlabel(by, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("events per usable minute")
    figure.suptitle(f"A dot is one {'subject' if is_known.all() else 'subject or video'}; a bar is their mean", size=10)
    with written_whole(path) as partial:
        figure.savefig(partial, dpi=130)
