"""What several test files share."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd

from torchmes.cli import main
from torchmes.corpus.script import Act, Script
from torchmes.events import Events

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


def made_up_events(video="clip"):
    """Within `CLIP`'s 120 frames: events that overlap and nest, speech, and a stretch of each part unusable."""

    def timed(rows, *columns):
        table = pd.DataFrame(rows, columns=columns).assign(video=video)
        seconds = {f"{name}_s": (table[name] / 30).round(4) for name in ("onset", "apex", "offset") if name in table}
        return table.assign(**seconds)

    events = [
        ("micro", 21, 26, 33, "right_eye left_eye", "upper lids up", "AU5", 1),
        ("macro", 54, 72, 96, "left_mouth_corner right_mouth_corner", "mouth corners up", "AU6 AU12", 1),
        ("macro", 54, 60, 96, "left_brow_inner right_brow_inner", "inner brows up", "AU1", 1),
        ("micro", 70, 74, 79, "left_mouth_corner", "left mouth corner outward", "L14", 1),
        ("micro", 108, 111, 116, "chin", "chin up", "", 2),
    ]
    unusable = [(10, 40, "face covered", "lower", 1), (100, 102, "cut or jump", "face", 2)]
    unusable += [(105, 119, "face covered", "upper", 2)]
    table = timed(events, "kind", "onset", "apex", "offset", "regions", "movement", "action_units", "face")
    return Events(
        table.assign(score=2.0, size_pd=0.02, extent="whole"),
        timed(unusable, "onset", "offset", "reason", "part", "face"),
        timed([(45, 90, 1)], "onset", "offset", "face"),
    )
