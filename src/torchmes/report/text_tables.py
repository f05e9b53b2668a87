"""Tables as Markdown and LaTeX. Cells stay text, show no folder of this machine, and are blank where they are NaN."""

import re

import pandas as pd

from torchmes.report.paths import without_paths

_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&]")
_LATEX_SIGNS = re.compile(r"[\\^~<>|&%$#_{}]")
_LATEX_WORDS = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater", "|": "bar"}


def cells_of(table: pd.DataFrame) -> list[list[str]]:
    """The header and then each row of `table`, as one line of text per cell."""
    rows = [table.columns, *table.astype(object).to_numpy()]
    return [["" if pd.isna(cell) else " ".join(without_paths(cell).split()) for cell in row] for row in rows]


def markdown_table(table: pd.DataFrame) -> str:
    """`table`, without its index.

    >>> print(markdown_table(pd.DataFrame({"name": ["a|b"], "f1": [float("nan")]})))
    | name | f1 |
    | --- | --- |
    | a\\|b |  |
    """
    header, *body = ([_MARKDOWN_SIGNS.sub(r"\\\g<0>", cell) for cell in row] for row in cells_of(table))
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def latex_table(table: pd.DataFrame, caption: str) -> str:
    """A `table` environment with a `caption`. The first column is set left, and the others right."""
    header, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in cells_of(table))
    alignment = "l" + "r" * (table.shape[1] - 1)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_in_latex(caption)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        header,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _in_latex(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        sign = found[0]
        return rf"\text{_LATEX_WORDS[sign]}{{}}" if sign in _LATEX_WORDS else rf"\{sign}"

    escaped = _LATEX_SIGNS.sub(plain, text)
    # A bracket or a star that starts a line would be read as part of the line break before it.
    return re.sub(r"^[\[*]", r"{\g<0>}", escaped)
