import pandas as pd

from tests.support import run


def test_default_spotter_reaches_its_targets_on_the_scripted_corpus(data, store, tmp_path):
    result = run("spot", data / "scripted", "--out", tmp_path, "--store", store, "--no-report")
    assert result.status == 0, result.err
    scores = pd.read_csv(tmp_path / "scores.csv")
    f1 = scores[scores.scope == "overall"].set_index("kind").f1
    assert f1["all"] >= 0.92 and f1["micro"] >= 0.8
