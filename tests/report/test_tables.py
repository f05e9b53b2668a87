"""Paths and blanks in every report that is text."""

import numpy as np
import pandas as pd
import pytest

from torchmes.report.comparison import summary, write_comparison
from torchmes.report.paths import without_paths
from torchmes.report.sweep import write_sweep_report

from tests.support import made_up_events

KINDS = ["micro", "macro", "all"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{folder}/a b.mp4: 5 frames/s is too slow", "a b.mp4: 5 frames/s is too slow"),
        ("{folder}/x.csv: has no points for {folder}/gone/y.mp4, so", "x.csv: has no points for y.mp4, so"),
        ("such as '{folder}/a.mp4' ({folder})", "such as 'a.mp4' (Zoë's study, 2)"),
        (r"C:\Users\zoe\a.mp4: is damaged", "a.mp4: is damaged"),
        (r"checkpoint=\\server\zoe\m.ckpt", "checkpoint=m.ckpt"),
        ("s1/a and/or 3 / 4 </b>", "s1/a and/or 3 / 4 </b>"),
    ],
)
def test_only_a_paths_last_name_stays(tmp_path, text, expected):
    (folder := tmp_path / "my data/Zoë's study, 2").mkdir(parents=True)
    assert without_paths(text.format(folder=folder)) == expected


def test_a_sweep_shows_no_folder_and_leaves_a_blank_f1_blank(tmp_path):
    names = [f"checkpoint={tmp_path}/{run}/model.ckpt" for run in "ab"]
    table = pd.DataFrame({"setting": np.repeat(names, 3), "kind": KINDS * 2, "f1": [np.nan, 0.5, 0.5] * 2})
    table = table.assign(fp=0, tp=1, recall=1.0)
    picked = table[:3].assign(setting=f"best on all subjects: {names[0]}")
    write_sweep_report(tmp_path, f"{tmp_path}/plan.yaml", "default", table, picked)
    text = (tmp_path / "sweep.md").read_text()
    assert tmp_path.name not in text and "nan" not in text.lower()
    assert "| checkpoint=b/model.ckpt |  | 0.5 | 0.5 |" in text and "subjects: checkpoint=a/model.ckpt |" in text


def test_a_comparison_shows_no_folder_and_no_interval_that_it_lacks(tmp_path):
    methods = ["default", f"{tmp_path}/own.ckpt"]
    results = pd.DataFrame({"method": np.repeat(methods, 3), "kind": KINDS * 2, "f1": [np.nan, 0.5, 0.5] * 2})
    results = results.assign(f1_low=np.nan, f1_high=np.nan, frames_per_s=np.nan)
    differences = pd.DataFrame([{"method": methods[0], "other": methods[1], "kind": "all", "difference": 0.0}])
    table = summary(results, differences.assign(low=np.nan, high=np.nan))
    assert table.iloc[1].tolist() == ["own.ckpt", "", "0.500", "0.500", "+0.000", ""]
    events = made_up_events().table
    write_comparison(tmp_path, table, dict.fromkeys(methods, events), events, "2 video(s)")
    for name in ("results.md", "results.tex"):
        text = (tmp_path / name).read_text()
        assert "own.ckpt" in text and not any(word in text for word in ("pytest", "nan", "interval"))
