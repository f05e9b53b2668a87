"""The demo's video, and how its result is shown."""

from pathlib import Path

import pandas as pd

from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Act, Script
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.events import Events
from torchmes.io.encode import write_video
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.run_log import RunLog

_FPS = 30
_VIDEO_FILE, _LABELS_FILE = "demo.mp4", "demo_labels.csv"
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


def write_demo(out: Path, log: RunLog, *, weights: Path | None = None) -> tuple[Path, Path, pd.DataFrame]:
    """Render the demo into `out`, with notes in `log`. Gives the paths of its video and labels, and those labels."""
    labels = SCRIPT.labels("demo", _FPS)
    with OutputFolder(out, "demo", log=log) as folder:
        write_table(folder / _LABELS_FILE, labels)
        write_video(folder / _VIDEO_FILE, Renderer(weights=weights).frames(SCRIPT, _FPS), _FPS)
        folder.commit(None)
    return out / _VIDEO_FILE, out / _LABELS_FILE, labels


def found_against_scripted(events: Events, labels: pd.DataFrame) -> pd.DataFrame:
    """A line for each of the scripted `labels` with what was found there, then the other `events`."""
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
