"""From a log, through two coders, to agreement and a summary."""

import json

import pandas as pd

from tests.review.support import client, give, items, spot, write_log
from tests.support import run


def test_two_coders(tmp_path):
    out, table = spot(tmp_path / "out", write_log(tmp_path / "p01.csv", lost=slice(180, 210))), tmp_path / "table.csv"

    def micro_row(*options):
        result = run("summarize", out, "--out", table, *options)
        assert result.status == 0, result.err
        return pd.read_csv(table).iloc[0], result.err

    spotted, _ = micro_row()
    assert (spotted["count"], spotted.unreviewed, round(spotted.usable_s)) == (3, 3, 9) and pd.isna(spotted.speaking_s)

    ana = client(out, coder="ana")
    first, second, _ = items(ana)
    give(ana, first, emotion="happiness", action_units="AU6 AU12")
    give(ana, second, verdict="rejected")
    reviewed, notes = micro_row()
    assert (reviewed["count"], reviewed.unreviewed, reviewed.AU6) == (2, 1, 1) and "1 without an answer" in notes

    ben = client(out, coder="ben")
    for item in items(ben):
        give(ben, item, emotion="happiness", action_units="AU12")
    figures = json.loads(run("agree", out / "review/ana", out / "review/ben", "--json").out)
    assert (figures["f1"], figures["action_unit_agreement"], figures["emotion_agreement"]) == (2 / 3, 2 / 3, 1)
    assert "--coder" in micro_row()[1] and micro_row("--coder", "ben")[0]["count"] == 3
