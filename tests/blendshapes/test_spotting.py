import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pympi import Eaf
from scipy import ndimage, signal

from torchmes.blendshapes import CHANNELS, Blendshapes, Rules, load_rules, read_log, spot, trm
from torchmes.blendshapes.channels import TABLE, matching, observed
from torchmes.blendshapes.planted import plant, pulse, resting_log
from torchmes.errors import InputError, SettingsError
from torchmes.evaluation.scoring import score
from torchmes.signal.butterworth import bandpass
from torchmes.signal.ragged import Ragged

from tests.support import run

CALM = resting_log(4)  # too short for a blink
SMILE = "LipCornerPuller"


def moved(*acts, log=CALM):
    """Each act is channels, amplitude, onset and duration."""
    values = log.values.clone()
    for channels, amplitude, *when in acts:
        values += amplitude * torch.from_numpy(pulse(log.time_s, *when)).float()[:, None] * matching(channels)
    return replace(log, values=values)


def calm(seconds):
    return replace(log := resting_log(seconds), values=CALM.values.repeat(seconds // 4, 1)[: len(log)])


@pytest.mark.parametrize(("rate_hz", "order"), [(72, 2), (200, 4), (45, 3)])
def test_bandpass_equals_scipy(device, rate_hz, order):
    values = np.random.default_rng(0).normal(size=(3, 3001))
    band = ([2, 25], "bandpass") if rate_hz > 50 else (2, "highpass")
    expected = signal.sosfiltfilt(
        signal.butter(order, *band, fs=rate_hz, output="sos"), np.pad(values, ((0, 0), (2000, 2000)))
    )
    ours = bandpass(torch.tensor(values, device=device), 2, 25, rate_hz=rate_hz, order=order)
    assert np.allclose(ours.cpu(), expected[:, 2000:-2000], atol=1e-6)


def test_trm_is_the_papers_five_steps(device):
    values, rules = np.random.default_rng(1).random((2, 2000)), load_rules("paper")
    velocity = np.diff(values - values.mean(1, keepdims=True), prepend=0) * 72
    passed = signal.sosfiltfilt(signal.butter(2, [2, 25], "bandpass", fs=72, output="sos"), velocity)
    expected = np.sqrt(ndimage.uniform_filter1d(passed**2, 11))
    ours = trm.energy(torch.tensor(values, device=device), Ragged.of([2000], device), 72, rules)
    assert np.allclose(ours.cpu()[:, 200:-200], expected[:, 200:-200], atol=1e-5)
    assert np.allclose(trm.threshold(ours, rules).cpu(), expected.mean(1) + 2 * expected.std(1), rtol=0.01)


def quiet_onsets(log, most):
    """In seconds over which no observed channel moves by `most`, at least 1.5 s apart."""
    size, onsets = log.samples(1), [-9]
    windows, owner = log.values[:, observed(log.tracker)].unfold(0, size, 1), log.layout.owner
    quiet = ((windows.amax(2) - windows.amin(2)).amax(1) < most) & (owner[: len(windows)] == owner[size - 1 :])
    for time_s in log.time_s[: len(windows)][quiet.numpy()]:
        onsets += [time_s] if time_s > onsets[-1] + 1.5 else []
    return np.array(onsets[1:]) + 0.27


@pytest.mark.parametrize("name", ["quest_pro", "live_link_face"])
def test_pulses_planted_in_real_logs(data, device, name):
    log = read_log(data / f"blendshapes/{name}.csv")
    families = tuple(TABLE.family[(observed(log.tracker) & log.measured).numpy() & TABLE.action_unit.notna()].unique())
    natural, found, planted = spot(log).events.table, 0, 0
    for seed in range(100, 108):
        with_pulses, labels = plant(log, quiet_onsets(log, 0.05), families=families, seed=seed)
        result = score(spot(with_pulses, device=device).events.table, labels)["micro"]
        found, planted = found + result["tp"], planted + len(labels)
        assert result["fp"] <= (natural.kind == "micro").sum() + 2
    assert planted > 100 and found >= 0.9 * planted


@pytest.mark.parametrize("tracker", ["headset", "camera"])
@pytest.mark.parametrize(("rate_hz", "noise"), [(30, 0), (30, 0.02), (72, 0.004), (72, 0.04)])
def test_blinks_and_noise_make_no_events(tracker, rate_hz, noise):
    spotted = spot(replace(resting_log(90, rate_hz=rate_hz, noise=noise), tracker=tracker))
    assert len(spotted.events) == 0 and (spotted.candidates.reason == "blink").sum() >= 20


@pytest.mark.parametrize("memory", [0.7, 0.9, 0.98])
def test_wandering_noise_makes_no_events(memory):
    white = np.random.default_rng(0).normal(0, 0.015, (72 * 180, 70))
    values = 0.1 + signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], white, axis=0)
    assert len(spot(Blendshapes.from_rows(values, np.arange(len(values)) / 72)).events) == 0


def test_real_blinks_make_no_events(data):
    log = read_log(data / "blendshapes/quest_pro.csv")
    spotted, closed_s = spot(log), log.time_s[(log.values[:, CHANNELS.index("EyesClosedL")] > 0.2).numpy()]
    blinks = spotted.candidates[spotted.candidates.reason == "blink"]
    assert len(closed_s) and all((blinks.apex_s - at).abs().min() < 0.2 for at in closed_s)
    assert (spotted.events.table.onset_s > 20).all()  # until then, the face only blinks and looks around


@given(st.floats(0.1, 0.3), st.floats(0.13, 0.45), st.floats(0.3, 0.6), st.floats(0.5, 3))
def test_any_pulse_is_one_micro_expression(amplitude, duration_s, apex_share, onset_s):
    (event,) = spot(moved((SMILE, amplitude, onset_s, duration_s, apex_share))).events
    shared = min(event.offset_s, onset_s + duration_s) - max(event.onset_s, onset_s)
    assert shared / (event.offset_s - event.onset_s + duration_s - shared) > 0.5
    assert (event.kind, event.action_units, event.suggested) == ("micro", "AU12", "happiness")
    assert event.amplitude == pytest.approx(amplitude, rel=0.25)


@pytest.mark.parametrize(
    ("reason", "acts"),
    [
        ("too short", [(SMILE, 0.3, 2 - 0.004, 0.01)]),
        ("too faint", [(SMILE, 0.045, 2, 0.2)]),
        ("not directly observed", [("BrowLowerer", 0.2, 2, 0.3)]),
        ("blink", [("EyesClosed", 0.8, 2, 0.2), ("NoseWrinkler", 0.07, 2, 0.2)]),
        ("more than one peak", [(SMILE, 0.15, 2, 0.45, 0.5), (SMILE, 0.12, 2.09, 0.12), (SMILE, 0.12, 2.25, 0.12)]),
        ("too many channels", [("LipSuck|LipFunneler", 0.2, 2, 0.3)]),
        ("incoherent channels", [(SMILE, 0.1, 2, 0.2), ("JawDrop", 0.9, 1.9, 1.5, 0.3)]),
        ("no return to baseline", [(SMILE, 0.1, 2, 0.2, 0.5), (SMILE, 0.2, 2, 100, 0.001)]),
        ("cut off", [(SMILE, 0.3, 3.75, 0.4)]),
    ],
)
def test_each_rejection_keeps_its_reason(reason, acts):
    spotted = spot(moved(*acts))
    assert reason in set(spotted.candidates.reason) and "micro" not in set(spotted.events.table.kind)


@pytest.mark.parametrize(("amplitude", "duration_s"), [(0.6, 0.3), (0.2, 1.0), (0.7, 5)])
def test_large_or_long_movements_are_macro(device, amplitude, duration_s):
    (event,) = spot(moved((SMILE, amplitude, 6, duration_s), log=calm(20)), device=device).events
    assert event.kind == "macro"
    assert (event.onset_s, event.offset_s) == pytest.approx((6, 6 + duration_s), abs=0.2 * duration_s)


def test_a_camera_sees_the_brows():
    (event,) = spot(replace(moved(("BrowLowerer", 0.2, 2, 0.3)), tracker="camera")).events
    assert (event.kind, event.movement) == ("micro", "brow lowerer")


@pytest.mark.parametrize(
    ("channels", "count", "apart_s", "kept"),
    [("JawDrop", 5, 2, 0), ("JawDrop", 4, 2, 4), ("JawDrop", 6, 2.6, 6), (f"JawDrop|{SMILE}", 5, 2, 5)],
)
def test_repetitive_movement(channels, count, apart_s, kept):
    spotted = spot(moved(*((channels, 0.2, 1 + apart_s * n, 0.3) for n in range(count)), log=calm(16)))
    assert (len(spotted.events), (spotted.candidates.reason == "repetitive").sum()) == (kept, count - kept)


def test_the_facs_gate_needs_a_label():
    log = moved(*((SMILE, 0.2, at, 0.3) for at in (2, 6, 11, 14)), log=calm(16))
    stimuli = pd.DataFrame({"time_s": [1, 5, 7.5, 13], "emotion": ["happiness", "disgust", "anger", "anticipation"]})
    table = spot(log, stimuli=stimuli).candidates
    assert list(zip(table.emotion, table.reason, strict=True)) == [
        ("happiness", ""),
        ("disgust", "FACS gate"),
        ("", ""),
        ("anticipation", ""),
    ]
    assert len(spot(log, Rules(facs_gate=False), stimuli=stimuli).events) == 4


def test_the_papers_amplitude_is_from_the_neutral_face():
    log, paper = moved((SMILE, 0.25, 2, 0.25)), load_rules("paper")
    for neutral in (CALM, (0, 1.5)):
        (event,) = (one for one in spot(log, paper, neutral=neutral).events if one.amplitude > 0.1)
        assert (event.kind, event.amplitude) == ("micro", pytest.approx(0.25, abs=0.02))
    lower = replace(CALM, values=CALM.values - 0.2 * matching(SMILE))
    assert {one.kind for one in spot(log, paper, neutral=lower).events if SMILE in one.regions} == {"macro"}
    with pytest.raises(InputError, match="neutral stretch"):
        spot(log, neutral=(50, 60))


@pytest.mark.parametrize("changes", [{"low_hz": 9}, {"colour": 1}, {"longest_s": 1e9}])
def test_bad_settings(changes):
    with pytest.raises(SettingsError, match=next(iter(changes))):
        load_rules(changes=changes)


def test_the_command(tmp_path, data, browser):
    log, labels = plant(calm(8), np.array([1.0, 5.0]), families=(SMILE,))
    (folder := tmp_path / "logs").mkdir()
    pd.DataFrame(log.values, columns=CHANNELS).assign(time=log.time_s).to_csv(folder / "=<b>a.csv", index=False)
    (folder / "broken.csv").write_text("nothing")
    labels.assign(video="=<b>a").to_csv(folder / "labels.csv", index=False)
    (folder / "shown.csv").write_text("Time_s;Emotion\n0,5;Happy\n")
    exports = [part for name in ("elan", "megc", "clips", "curves") for part in ("--export", name)]
    given = "--fps", 25, "--labels", folder / "labels.csv", "--stimuli", folder / "shown.csv", *exports
    result = run("blendshapes", "spot", folder, data / "blendshapes", *given, "--out", out := tmp_path / "out")
    assert result.status == 3 and "broken.csv: has no header" in result.err and "1 of 5" in result.err

    events = pd.read_csv(out / "events.csv", keep_default_na=False)
    assert list(events)[:9] == ["video", "kind", "onset", "apex", "offset", "onset_s", "offset_s", "score", "regions"]
    own = events[events.video == "'=<b>a"]
    assert own.emotion.tolist() == ["happiness", ""] and events.video.nunique() == 4
    assert json.loads(run("score", out / "events.csv", folder / "labels.csv", "--json").out)["micro"]["tp"] == 2
    assert len(Eaf(out / "elan/=%3Cb%3Ea.eaf").get_annotation_data_for_tier("micro")) == 2
    clips = pd.read_csv(out / "clips/=%3Cb%3Ea.csv")
    assert (
        clips.groupby("clip").frame.agg(["min", "max"]).to_numpy().tolist()
        == own[["onset", "offset"]].to_numpy().tolist()
    )
    assert np.allclose(clips[list(CHANNELS)], log.values[clips.frame.tolist()], atol=1e-4)
    assert json.loads((out / "run.json").read_text())["inputs"]["quest_pro"]["frames"] == 3922

    (page := browser.new_page()).goto((out / "report.html").as_uri())
    assert page.locator("h2").first.inner_text() == "=<b>a"
    assert page.locator("article svg").count() == len(events)
    assert f"{SMILE}L" in page.locator("article svg").first.text_content()


def test_a_frozen_tracker_does_not_hide_the_noise():
    log = resting_log(60, noise=0.03)
    log.values[len(log) // 2 :] = log.values[len(log) // 2]
    assert len(spot(log).events) == 0
