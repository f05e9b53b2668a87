"""Leaving out of a score what a review did not answer."""

import numpy as np
import pandas as pd

from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.evaluation.seconds import in_milliseconds

_COLUMNS = ["video", "kind", "onset", "offset", "face"]


def reviewed_only(events: pd.DataFrame, labels: pd.DataFrame, unreviewed: pd.DataFrame) -> pd.DataFrame:
    """The events, less each one that pairs with an unreviewed event and that no label needs.

    Args:
        events: With `video, kind, onset, offset`. If they have only seconds, the other tables' seconds are used.
        labels: The accepted events, with those columns.
        unreviewed: The events that have no answer, with those columns.
    """
    if unreviewed.empty:
        return events
    tables = [events, *(table for table in (labels, unreviewed) if len(table))]
    if "onset" not in events:
        if not all("onset_s" in table for table in tables):
            return events
        tables = list(map(in_milliseconds, tables))
    known = pd.concat([table.filter(_COLUMNS) for table in tables[1:]])
    event_places, known_places = hitting_pairs(tables[0], known)
    # With the roles swapped, the labels get their events first, as they come first.
    partners = one_to_one(known_places, event_places)
    left_out = [event for event, partner in partners.items() if partner >= len(labels)]
    return events[~np.isin(np.arange(len(events)), left_out)]
