"""`run.json`: what made an output folder."""

import json
from pathlib import Path
from typing import Any

from torchmes import __version__
from torchmes.io.files import write_text

RUN_FILE = "run.json"
FORMAT_VERSION = 1
"""Of `run.json`, and of the tables beside it."""


def write_run_record(out: Path, command: str, **content: Any) -> None:
    record = {"format": FORMAT_VERSION, "torchmes": __version__, "command": command} | content
    write_text(out / RUN_FILE, json.dumps(record, indent=1, default=str) + "\n")
