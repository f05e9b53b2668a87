"""A sweep as a Markdown page and a figure."""

from pathlib import Path

import pandas as pd

from torchmes.io.files import write_text, written_whole
from torchmes.report.paths import short_names, without_paths
from torchmes.report.svg import KIND_COLOURS
from torchmes.report.text_tables import markdown_table

_MOST_NAMED = 24  # settings whose names fit under a panel
_PANELS = {"f1": "F1", "fp": "False positives", "tp": "True positives", "recall": "Recall"}


def f1_by_kind(table: pd.DataFrame) -> pd.DataFrame:
    """A row per setting and a column of F1 per kind, from a `table` with a row per setting and kind."""
    wide = table.pivot(index="setting", columns="kind", values="f1")
    in_order = wide.loc[table.setting.unique(), table.kind.unique()]
    return in_order.add_prefix("F1 ").reset_index()


def write_sweep_report(out: Path, title: str, protocol: str, table: pd.DataFrame, picked: pd.DataFrame | None) -> None:
    """Write `sweep.md` and `sweep.png`.

    Args:
        out: The folder.
        title: The sweep's.
        protocol: How it was scored.
        table: Counts and scores, with a row per setting and kind.
        picked: The same for the best setting, if one was picked.
    """
    title = without_paths(title)
    names = short_names(table.setting)
    table = table.assign(setting=table.setting.map(names))
    parts = [f"# {title}", f"Protocol: {protocol}.", markdown_table(f1_by_kind(table))]
    if picked is not None:
        # A picked row's name ends with that of its setting.
        for name in sorted(names, key=len, reverse=True):
            picked = picked.assign(setting=picked.setting.str.replace(name, names[name], regex=False))
        parts += ["## Picked", markdown_table(f1_by_kind(picked))]
    parts += ["## Counts", markdown_table(table)]
    write_text(out / "sweep.md", "\n\n".join(parts) + "\n")
    _plot(out / "sweep.png", title, table)


def _plot(path: Path, title: str, table: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    names = table.setting.unique()
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    for axes, (column, label) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for kind, colour in KIND_COLOURS.items():
            values = table[table.kind == kind][column].to_numpy()
            axes.plot(values, "o-", color=colour, label=kind, markersize=4)
        axes.set(title=label, ylim=(0, None))
        if len(names) <= _MOST_NAMED:
            axes.set_xticks(range(len(names)), names, rotation=40, ha="right", fontsize=8, parse_math=False)
        else:
            axes.set_xlabel("setting, in the order of sweep.csv")
    figure.axes[0].legend()
    figure.suptitle(title, parse_math=False)
    with written_whole(path) as partial:
        figure.savefig(partial, dpi=110)
