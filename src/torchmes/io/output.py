"""`OutputFolder`: the only way in which a command's results reach the disk."""

import os
import shutil
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from torchmes.errors import OutputError
from torchmes.io.files import write_text
from torchmes.io.manifest import KEPT_MARK, MANIFEST_FILE, Written, manifest_text, read_manifest, sha256_of
from torchmes.io.moves import Move, finish_moves, move_together
from torchmes.io.run_record import RUN_FILE, read_run_record, run_record_text
from torchmes.run_log import RunLog

EVENT_COMMANDS = ("spot", "blendshapes spot")
"""These write the same files, so each takes the other's place."""
_SCRATCH_PREFIX = ".partial-run-"
_LOCK_FILE = "lock"


class OutputFolder:
    """Collects a run's files out of sight, and puts them in place together.

    It replaces or deletes only files that the same command wrote and that nobody has changed since. Any other file in
    the way is kept as `<name>.edited-<time>.<suffix>`, with a note. Without `commit`, the folder stays as it was.

        with OutputFolder(out, "sweep", log=log, inputs=[labels]) as folder:
            write_table(folder / "sweep.csv", table)
            folder.commit({"plan": plan}, outdates=["best.yaml"])

    Args:
        path: The folder. It is made if need be.
        command: The run's, such as `spot`.
        log: It gets the notes, and goes into the run's record.
        inputs: The files that the run reads; None is ignored. To write over one is an `OutputError`.
    """

    def __init__(
        self, path: Path, command: str, *, log: RunLog | None = None, inputs: Iterable[Path | None] = ()
    ) -> None:
        self.path, self.command, self.log = path, command, log or RunLog()
        self._inputs = {_identity(one) for one in inputs if one} - {None}
        self._scratch = path / f"{_SCRATCH_PREFIX}{uuid.uuid4().hex}"
        self._lock = FileLock(self._scratch / _LOCK_FILE)
        self.staging = self._scratch / "new"
        """Stands for `path` until `commit`: what is written here lands there."""
        self.written: list[str] = []
        """After `commit`, the run's files, by their paths within the folder."""

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._clear_up_after_killed_runs()
            self._scratch.mkdir()
            self._lock.acquire()
            self.staging.mkdir()
        except OSError as error:
            raise OutputError(f"{self.path}: cannot be written ({error.strerror})") from error
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._lock.release()
        shutil.rmtree(self._scratch, ignore_errors=True)
        if isinstance(error, OutputError):  # the user knows the file by where it was to go
            error.args = (str(error).replace(str(self.staging), str(self.path)),)

    def __truediv__(self, name: str) -> Path:
        """Where to write the file that is to be `name` within the folder."""
        self.check_free(name)
        return self.staging / name

    def check_free(self, *names: str) -> None:
        """Refuse if any of these `names` within the folder is an input. Call it before long work, to fail early."""
        for name in names:
            if _identity(self.path / name) in self._inputs:
                raise OutputError(f"{self.path / name}: is an input, and this run would replace it; use another --out")

    @property
    def earlier_command(self) -> str | None:
        """The command whose `run.json` the folder holds."""
        return read_run_record(self.path / RUN_FILE).get("command")

    def commit(self, record: dict[str, Any] | None, *, outdates: Collection[str] = ()) -> None:
        """Put all that was written in place.

        Args:
            record: What `run.json` says beside the command, the version and the log. With None there is no such file.
            outdates: Patterns such as `report/*`, of this command's earlier files that would not match the new ones.
                Those that were not written again are deleted.
        """
        if record is not None:
            happened = {"failures": self.log.failures, "notes": self.log.notes + self.log.refused}
            write_text(self / self._record_name(), run_record_text(self.command, record | happened))
        try:
            kept = self._commit(outdates)
        except OSError as error:
            raise OutputError(f"{error.filename or self.path}: cannot be written ({error.strerror})") from error
        for path, now in kept:
            self.log.note(f"{path} was in the way, and may hold your work, so it is kept as {now.name}")
        if stale := self._left_behind(outdates):
            more = f" and {len(stale) - 1} more file(s)" if len(stale) > 1 else ""
            self.log.note(f"{stale[0]}{more}: from an earlier run, and left in case it holds your work")

    def _commit(self, outdates: Collection[str]) -> list[Move]:
        """Returns the user's files that were moved aside."""
        earlier = read_manifest(self.path)
        staged = sorted(path for path in self.staging.rglob("*") if path.is_file())
        fresh = {path.relative_to(self.staging).as_posix(): Written(self.command, sha256_of(path)) for path in staged}
        self.check_free(*fresh)

        on_disk = {name: _content_of(self.path / name) for name in fresh}
        changing = [name for name in fresh if on_disk[name] != fresh[name].sha256]
        replaced = {name for name in changing if self._is_ours(earlier.get(name), on_disk[name])}
        deleted = self._outdated(earlier, fresh, outdates)
        in_the_way = {path for name in changing if name not in replaced for path in self._obstacles(name)}
        kept = [(path, _name_for_keeping(path)) for path in sorted(in_the_way)]

        remaining = {name: one for name, one in earlier.items() if name not in deleted and (self.path / name).exists()}
        write_text(self.staging / MANIFEST_FILE, manifest_text(remaining | fresh))
        leaving = [*replaced, *deleted]
        if os.path.lexists(self.path / MANIFEST_FILE):
            leaving.append(MANIFEST_FILE)
        out_moves = [(self.path / name, self._scratch / "old" / name) for name in leaving]
        in_moves = [(self.staging / name, self.path / name) for name in (*changing, MANIFEST_FILE)]
        move_together([*kept, *out_moves, *in_moves], self.path, self._scratch)

        self.written = list(fresh)
        for folder in sorted({parent for name in deleted for parent in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # it is not empty
                (self.path / folder).rmdir()
        return kept

    def _outdated(self, earlier: dict[str, Written], fresh: dict[str, Written], patterns: Collection[str]) -> set[str]:
        outdated = set()
        for name in sorted(earlier.keys() - fresh.keys()):
            path = self.path / name
            if not any(fnmatchcase(name, pattern) for pattern in patterns) or _identity(path) in self._inputs:
                continue
            if self._is_ours(earlier[name], _content_of(path)):
                outdated.add(name)
        return outdated

    def _left_behind(self, patterns: Collection[str]) -> list[Path]:
        """After a commit: the outdated files that stay, as someone may have changed them."""
        own = {name for name, one in read_manifest(self.path).items() if _same_job(one.command, self.command)}
        older = sorted(own - set(self.written))
        paths = [self.path / name for name in older if any(fnmatchcase(name, pattern) for pattern in patterns)]
        return [path for path in paths if _identity(path) not in self._inputs]

    def _is_ours(self, written: Written | None, content: str | None) -> bool:
        return written is not None and _same_job(written.command, self.command) and written.sha256 == content

    def _obstacles(self, name: str) -> Iterator[Path]:
        """Whatever has the file's name, or has the name of one of its folders without being a folder."""
        if os.path.lexists(self.path / name):
            yield self.path / name
        for parent in (self.path / folder for folder in Path(name).parents[:-1]):
            if os.path.lexists(parent) and not parent.is_dir():
                self.check_free(parent.relative_to(self.path).as_posix())
                yield parent

    def _record_name(self) -> str:
        """A review needs the record of the events, so that one is always `run.json`."""
        earlier = self.earlier_command
        if self.command in EVENT_COMMANDS or earlier in (None, self.command):
            return RUN_FILE
        return f"run-{self.command.replace(' ', '-')}.json"

    def _clear_up_after_killed_runs(self) -> None:
        """What they left may show faces. A run that is alive holds its lock."""
        for staging in self.path.glob(f"{_SCRATCH_PREFIX}*/{self.staging.name}"):
            with suppress(TimeoutError), FileLock(staging.parent / _LOCK_FILE, timeout=0):
                finish_moves(self.path, staging.parent)
                shutil.rmtree(staging.parent, ignore_errors=True)


def _same_job(command: str, other: str) -> bool:
    return command == other or {command, other} <= set(EVENT_COMMANDS)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of one file: through links, and in any letter case where the disk ignores that."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _content_of(path: Path) -> str | None:
    """A file's digest. None for what no run could have left: nothing, a link, a folder, or a file closed to us."""
    try:
        return None if path.is_symlink() or not path.is_file() else sha256_of(path)
    except PermissionError:
        return None


def _name_for_keeping(path: Path) -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(path.lstat().st_mtime))
    stamps = (stamp if number == 1 else f"{stamp}-{number}" for number in count(1))
    names = (path.with_name(f"{path.stem}{KEPT_MARK}{one}{path.suffix}") for one in stamps)
    return next(name for name in names if not os.path.lexists(name))
