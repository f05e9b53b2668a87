"""Stored motion is too costly to throw away at each change of the code, so its key has a number to raise by hand."""

import ast
import hashlib
from pathlib import Path

from torchmes.cache_keys import imported_sources
from torchmes.extraction import runner
from torchmes.motion.store import EXTRACTOR_REVISION

PINNED = 3, "c516ee96b7af9172"
"""The revision, and the digest of the code that it was last confirmed for."""
MAKERS = tuple(f"torchmes.{name}" for name in ("extraction", "face", "flow", "io", "motion", "signal"))
NOT_MAKERS = {f"torchmes.io.{name}" for name in ("files", "finder", "manifest", "run_record")}


def meaning(source):
    """Its syntax, without comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [statement for statement in node.body if not is_docstring(statement)]
    # Not `ast.dump`, whose text differs between versions of Python.
    return repr([(type(node).__name__, plain_fields(node)) for node in ast.walk(tree)])


def is_docstring(statement):
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def plain_fields(node):
    """Names, numbers and how many children there are; empty fields are left out, as newer Pythons add some."""
    values = (value for _, value in ast.iter_fields(node) if not isinstance(value, ast.AST) and value not in (None, []))
    return [len(value) if isinstance(value, list) else value for value in values]


def test_only_a_change_of_meaning_counts():
    assert meaning('def f():\n    """Old."""\n    return 1') == meaning("def f(): return 1  # new")
    assert meaning("x = 1") != meaning("x = 2") != meaning("y = 2")


def test_the_revision_was_confirmed_for_this_code():
    sources = imported_sources(runner.__name__, Path(runner.__file__))
    makers = [sources[name] for name in sorted(sources) if name.startswith(MAKERS) and name not in NOT_MAKERS]
    assert {"tracking.py", "solver.py", "reduce.py", "video.py", "crops.py"} <= {path.name for path in makers}
    tables = sorted(Path(runner.__file__).parents[1].glob("face/*.csv"))
    texts = [*(meaning(path.read_text()) for path in makers), *(path.read_text() for path in tables)]
    digest = hashlib.sha256("".join(texts).encode()).hexdigest()[:16]
    assert (EXTRACTOR_REVISION, digest) == PINNED, (
        "The code that makes Motion has changed. If any video could now give other motion, raise EXTRACTOR_REVISION. "
        f"Then put the revision and {digest!r} in PINNED."
    )
