import shutil

import pandas as pd
import pytest

import torchmes
from torchmes.config import as_dict
from torchmes.corpus.inputs import find_corpus
from torchmes.runs.sweep_plan import read_plan

from tests.support import CLIP, ROOT, run


@pytest.fixture(scope="module")
def corpus(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for name in "ab":
        shutil.copy2(clip, folder / f"{name}.mp4")
    pd.concat([CLIP.labels(name, 30).assign(subject=name) for name in "ab"]).to_csv(folder / "labels.csv")
    return folder


def test_each_point_scores_as_spot_does_and_the_best_is_a_config(corpus, store, tmp_path):
    (tmp_path / "grid.yaml").write_text(
        "grid:\n  default.sensitivity: [0.1, 1, 4]\n  default.largest_micro_pd: [0.001, 0.04]\n"
    )
    result = run("sweep", corpus, "--config", tmp_path / "grid.yaml", "--out", tmp_path, "--store", store)
    assert result.status == 0 and "picked leaving one subject out" in result.out
    table, labels = (
        pd.read_csv(tmp_path / "sweep.csv").set_index(["setting", "kind"]),
        pd.read_csv(corpus / "labels.csv"),
    )
    events = torchmes.spot(corpus, store=store, sensitivity=4)
    assert len(table) == 18
    assert (
        table.loc["sensitivity=4 largest_micro_pd=0.04", "all"].fp
        == torchmes.score(events.table, labels)["all"]["fp"]
        > 0
    )
    best = torchmes.spot(corpus, store=store, config=tmp_path / "best.yaml")
    assert torchmes.score(best.table, labels)["all"]["f1"] == 1


def test_without_subjects_no_score_claims_to_leave_one_out(corpus, store, tmp_path):
    pd.read_csv(corpus / "labels.csv").drop(columns="subject").to_csv(tmp_path / "labels.csv")
    result = run("sweep", corpus, "--labels", tmp_path / "labels.csv", "--out", tmp_path, "--store", store)
    assert "--one-subject-per-video" in result.err and pd.read_csv(tmp_path / "picked.csv").setting.nunique() == 1


@pytest.mark.parametrize(
    ("name", "rows"), {"table2": 6, "table4": 1, "table5": 5, "table6": 8, "figure9": 7, "figure10": 4}.items()
)
def test_the_papers_tables_and_figures(corpus, store, tmp_path, name, rows):
    config = ROOT / f"configs/paper/{name}.yaml"
    result = run("sweep", corpus, "--config", config, "--out", tmp_path, "--store", store)
    assert result.status == 0, result.err
    table = pd.read_csv(tmp_path / "sweep.csv")
    assert table.setting.nunique() == rows and set(table[table.kind == "all"].truths) == {4}
    for setting, settings in read_plan(config).expanded(find_corpus([corpus]), config).items():
        alone = torchmes.spot(corpus, store=store, settings=as_dict(settings))
        expected = torchmes.score(alone, pd.read_csv(corpus / "labels.csv"), protocol=read_plan(config).protocol)
        for row in table[table.setting == setting].itertuples():
            assert (row.tp, row.fp, row.fn) == tuple(expected[row.kind][name] for name in ("tp", "fp", "fn")), setting
    assert (tmp_path / "sweep.png").stat().st_size and table.setting[0] in (tmp_path / "sweep.md").read_text()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("grid: {default.sensitivty: [1]}", "there is no setting default.sensitivty"),
        ("grid: {paper.peak_deviations: [1]}", "has no effect on the default spotter"),
        ("gird: {}", "there is no setting gird"),
        ("grid: {default.sensitivity: 1}", "valid list"),
        (f"grid: {{a: {[1] * 200}, b: {[1] * 200}}}", "40,000 settings are more than"),
    ],
    ids=range(5),
)
def test_a_bad_config_is_refused_before_any_work(corpus, tmp_path, config, cause):
    (tmp_path / "c.yaml").write_text(config)
    result = run("sweep", corpus, "--config", tmp_path / "c.yaml", "--out", tmp_path / "out")
    assert result.status == 1 and "c.yaml" in result.err and cause in result.err and not (tmp_path / "out").exists()
