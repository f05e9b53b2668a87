"""`run.json`: what made an output folder."""

import json
from pathlib import Path
from typing import Any

from torchmes import __version__
from torchmes.io.files import write_text

RUN_FILE = "run.json"
OWN_PICTURES = ("report", "clips")
"""The folder of a report's clips, which must not be taken for a folder of frames."""
FORMAT_VERSION = 2
"""Of `run.json`, and of the tables beside it. Format 2 added `speech.csv`, `COLUMN_DEFAULTS` and overlapping events."""
READABLE_FORMATS = range(1, FORMAT_VERSION + 1)


def write_run_record(out: Path, command: str, *, of_events: bool = False, **content: Any) -> None:
    """The record of a folder's events, which reviewing them needs, is replaced only by that of new ones."""
    beside = not of_events and (out / "events.csv").exists()
    name = f"run-{command.replace(' ', '-')}.json" if beside else RUN_FILE
    record = {"format": FORMAT_VERSION, "torchmes": __version__, "command": command} | content
    write_text(out / name, json.dumps(record, indent=1, default=str) + "\n")
