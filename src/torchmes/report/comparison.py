"""A comparison's table, in Markdown and LaTeX, and its precision-recall plot."""

import re
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.evaluation.breakdown import SCORED_KINDS
from torchmes.evaluation.ranking import precision_recall
from torchmes.io.files import write_text, written_whole
from torchmes.report.svg import FAINT, INK, PALETTE
from torchmes.report.sweep import markdown_table

REPORT_FILES = ("results.md", "results.tex", "precision_recall.png")
_LATEX_WORDS = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater", "|": "bar"}


def summary(results: pd.DataFrame, differences: pd.DataFrame) -> pd.DataFrame:
    """A line of text per method. The margin is that of `learned`, or else of the first method."""
    methods, by = list(results.method.unique()), results.set_index(["kind", "method"])
    overall, reference = by.loc["all"], "learned" if "learned" in methods else methods[0]
    margins = differences[(differences.method == reference) & (differences.kind == "all")].set_index("other")

    def interval(low: float, high: float, style: str) -> str:
        return "" if np.isnan(low) else f" ({low:{style}} to {high:{style}})"

    columns = {f"F1 {kind}": by.loc[kind].f1.map("{:.3f}".format) for kind in SCORED_KINDS}
    columns["F1 all"] += [interval(low, high, ".2f") for low, high in zip(overall.f1_low, overall.f1_high, strict=True)]
    if len(margins):
        gaps = [
            f"{gap:+.3f}{interval(low, high, '+.2f')}"
            for gap, low, high in margins[["difference", "low", "high"]].to_numpy()
        ]
        columns[f"margin of {reference}"] = pd.Series(gaps, margins.index)
    columns["frames/s"] = overall.frames_per_s.map("{:.0f}".format, na_action="ignore")
    return pd.DataFrame(columns, index=methods).astype(object).fillna("").reset_index(names="method")


def _in_latex(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        return rf"\text{_LATEX_WORDS[found[0]]}{{}}" if found[0] in _LATEX_WORDS else rf"\{found[0]}"

    # A bracket or a star that starts a line would be read as part of the line break before it.
    return re.sub(r"^[\[*]", r"{\g<0>}", re.sub(r"[\\^~<>|&%$#_{}]", plain, text))


def write_comparison(
    out: Path, table: pd.DataFrame, events: Mapping[str, pd.DataFrame], labels: pd.DataFrame, protocol: str
) -> None:
    caption = f"{protocol}. In brackets, 95% bootstrap intervals over subjects; margins are paired."
    write_text(out / "results.md", f"{caption}\n\n{markdown_table(table)}\n")
    rows = [list(table.columns), *table.to_numpy().tolist()]
    head, *body = (" & ".join(_in_latex(" ".join(cell.split())) for cell in row) + r" \\" for row in rows)
    tabular = rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}", r"\hline", head, r"\hline", *body, r"\hline"
    lines = r"\begin{table}", r"\centering", rf"\caption{{{_in_latex(caption)}}}", *tabular, r"\end{tabular}"
    write_text(out / "results.tex", "\n".join((*lines, r"\end{table}", "")))
    _plot(out / "precision_recall.png", events, labels)


def _plot(path: Path, events: Mapping[str, pd.DataFrame], labels: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((13, 4.4), layout="constrained")
    styles = list(product(zip(("-", "--", ":"), "os^", strict=True), (*PALETTE, INK)))
    for axes, kind in zip(figure.subplots(1, 3, sharey=True), SCORED_KINDS, strict=True):
        lines = []
        for place, table in enumerate(events.values()):
            curve = precision_recall(*(one if kind == "all" else one[one.kind == kind] for one in (table, labels)))
            (dashes, marker), colour = styles[place % len(styles)]
            last = [-1] * bool(len(curve))
            lines += axes.plot(
                curve.recall, curve.precision, ls=dashes, c=colour, lw=1.2, marker=marker, markevery=last
            )
        axes.set(title=kind, xlabel="recall", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.grid(color=FAINT)
    figure.axes[0].set_ylabel("precision")
    figure.suptitle("Events by falling score; a mark is where a method stops", fontsize=11)
    for text in figure.legend(lines, list(events), loc="outside right center", frameon=False).get_texts():
        text.set_parse_math(False)
    with written_whole(path) as partial:
        figure.savefig(partial, dpi=130)
