import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.spatial.distance import cdist

from torchmes.blendshapes import CHANNELS, statistics, summaries, tuning
from torchmes.blendshapes.channels import FACE_CHANNELS, matching
from torchmes.blendshapes.clips import read_clips
from torchmes.blendshapes.emotions import read_stimuli
from torchmes.blendshapes.flame import FLAME_COLUMNS, Bases, to_flame, to_ovr
from torchmes.blendshapes.planted import plant, resting_log
from torchmes.errors import InputError
from torchmes.signal.bounded import bounded_minimum

from tests.support import run

LEADS = {"happiness": "LipCornerPuller", "disgust": "NoseWrinkler", "sadness": "LipCornerDepressor"}
VERTICES = 120


@pytest.fixture
def arrays():
    """OVR channels that FLAME can partly express, and that resemble each other."""
    random = np.random.default_rng(0)
    shapedirs, jaw = random.normal(size=(VERTICES, 3, 400)), random.normal(size=(VERTICES, 3, 3))
    mixing = random.normal(size=(100, 70)) + random.normal(size=(100, 1))
    ovr = shapedirs[..., 300:] @ mixing / 5 + random.normal(size=(VERTICES, 3, 70))
    return {"shapedirs": shapedirs, "jaw": jaw, "ovr": ovr, "weights": random.uniform(0.1, 2, VERTICES)}


@pytest.fixture
def bases_file(tmp_path, arrays):
    np.savez(tmp_path / "bases.npz", **arrays)
    return tmp_path / "bases.npz"


def augmented(arrays):
    return np.concatenate((arrays["shapedirs"][..., 300:], arrays["jaw"], np.zeros((VERTICES, 3, 6))), 2).reshape(
        -1, 109
    )


def assert_fit(translation, wanted, got):
    assert translation.r2 == pytest.approx(1 - ((wanted - got) ** 2).sum() / (wanted**2).sum())
    assert translation.rmse == pytest.approx(np.sqrt(((wanted - got).reshape(-1, 3) ** 2).sum(1).mean()))


def test_to_ovr_equals_l_bfgs_b(arrays, bases_file, device):
    values, ovr = np.random.default_rng(1).normal(0, 2, (4, 109)), arrays["ovr"].reshape(-1, 70)
    ours, wanted = to_ovr(torch.tensor(values), Bases.read(bases_file, device)), values @ augmented(arrays).T
    weights, ridge = ours.values.cpu().numpy(), 1e-3 * (ovr**2).sum(0).mean()
    for own, vertices in zip(weights, wanted, strict=True):

        def cost(w, vertices=vertices):
            error = ovr @ w - vertices
            return error @ error + ridge * w @ w, 2 * (ovr.T @ error + ridge * w)

        best = optimize.minimize(cost, np.zeros(70), jac=True, method="L-BFGS-B", bounds=[(0, 1)] * 70, tol=1e-15)
        assert np.abs(own - best.x).max() < 1e-5
    assert (weights.min(), weights.max()) == (0, 1)
    assert_fit(ours, wanted, weights @ ovr.T)


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 12))
def test_bounded_minimum_also_where_columns_depend_on_each_other(seed, rows, columns):
    random = np.random.default_rng(seed)
    matrix = np.vstack((random.normal(size=(rows, columns)), 0.05 * np.eye(columns)))
    target = random.normal(size=len(matrix))
    ours = bounded_minimum(torch.tensor(matrix.T @ matrix), torch.tensor(target @ matrix)[None], 0, 1)
    assert np.allclose(ours[0], optimize.lsq_linear(matrix, target, (0, 1), "bvls", tol=1e-14).x, atol=1e-6)


def test_to_flame(arrays, bases_file, device):
    weights, baseline = np.random.default_rng(2).random((5, 70)), np.full(70, 0.1)
    ours = to_flame(torch.tensor(weights), Bases.read(bases_file, device), baseline=torch.tensor(baseline))
    wanted, root = (weights - baseline) @ arrays["ovr"].reshape(-1, 70).T, np.sqrt(arrays["weights"].repeat(3))
    free = np.linalg.lstsq(root[:, None] * augmented(arrays), (wanted * root).T, rcond=None)[0].T
    assert np.abs(free).max() > 5 and np.allclose(ours.values.cpu(), 5 * np.tanh(free / 5))
    assert_fit(ours, wanted, ours.values.cpu().numpy() @ augmented(arrays).T)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"ovr": np.ones((5, 3, 70))}, "ovr has shape"), ({"jaw": np.array([{}])}, "pickles"), (None, "pickles")],
)
def test_bad_bases(tmp_path, arrays, change, cause):
    path = tmp_path / "bad.npz"
    np.savez(path, **arrays | change) if change else path.write_bytes(pickle.dumps(arrays))
    with pytest.raises(InputError, match=f"bad.npz.*{cause}"):
        Bases.read(path)


def d_prime(patterns, emotions):
    cosines, pairs = 1 - cdist(patterns, patterns, "cosine"), list(itertools.combinations(range(len(patterns)), 2))
    within, between = (
        np.array([cosines[a, b] for a, b in pairs if (emotions[a] == emotions[b]) == same]) for same in (1, 0)
    )
    return within.mean(), between.mean(), (within.mean() - between.mean()) / np.sqrt((within.var() + between.var()) / 2)


@given(st.integers(0, 2**32))
def test_statistics_equal_their_definitions(seed):
    random = np.random.default_rng(seed)
    patterns, emotions = random.random((14, 63)), pd.Series(random.permutation(list("aaaabbbbbbbccd")))
    ours = torch.tensor(patterns)
    assert tuple(map(float, statistics.separation(ours, emotions))) == pytest.approx(d_prime(patterns, emotions))
    counted = pd.DataFrame(patterns).groupby(emotions).sum().to_numpy()
    expected = stats.contingency.expected_freq(counted)
    assert np.allclose(statistics.residuals(ours, emotions), (counted - expected) / np.sqrt(expected))
    tied = patterns.round(1)
    assert float(statistics.spearman(*torch.tensor(tied[:2]))) == pytest.approx(stats.spearmanr(*tied[:2]).statistic)
    a, b = patterns[emotions == "a"], tied[emotions[::-1].to_numpy() == "a"]
    row = statistics.compared(ours, emotions, torch.tensor(tied), emotions[::-1]).iloc[0]
    assert row.correlation == pytest.approx(stats.pearsonr(a.mean(0), b.mean(0)).statistic)
    assert row.best_match_cosine == pytest.approx((1 - cdist(a, b, "cosine")).max(1).mean())


def candidates(count):
    """Those below an amplitude of 0.08 show nothing of their emotion."""
    random = np.random.default_rng(3)
    emotions, amplitude = random.choice(list(LEADS), count), random.uniform(0.03, 0.2, count)
    leads = {emotion: matching(lead)[:63].numpy() for emotion, lead in LEADS.items()}
    patterns = (
        random.normal(0, 0.01, (count, 63)) + [0.2 * leads[one] for one in emotions] * (amplitude >= 0.08)[:, None]
    )
    measures = {"isolation_s": random.uniform(0, 3, count), "blink_speed_per_s": random.uniform(0, 4, count)}
    return pd.DataFrame(patterns, columns=FACE_CHANNELS).assign(
        emotion=emotions,
        subject=random.choice(list("abcde"), count),
        amplitude=amplitude,
        return_ratio=0.15,
        **measures,
    )


def test_grid_search(device):
    table = candidates(600)
    grid = tuning.search(table, device=device)
    assert len(grid) == 864
    best = grid.iloc[0]
    assert best.least_amplitude >= 0.08 and grid.objective[grid.return_ratio == 0.1].isna().all()
    kept = table.query(
        "amplitude >= @best.least_amplitude and isolation_s >= @best.least_isolation_s"
        " and blink_speed_per_s <= @best.blink_speed_per_s"
    )
    channels = [name for name in FACE_CHANNELS if not name.startswith(("BrowLowerer", "EyesLook"))]
    assert (best.clips, best.d_prime) == pytest.approx((len(kept), d_prime(kept[channels], kept.emotion.tolist())[2]))
    assert best.balance == pytest.approx(stats.entropy(kept.emotion.value_counts(), base=6))
    assert best.diversity == pytest.approx(stats.entropy(kept.subject.value_counts(), base=5))
    assert tuning.search(kept, kept, device=device).spearman.max() == pytest.approx(1)


def test_shared_channels_hide_the_emotions():
    table = candidates(200).query("amplitude >= 0.08")
    pressed = table.assign(BrowLowererL=np.random.default_rng(0).uniform(0, 2, len(table)))
    everything, discriminative = summaries.separation_table({"clips": pressed}).d_prime
    assert discriminative > 3 * everything


def test_small_tables(tmp_path):
    weights = torch.stack((matching("LipCornerPullerL"), matching("BrowLowerer") * 0.01, matching("BrowLowerer")))
    table = summaries.retention_table(pd.Series(["6+12", "AU4", "L4+38"]), weights[:, :63])
    assert table.set_index("action_unit").rate.to_dict() == {"AU4": 0.5, "AU6": 0, "AU12": 1, "all": 0.5}
    labels, reports = pd.Series(["fear"] * 5 + [""]), pd.Series(["fear", "fear", "anger", "neutral", "", "fear"])
    assert summaries.agreement_table(labels, reports).share.tolist() == [0.5, 0.25, 0.25]
    rows = (
        "stimulus,target,reported,intensity",
        "dog,Fear,fear,4",
        "DOG ,fear,surprised,1",
        "dog,fear,,",
        "cat,joy,Happy,2",
    )
    (path := tmp_path / "pilot.csv").write_text("\n".join(rows))
    assert run("blendshapes", "hit-rates", path, "--out", tmp_path).status == 0
    assert pd.read_csv(tmp_path / "hit_rates.csv").to_numpy().tolist() == [
        ["fear", "dog", 0.5, 2.5, 2],
        ["happiness", "cat", 1, 2, 1],
    ]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_clips, "emotion,JawDrop\nfear,0.2\nfear,\n", "line 3: JawDrop '' is blank"),
        (read_clips, "emotion,JawDrop\nfear,20\n", "line 2: JawDrop '20' is not the change of a weight"),
        (read_stimuli, "time_s,emotion\n1,\n", "names no emotion"),
        (summaries.hit_rates, "stimulus,target,reported\n", "no rows"),
    ],
)
def test_tables_that_would_mislead_are_refused(tmp_path, read, text, cause):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(path)


def test_from_logs_to_tables(tmp_path, arrays, bases_file):
    (logs := tmp_path / "logs").mkdir()
    shown = pd.DataFrame({"time_s": np.arange(9) * 4.0, "emotion": list(LEADS) * 3})
    shown.to_csv(tmp_path / "shown.csv", index=False)
    for seed, name in enumerate("abc"):
        log = resting_log(36, rate_hz=30, seed=seed)
        for at, emotion in shown.itertuples(index=False):
            log = plant(log, np.array([at + 0.3]), families=(LEADS[emotion],), seed=seed + int(at))[0]
        pd.DataFrame(log.values.numpy().round(3), columns=CHANNELS).assign(t=log.time_s).to_csv(logs / f"{name}.csv")
    flame = to_flame(torch.stack([0.3 * matching(lead) for lead in LEADS.values()]), Bases.read(bases_file)).values
    reference = pd.DataFrame(flame, columns=FLAME_COLUMNS).assign(emotion=list(LEADS), action_units=["12", "9", "15"])
    reference.to_csv(theirs := tmp_path / "reference.csv", index=False)

    def command(*words, out):
        result = run("blendshapes", *words, "--out", tmp_path / out)
        assert result.status == 0 and (tmp_path / out / "run.json").exists(), result.err
        return {path.stem: pd.read_csv(path) for path in (tmp_path / out).glob("*.csv")}

    events = command("spot", logs, "--stimuli", tmp_path / "shown.csv", "--no-report", out="run")["events"]
    (tmp_path / "run/review").mkdir()
    events[:4].assign(emotion="happiness").to_csv(tmp_path / "run/review/labels.csv")
    tables = command("analyse", tmp_path / "run", "--reference", theirs, "--bases", bases_file, out="analysis")
    assert tables["emotions"].clips.tolist() == [9, 9, 9] and tables["agreement"].clips.tolist() == [2, 2, 0]
    assert tables["durations"].ms_mean.iloc[-1] == pytest.approx(1000 * (events.offset_s - events.onset_s).mean())
    assert tables["residuals"].set_index("emotion").idxmax(axis=1).str[:-1].to_dict() == LEADS
    means = tables["comparison"].query("emotion == 'mean'")
    assert means.space.tolist() == ["ovr", "flame", "vertex"] and (means.best_match_cosine > 0.8).all()
    assert tables["retention"].rate.tolist() == [1, 1, 1, 1]

    tuned = command(
        "tune", tmp_path / "run", "--calibration", "a", "--calibration", "b", "--one-subject-per-video", out="tuned"
    )
    assert len(tuned["grid"]) == 864 and set(tuned["clips"].subject) == {"c"}
    assert command("analyse", tmp_path / "tuned/clips.csv", out="again")["emotions"].clips.sum() == len(tuned["clips"])

    there = command("translate", logs / "a.csv", "--to", "flame", "--bases", bases_file, out="flame")
    back = command(
        "translate", tmp_path / "flame/flame.csv", "--to", "ovr", "--bases", bases_file, "--fps", 30, out="ovr"
    )
    assert there["fit"].r2[0] > 0.8 and back["fit"].r2[0] > 0.8
    assert np.corrcoef(back["ovr"].NoseWrinklerL, pd.read_csv(logs / "a.csv").NoseWrinklerL)[0, 1] > 0.8

    for words, cause in (
        (("analyse", theirs, "--out", tmp_path / "no"), "need --bases"),
        (
            ("tune", tmp_path / "run", "--calibration", "z", "--one-subject-per-video", "--out", tmp_path / "no"),
            "subject 'z'",
        ),
    ):
        assert cause in run("blendshapes", *words).err
