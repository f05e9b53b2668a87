"""The demo's video, and how its result is shown."""

from pathlib import Path

import pandas as pd

from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Act, Script
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.events import Events
from torchmes.io.encode import write_video
from torchmes.io.files import check_writable
from torchmes.io.tables import write_table

_FPS = 30
SCRIPT = Script(
    16,
    (
        Act("brow raise", 1.3, 0.4, 0.02),
        Act("smile", 3.2, 2.2, 0.06, "held"),
        Act("corner down", 7.2, 0.35, 0.014),
        Act("frown", 9.0, 1.4, 0.04),
        Act("dimple", 12.0, 0.4, 0.018, side="left"),
        Act("chin raise", 13.8, 1.1, 0.035, "snap"),
    ),
    blinks_s=(0.5, 4.4, 8.1, 11.1),
    glances_s=(5.8,),
    nods_s=(6.0, 12.9),
)


def write_demo(out: Path, *, weights: Path | None = None) -> tuple[Path, Path, pd.DataFrame]:
    """The paths of the video and of its labels, and those labels."""
    check_writable(out)
    frames, labels = Renderer(weights=weights).frames(SCRIPT, _FPS), SCRIPT.labels("demo", _FPS)
    write_table(out / "demo_labels.csv", labels)
    return write_video(out / "demo.mp4", frames, _FPS), out / "demo_labels.csv", labels


def found_against_scripted(events: Events, labels: pd.DataFrame) -> pd.DataFrame:
    event_of = one_to_one(*hitting_pairs(events.table, labels))
    found = [f"{event.kind} {event.onset}-{event.offset}: {event.movement}" for event in events]
    rows = [
        (
            f"{label.kind} {label.onset}-{label.offset}: {label.action}",
            found[event_of[place]] if place in event_of else "missed",
        )
        for place, label in enumerate(labels.itertuples())
    ]
    rows += [("nothing", text) for place, text in enumerate(found) if place not in event_of.values()]
    return pd.DataFrame(rows, columns=["scripted", "found"])
