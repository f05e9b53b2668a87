"""Events in other tools' formats."""

from pathlib import Path
from typing import Any

import pandas as pd

from torchmes.events import Events
from torchmes.io.files import written_whole
from torchmes.io.tables import write_table


def write_elan(path: Path, events: Events, *, frame_s: float, media: Path | None = None) -> None:
    """One video's events, with a tier per kind and one for unusable stretches. Overlaps go to further tiers."""
    from pympi import Eaf

    document = Eaf(author="torchmes")
    document.remove_tier("default")
    if media is not None and media.is_file():
        document.add_linked_file(media.absolute().as_uri(), mimetype="video/*")
    spans: list[tuple[str, Any, str]] = [(event.kind, event, event.movement) for event in events]
    spans += [("unusable", stretch, str(stretch.reason)) for stretch in events.unusable.itertuples()]
    busy_until = dict.fromkeys(("micro", "macro", "unusable"), 0)
    for tier in busy_until:
        document.add_tier(tier)
    for kind, span, text in sorted(spans, key=lambda item: item[1].onset_s):
        # An inclusive end lasts until the next frame. Rounding inward keeps neighbours from overlapping.
        start = round(span.onset_s * 1000)
        end, tier, copy = max(int((span.offset_s + frame_s) * 1000 - 0.1), start + 1), kind, 1
        while busy_until.get(tier, 0) > start:
            copy += 1
            tier = f"{kind} {copy}"
        if tier not in busy_until:
            document.add_tier(tier)
        busy_until[tier] = end
        document.add_annotation(tier, start, end, text)
    with written_whole(path) as partial:
        document.to_file(partial)


def write_megc(path: Path, events: Events) -> None:
    """A MEGC submission. Frames count from 1, as in the datasets' workbooks."""
    table = events.table
    kinds = table.kind.map({"micro": "me", "macro": "mae"})
    write_table(
        path, pd.DataFrame({"vid": table.video, "onset": table.onset + 1, "offset": table.offset + 1, "type": kinds})
    )
