"""A comparison's table, in Markdown and LaTeX, and its precision-recall plot."""

import math
from collections.abc import Mapping
from itertools import cycle, product
from pathlib import Path

import pandas as pd

from torchmes.evaluation.breakdown import SCORED_KINDS
from torchmes.evaluation.ranking import precision_recall
from torchmes.io.files import write_text, written_whole
from torchmes.report.paths import short_names, without_paths
from torchmes.report.svg import FAINT, INK, PALETTE
from torchmes.report.text_tables import latex_table, markdown_table

REPORT_FILES = ("results.md", "results.tex", "precision_recall.png")
_DASHES_AND_MARKERS = (("-", "o"), ("--", "s"), (":", "^"))
_AXIS_LIMITS = (-0.02, 1.02)  # so that a line along an edge shows


def summary(results: pd.DataFrame, differences: pd.DataFrame) -> pd.DataFrame:
    """A line of text per method. The margin is that of `learned`, or else of the first method.

    Args:
        results: Overall scores and speed, with a row per method and kind.
        differences: What `paired_differences` gave.
    """
    methods = list(results.method.unique())
    reference = "learned" if "learned" in methods else methods[0]
    scores = results.set_index(["method", "kind"]).to_dict("index")
    own_differences = differences[(differences.method == reference) & (differences.kind == "all")]
    margins = own_differences.set_index("other").to_dict("index")
    names = short_names(methods)

    rows = []
    for method in methods:
        overall = scores[method, "all"]
        row = {"method": names[method]}
        row |= {f"F1 {kind}": _number(scores[method, kind]["f1"], ".3f") for kind in SCORED_KINDS}
        row["F1 all"] += _interval(overall["f1_low"], overall["f1_high"], ".2f")
        if margins:
            row[f"margin of {names[reference]}"] = _margin(margins[method]) if method in margins else ""
        row["frames/s"] = _number(overall["frames_per_s"], ".0f")
        rows.append(row)
    return pd.DataFrame(rows)


def _number(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, style)


def _interval(low: float, high: float, style: str) -> str:
    return "" if math.isnan(low) else f" ({low:{style}} to {high:{style}})"


def _margin(row: Mapping) -> str:
    return _number(row["difference"], "+.3f") + _interval(row["low"], row["high"], "+.2f")


def write_comparison(
    out: Path, table: pd.DataFrame, events: Mapping[str, pd.DataFrame], labels: pd.DataFrame, protocol: str
) -> None:
    """Write `REPORT_FILES`.

    Args:
        out: The folder.
        table: What `summary` gave.
        events: Each method's, by its name.
        labels: Those that they were scored against.
        protocol: How the methods were trained and tested, for the caption.
    """
    caption = f"{without_paths(protocol)}."
    if table["F1 all"].str.endswith(")").any():
        caption += " In brackets, 95% bootstrap intervals over subjects; margins are paired."
    write_text(out / "results.md", f"{caption}\n\n{markdown_table(table)}\n")
    write_text(out / "results.tex", f"{latex_table(table, caption)}\n")
    _plot(out / "precision_recall.png", events, labels)


def _of_kind(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    return table if kind == "all" else table[table.kind == kind]


def _plot(path: Path, events: Mapping[str, pd.DataFrame], labels: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((13, 4.4), layout="constrained")
    styles = list(product(_DASHES_AND_MARKERS, (*PALETTE, INK)))
    for axes, kind in zip(figure.subplots(1, len(SCORED_KINDS), sharey=True), SCORED_KINDS, strict=True):
        lines = []
        for table, ((dashes, marker), colour) in zip(events.values(), cycle(styles)):
            curve = precision_recall(_of_kind(table, kind), _of_kind(labels, kind))
            last_point = [-1] if len(curve) else []
            style = {"ls": dashes, "c": colour, "lw": 1.2, "marker": marker, "markevery": last_point}
            lines += axes.plot(curve.recall, curve.precision, **style)
        axes.set(title=kind, xlabel="recall", xlim=_AXIS_LIMITS, ylim=_AXIS_LIMITS)
        axes.grid(color=FAINT)
    figure.axes[0].set_ylabel("precision")
    figure.suptitle("Events by falling score; a mark is where a method stops", fontsize=11)
    key = figure.legend(lines, list(short_names(events).values()), loc="outside right center", frameon=False)
    for text in key.get_texts():
        text.set_parse_math(False)
    with written_whole(path) as partial:
        figure.savefig(partial, dpi=130)
