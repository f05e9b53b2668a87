"""`run.json`: what made an output folder."""

import json
from pathlib import Path
from typing import Any

from torchmes import __version__

RUN_FILE = "run.json"
FORMAT_VERSION = 2
"""Of `run.json`, and of the tables beside it. Format 2 added `speech.csv`, `COLUMN_DEFAULTS` and overlapping events."""
READABLE_FORMATS = range(1, FORMAT_VERSION + 1)


def run_record_text(command: str, content: dict[str, Any]) -> str:
    """The file's text, for a run of `command` that is described by `content`."""
    record = {"format": FORMAT_VERSION, "torchmes": __version__, "command": command} | content
    return json.dumps(record, indent=1, default=str) + "\n"


def read_run_record(path: Path) -> dict[str, Any]:
    """The record at `path`. It is empty if there is none, or if that file is not ours."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(record, dict) and "torchmes" in record and isinstance(record.get("command"), str)
    return record if is_ours else {}
