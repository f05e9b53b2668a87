"""Which files in a folder a run wrote, and what each one held then."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from torchmes.io.run_record import RUN_FILE, read_run_record

MANIFEST_FILE = ".torchmes-files.json"
FORMAT_VERSION = 1
PAGES_FOLDER, CLIPS_FOLDER = "report", "report/clips"
KEPT_MARK = ".edited-"
"""In the name of a file that was moved out of a run's way."""

# Folders of version 0.1.0 have no manifest. There, our files are told by these.
_PAGE_MARK = b'<meta name="generator" content="torchmes'
_CLIP_NAME = re.compile(r"[0-9a-f]{32}\.jpg")
_EVENT_TABLES = ("events.csv", "unusable.csv", "scores.csv", "*_pred.csv", "curves/*.csv")
_TABLES = {
    "spot": _EVENT_TABLES,
    "blendshapes spot": (*_EVENT_TABLES, "candidates.csv", "clips/*.csv"),
    "extract": ("crops/*.npy", "flow/*.npy", "actionformer/features/*.npy", "abpn/annotations.csv"),
    "sweep": ("sweep.csv", "picked.csv"),
    "compare": ("results.csv", "differences.csv", "subjects.csv", "events/*.csv"),
}
_UNKNOWN_CONTENT = ""  # equals no digest, so such a file is never replaced


class Written(NamedTuple):
    """One file, as a run left it."""

    command: str
    sha256: str


def sha256_of(path: Path) -> str:
    """The digest of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest_text(files: Mapping[str, Written]) -> str:
    """The manifest of `files`, which are keyed by their paths within the folder."""
    listed = {name: files[name]._asdict() for name in sorted(files)}
    return json.dumps({"format": FORMAT_VERSION, "files": listed}, indent=1) + "\n"


def read_manifest(folder: Path) -> dict[str, Written]:
    """The files that runs wrote in `folder`, by their paths within it. Someone may have changed them since."""
    listed = _listed(folder)
    return _tables_without_manifest(folder) | _ours_without_manifest(folder) if listed is None else listed


def own_outputs(folder: Path) -> set[Path]:
    """The tables under `folder` that hold a run's results, changed since or not, and so are no inputs."""
    listed = _listed(folder)
    return {folder / name for name in (_tables_without_manifest(folder) if listed is None else listed)}


def _listed(folder: Path) -> dict[str, Written] | None:
    try:
        listed = json.loads((folder / MANIFEST_FILE).read_bytes())["files"]
        files = {name: Written(facts["command"], facts["sha256"]) for name, facts in listed.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    # A folder may come from someone else, and must not make us delete what lies outside it.
    return {name: one for name, one in files.items() if not Path(name).anchor and ".." not in Path(name).parts}


def _tables_without_manifest(folder: Path) -> dict[str, Written]:
    """What the folder's record names, and what its command usually writes, unless that was among its inputs."""
    if not (record := read_run_record(folder / RUN_FILE)):
        return {}
    named = {*map(str, record.get("files", ())), *(f"{stem}.csv" for stem in record.get("tables", ()))}
    patterns = ("*.csv", "plots/*") if named else _TABLES.get(record["command"], ())
    inputs = {facts.get("path") for facts in record.get("inputs", {}).values()}
    paths = (path for pattern in patterns for path in folder.glob(pattern) if str(path.absolute()) not in inputs)
    names = (path.relative_to(folder).as_posix() for path in paths)
    return {name: Written(record["command"], _UNKNOWN_CONTENT) for name in names if name in named or not named}


def _ours_without_manifest(folder: Path) -> dict[str, Written]:
    """Records, pages and clips. Nobody edits those, whereas any table may have been."""
    commands = {path: record["command"] for path in folder.glob("run*.json") if (record := read_run_record(path))}
    if commands:
        pages = (*folder.glob("report.html"), *folder.glob(f"{PAGES_FOLDER}/*.html"))
        commands |= {page: "spot" for page in pages if page.is_file() and _PAGE_MARK in page.read_bytes()}
        commands |= {clip: "spot" for clip in folder.glob(f"{CLIPS_FOLDER}/*") if _CLIP_NAME.fullmatch(clip.name)}
    return {
        path.relative_to(folder).as_posix(): Written(command, sha256_of(path)) for path, command in commands.items()
    }
