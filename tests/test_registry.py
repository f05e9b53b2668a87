"""One protocol: a user's spotter, a baseline and a checkpoint run in `spot`, `sweep` and `compare`."""

import shutil

import pandas as pd
import pytest

import torchmes
from torchmes.errors import InputError, SettingsError

from tests.support import CLIP, ROOT, run

CHECKPOINT = ROOT / "tests/format_1/learned.safetensors"


class Fixed(torchmes.RuleSpotter):
    def __init__(self, intervals=()):
        self._intervals = intervals

    def intervals(self, video):
        return self._intervals


@pytest.fixture(autouse=True)
def examples_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


@pytest.fixture(scope="module")
def corpus(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    shutil.copy2(clip, folder)
    CLIP.labels("clip", 30).to_csv(folder / "labels.csv")
    return folder


@pytest.mark.parametrize(
    ("option", "name", "least_hits"),
    [("--spotter", "own_spotter.Peaks", 2), ("--spotter", "of-fd", 0), ("--checkpoint", str(CHECKPOINT), 2)],
    ids=["own", "baseline", "checkpoint"],
)
def test_every_command_gets_the_same_events(corpus, store, tmp_path, option, name, least_hits):
    (tmp_path / "one.yaml").write_text("title: One setting")
    commands = {
        "spot": (option, name),
        "sweep": (option, name, "--config", tmp_path / "one.yaml"),
        "compare": ("--methods", name),
    }
    counts = []
    for (command, options), table in zip(commands.items(), ("scores", "sweep", "results"), strict=True):
        result = run(command, corpus, *options, "--store", store, "--out", tmp_path / command)
        assert result.status == 0, result.err
        overall = pd.read_csv(tmp_path / command / f"{table}.csv").query("kind == 'all'").iloc[0]
        counts.append((overall.tp, overall.fp, overall.fn))
    assert len(set(counts)) == 1 and overall.tp >= least_hits and overall.tp + overall.fp > 0


def test_a_sweep_varies_a_spotters_arguments(corpus, store, tmp_path):
    (tmp_path / "grid.yaml").write_text("grid: {spotter_args.least_pd: [0.01, 0.025, 1]}")
    options = "--spotter", "own_spotter.Peaks", "--config", tmp_path / "grid.yaml"
    assert run("sweep", corpus, *options, "--store", store, "--out", tmp_path).status == 0
    assert pd.read_csv(tmp_path / "sweep.csv").query("kind == 'all'").tp.tolist() == [2, 1, 0]


def test_bare_intervals_are_described(clip, store):
    intervals = [torchmes.Interval(54, 96, "macro", score=0.5), torchmes.Interval(110, 500, "micro", apex=112)]
    smile, last = torchmes.spot(clip, spotter=Fixed(intervals), store=store)
    assert (smile.onset_s, smile.apex, smile.offset, smile.score, smile.action_units) == (1.8, 75, 96, 0.5, "AU12")
    assert (last.apex, last.offset) == (112, 119)
    assert not len(torchmes.spot(clip, spotter=Fixed(), store=store))


@pytest.mark.parametrize("interval", [(9, 3, "micro"), (3, 9, "brief"), (500, 600, "macro"), (3, 9), None])
def test_a_wrong_interval_is_told_the_expected_form(clip, store, interval):
    with pytest.raises(SettingsError, match=r"Fixed on clip: expected Interval\(start, end, kind\)"):
        torchmes.spot(clip, spotter=Fixed([interval]), store=store)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--spotter", "best"], "is not one of default, paper, mdmd"),
        (["--spotter", "abpn"], "torchmes train --method abpn"),
        (["--spotter", "pandas.DataFrame"], "class path of a Spotter"),
        (["--spotter", "absent.Mine"], "PYTHONPATH"),
        (["--spotter", "own_spotter.Peaks", "--set", "spotter_args.least=1"], "cannot be made with"),
        (["--spotter", "of-fd", "--checkpoint", CHECKPOINT], "not both"),
        (["--spotter", "of-fd", "--sensitivity", 2], "belongs to the default spotter"),
    ],
)
def test_a_wrong_spotter_is_refused_before_any_work(corpus, tmp_path, options, cause):
    result = run("spot", corpus, *options, "--out", tmp_path / "out")
    assert result.status == 1 and cause in result.err and not (tmp_path / "out").exists()


def test_a_spotter_that_reads_pixels_needs_the_video(clip, store):
    with pytest.raises(InputError, match="give it the video"):
        torchmes.spot(torchmes.extract(clip, store=store), spotter="mdmd")
