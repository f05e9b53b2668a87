"""The table of a section's events. Each row carries its rank under every order, so a style sheet can sort it."""

from typing import NamedTuple

import numpy as np

from torchmes.events import Events

# Each column that the table can be sorted by. The page's style sheet has a rule for each.
ORDERS = ("time", "kind", "length", "score", "size", "units", "label")


class Line(NamedTuple):
    """One event in the table."""

    event: tuple
    verdict: str
    ranks: dict[str, int]
    """By each of `ORDERS`."""


def overview_lines(events: Events, verdicts: list[str]) -> list[Line]:
    """A line for each of `events`, whose `verdicts` say whether each matches a label, or are blank.

    The largest length, score and size come first. Events that tie stay in order of time.
    """
    table = events.table
    keys = {
        "time": np.arange(len(table)),
        "kind": (table.kind != "micro").to_numpy(),
        "length": (table.onset_s - table.offset_s).to_numpy().round(3),
        "score": -table.score.to_numpy(),
        "size": -table.size_pd.to_numpy(),
        "units": np.array([units or "~" for units in table.action_units], str),  # blank ones go last
        "label": np.array(verdicts, str),
    }
    ranks = np.stack([keys[order].argsort(kind="stable").argsort() for order in ORDERS], axis=1)
    return [
        Line(event, verdict, dict(zip(ORDERS, own, strict=True)))
        for event, verdict, own in zip(events, verdicts, ranks.tolist(), strict=True)
    ]
