"""Keeping this machine's folders out of reports, which are passed on. A path may name its user or a participant."""

import os
import re
from collections.abc import Iterable

_PATH_START = re.compile(r"""(?<![^\s'"(\[{=,:;])(?:[A-Za-z]:[\\/]|\\\\|/)+(?=\S)""")
_SEPARATOR = re.compile(r"[\\/]")
_PLAIN_FOLDERS = re.compile(r"""(?:[^\s\\/'",]+[\\/]+)*""")
_MOST_FOLDERS_KEPT = 2  # to tell names apart; more would soon spell out the whole path


def without_paths(text: object, *, folders: int = 0) -> str:
    """`text`, with each absolute path cut to its file's name and the last so many `folders`.

    >>> without_paths("/no/such/folder/a b.mp4: 5 frames/s is too slow; see '/no/such/b.csv'")
    "a b.mp4: 5 frames/s is too slow; see 'b.csv'"
    """
    rest = str(text)
    parts = []
    while start := _PATH_START.search(rest):
        name_at = _name_start(rest, start)
        parents = _SEPARATOR.split(rest[start.end() : name_at])[:-1]
        kept = parents[max(len(parents) - folders, 0) :]
        parts += [rest[: start.start()], *(f"{parent}/" for parent in kept)]
        rest = rest[name_at:]
    return "".join(parts) + rest


def _name_start(text: str, start: re.Match[str]) -> int:
    """Where the last part of a path begins. Folders' names may hold spaces, so only the disk can tell."""
    end = start.end()
    for separator in _SEPARATOR.finditer(text, end):
        if not os.path.isdir(text[start.start() : separator.end()]):  # noqa: PTH112 - it never raises
            break
        end = separator.end()
    not_on_disk = _PLAIN_FOLDERS.match(text, end)
    assert not_on_disk
    return not_on_disk.end()


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Each of `names` without its paths, and still unlike the others.

    >>> list(short_names(["checkpoint=/no/a/model.ckpt", "checkpoint=/no/b/model.ckpt"]).values())
    ['checkpoint=a/model.ckpt', 'checkpoint=b/model.ckpt']
    """
    distinct = list(dict.fromkeys(names))
    for folders in range(_MOST_FOLDERS_KEPT + 1):
        short = {name: without_paths(name, folders=folders) for name in distinct}
        if len(set(short.values())) == len(distinct):
            return short
    return {name: f"{without_paths(name)} ({number})" for number, name in enumerate(distinct, 1)}
