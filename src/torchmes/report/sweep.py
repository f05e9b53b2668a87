"""A sweep as a Markdown table and a figure."""

import re
from pathlib import Path

import pandas as pd

from torchmes.io.files import write_text, written_whole
from torchmes.report.svg import KIND_COLOURS

_MOST_NAMED = 24


def markdown_table(table: pd.DataFrame) -> str:
    """Cells stay text."""
    rows = [
        [re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(str(cell).split())) for cell in row]
        for row in (table.columns, *table.to_numpy())
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def f1_by_kind(table: pd.DataFrame) -> pd.DataFrame:
    wide = table.pivot(index="setting", columns="kind", values="f1").loc[table.setting.unique(), table.kind.unique()]
    return wide.add_prefix("F1 ").reset_index()


def write_sweep_report(out: Path, title: str, protocol: str, table: pd.DataFrame, picked: pd.DataFrame | None) -> None:
    from matplotlib.figure import Figure

    parts = [f"# {title}", f"Protocol: {protocol}.", markdown_table(f1_by_kind(table))]
    parts += [] if picked is None else ["## Picked", markdown_table(f1_by_kind(picked))]
    write_text(out / "sweep.md", "\n\n".join([*parts, "## Counts", markdown_table(table)]) + "\n")

    names = table.setting.unique()
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    panels = {"f1": "F1", "fp": "False positives", "tp": "True positives", "recall": "Recall"}
    for axes, (column, label) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for kind, colour in KIND_COLOURS.items():
            axes.plot(table[table.kind == kind][column].to_numpy(), "o-", color=colour, label=kind, markersize=4)
        axes.set(title=label, ylim=(0, None))
        if len(names) <= _MOST_NAMED:
            axes.set_xticks(range(len(names)), names, rotation=40, ha="right", fontsize=8, parse_math=False)
        else:
            axes.set_xlabel("setting, in the order of sweep.csv")
    figure.axes[0].legend()
    figure.suptitle(title, parse_math=False)
    with written_whole(out / "sweep.png") as partial:
        figure.savefig(partial, dpi=110)
