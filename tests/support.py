"""What several test files share."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from torchmes.cli import main
from torchmes.corpus.script import Act, Script

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("TORCHMES_TEST_DATA", ROOT.parent / "shared" / "data"))
CLIP = Script(4, (Act("brow raise", 0.7, 0.4, 0.022), Act("smile", 1.8, 1.4, 0.05)), blinks_s=(1.4,))


def run(*arguments):
    """The command, in this process: `.status`, `.out` and `.err`."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with patch.object(sys, "argv", ["torchmes", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())
