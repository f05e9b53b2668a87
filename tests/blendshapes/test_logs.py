import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from torchmes.blendshapes import CHANNELS, Blendshapes, logs, read_log, spot
from torchmes.blendshapes.channels import TABLE, channels_of
from torchmes.blendshapes.planted import plant, pulse, resting_log
from torchmes.errors import InputError

LOG = plant(resting_log(3, rate_hz=40), np.array([0.4]))[0]
ROWS = pd.DataFrame(LOG.values.double().numpy().round(4), columns=CHANNELS)
TIMED = ROWS.assign(time=LOG.time_s.round(4))


def read(tmp_path, text, **options):
    (path := tmp_path / "log.csv").write_text(text if isinstance(text, str) else text.to_csv(index=False))
    return read_log(path, **options)


def assert_same(log, channels=70):
    assert np.allclose(log.time_s, LOG.time_s, atol=1e-3)
    assert torch.allclose(log.values[:, :channels], LOG.values[:, :channels], atol=2e-3)
    assert log.rows[:, 0].tolist() == list(range(len(ROWS)))


def test_channels_are_the_papers():
    spots = {0: "BrowLowererL", 24: "JawDrop", 35: "LipFunnelerLT", 50: "LipsToward", 62: "UpperLipRaiserR"}
    assert len(CHANNELS) == 70 and {place: CHANNELS[place] for place in spots} == spots
    assert TABLE.index[TABLE.method == "inferred"].tolist() == [0, 1, 22, 23, 57, 58]
    assert set(TABLE.action_unit.dropna()) == {1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 24, 26, 28}


def test_every_spelling_of_every_channel():
    for place, name in enumerate(CHANNELS):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
        xr = [f"XR_FACE_EXPRESSION{version}_{words.upper()}_FB" for version in ("", "2")]
        for spelling in (name, name.lower(), words, words.replace("_", " "), f"FaceExpression.{name}", *xr):
            assert channels_of(spelling) == [place], spelling


def test_quest_pro(data):
    raw, log = pd.read_csv(path := data / "blendshapes/quest_pro.csv"), read_log(path)
    assert (log.tracker, log.frame_count, round(log.rate_hz), round(log.fps)) == ("headset", 3922, 36, 100)
    assert np.median(np.abs(raw.iloc[log.rows[:, 0], 3:73].to_numpy() - log.values.numpy()).max(1)) < 1e-3
    assert raw.Face_Status[log.rows.ravel()].all()
    hidden = {row for one in log.unusable.itertuples() for row in range(one.onset, one.offset + 1)}
    assert set(raw.index[~raw.Face_Status]) <= hidden and len(hidden) < 420
    assert np.abs(log.row_time_s - (raw.timeSinceStartup - raw.timeSinceStartup[0])).max() < 0.15


@pytest.mark.parametrize(
    ("name", "fps", "rate_hz", "columns"),
    [
        ("live_link_face", None, 30, ("MouthSmileLeft", "EyeLookInLeft")),
        ("mediapipe_names", 25, 12.5, ("mouthSmileLeft", "eyeLookInLeft")),
    ],
)
def test_camera_logs(data, name, fps, rate_hz, columns):
    raw, log = pd.read_csv(path := data / f"blendshapes/{name}.csv"), read_log(path, fps=fps)
    assert (log.tracker, log.rate_hz) == ("camera", pytest.approx(rate_hz, abs=0.01))
    assert int(log.measured.sum()) == 52 - (name == "mediapipe_names")
    for column, channel in zip(columns, ("LipCornerPullerL", "EyesLookRightL"), strict=True):
        assert (
            np.abs(raw[column].to_numpy()[log.rows[:, 0]] - log.values[:, CHANNELS.index(channel)].numpy()).mean()
            < 0.01
        )


@pytest.mark.parametrize(
    "text",
    [
        TIMED.to_csv(index=False, sep="\t"),
        TIMED.to_csv(index=False, sep=";", decimal=","),
        TIMED.to_csv(index=False, decimal=",", quoting=1),
        TIMED.to_csv(index=False).upper().replace("\n", "\r\n\r\n"),
        "\ufeffSession 4, morning\n\n" + TIMED.to_csv(index=False) + ",,,\n",
        TIMED.to_csv(index=False).replace("\n", "\n" + "-," * 70 + "s\n", 1),
    ],
    ids=["tabs", "semicolons", "quoted commas", "capitals and empty rows", "title", "units"],
)
def test_as_people_save_them(tmp_path, text):
    assert_same(read(tmp_path, text))


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("Timestamp", LOG.time_s * 1e3 + 1.7e12),
        ("time_ns", LOG.time_s * 1e9),
        ("Time (s)", LOG.time_s + 5),
        ("timestamp", pd.Timestamp("2024-05-01 23:59:59") + pd.to_timedelta(LOG.time_s.round(4), "s")),
        (
            "Timecode",
            [f"{'23:59:59' if f < 60 else f'00:00:0{int(f // 60) - 1}'}:{f % 60:06.3f}" for f in 1.5 * ROWS.index],
        ),
    ],
)
def test_clocks(tmp_path, name, times):
    assert_same(read(tmp_path, ROWS.assign(**{name: times})))


def test_fps_serves_only_logs_without_times(tmp_path):
    assert_same(read(tmp_path, ROWS.iloc[:, :63], fps=40), channels=63)
    assert_same(read(tmp_path, ROWS.assign(frame=2 * ROWS.index, time=0), fps=80))
    assert_same(read(tmp_path, TIMED, fps=25))


@pytest.mark.parametrize("clock", ["time", "Face_Time"])
def test_repeated_rows_change_only_the_frames(tmp_path, clock):
    thrice = ROWS.loc[ROWS.index.repeat(3)]
    times = np.arange(len(thrice)) / 120 if clock == "time" else thrice.index / 40
    (once,), (event,) = spot(LOG).events, spot(read(tmp_path, thrice.assign(**{clock: times}))).events
    assert (event.onset, event.offset, event.onset_s) == (3 * once.onset, 3 * once.offset + 2, once.onset_s)


@pytest.mark.parametrize("lost", [0.0, np.nan])
def test_rows_without_a_face_are_unusable(tmp_path, lost):
    rows = TIMED.copy()
    rows.loc[60:63, list(CHANNELS)] = lost
    log = read(tmp_path, rows.drop(range(90, 100)))
    assert log.unusable[["onset", "offset", "reason"]].to_numpy().tolist() == [
        [60, 63, "face not tracked"],
        [89, 90, "gap in time"],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "has no header"),
        (TIMED[:0], "no rows"),
        (TIMED[:2], "2 row"),
        (ROWS, "--fps"),
        (TIMED.assign(time=1), "stands still"),
        (TIMED.assign(time=TIMED.index / 1000), "outside the supported"),
        (pd.concat((TIMED, TIMED)), "line 122: time '0.0' lies before"),
        (TIMED.assign(JawDrop="open"), "line 2: JawDrop 'open' is not a number"),
        (TIMED.assign(JawDrop=40), "not a weight"),
        (TIMED.assign(Jaw_Drop=0), "both hold JawDrop"),
        (TIMED.assign(IsValid=False), "no row with a tracked face"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_logs(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"log.csv.*{cause}"):
        read(tmp_path, text)


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="more than the supported 100 rows"):
        read(tmp_path, TIMED)


@given(st.integers(0, 2**32), st.sampled_from([15, 36, 90]))
def test_repeats_dropouts_and_gaps_make_no_events(seed, rate_hz):
    """After each break, the face rests at another level."""
    random = np.random.default_rng(seed)
    valid, gaps = random.random(300) > 0.02, (random.random(300) < 0.01) * random.uniform(0.4, 1e4, 300)
    values = random.uniform(0, 0.6, (301, 70))[np.cumsum(~valid | (gaps > 0))] + random.normal(0, 0.002, (300, 70))
    values[:, :13], values[~valid] = 0.3, 0
    rows = np.arange(300).repeat(random.integers(1, 4, 300))
    log = Blendshapes.from_rows(values[rows], np.cumsum(1 / rate_hz + gaps)[rows], valid=valid[rows], tracker="camera")
    assert valid[rows][log.rows].all() and (np.diff(log.time_s) > 0).all() and len(log) <= 300
    assert len(spot(log).events) == 0


def stretches(log):
    return log.unusable[["onset", "offset", "reason"]].to_numpy().tolist()


@pytest.mark.parametrize(("first", "last"), [(0, 99), (170, 299), (250, 399)])
def test_a_stuck_tracker_is_unusable_and_holds_no_events(first, last):
    live = resting_log(10, rate_hz=40)
    values = live.values.numpy().copy()
    values[:, CHANNELS.index("LipCornerPullerL")] += 0.5 * pulse(live.time_s, first / 40 - 0.4, 1)
    values[first : last + 1] = values[first]
    log = Blendshapes.from_rows(values, live.time_s)
    assert stretches(log) == [[first + bool(first), last, "tracker stuck"]]
    assert all(event.offset <= first for event in spot(log).events)


def test_a_tracker_that_sticks_and_then_loses_the_face_has_both_reasons():
    live = resting_log(10, rate_hz=40)
    values = live.values.numpy().copy()
    values[100:200], values[200:220] = values[100], np.nan
    assert stretches(Blendshapes.from_rows(values, live.time_s)) == [
        [101, 199, "tracker stuck"],
        [200, 219, "face not tracked"],
    ]


@pytest.mark.parametrize(
    ("name", "running"),
    [
        ("live_link_face", ["Timecode"]),
        ("quest_pro", ["timeSinceStartup", "Face_Time"]),
        ("quest_pro", ["timeSinceStartup"]),
    ],
)
def test_real_logs_are_stuck_only_where_they_were_frozen(data, tmp_path, name, running):
    raw = pd.read_csv(path := data / f"blendshapes/{name}.csv", dtype=str)
    assert "tracker stuck" not in set(read_log(path).unusable.reason)
    frozen = raw.columns.difference(running)
    raw.loc[1000:1500, frozen] = raw.loc[1000, frozen].to_numpy()
    (stuck,) = read(tmp_path, raw).unusable.query("reason == 'tracker stuck'").itertuples()
    assert stuck.onset == pytest.approx(1000, abs=3) and stuck.offset == 1500 and stuck.offset_s > stuck.onset_s + 4


def test_a_resting_face_without_noise_is_not_stuck():
    planted, labels = plant(resting_log(60, noise=0), np.arange(3.6, 56, 4))
    log = Blendshapes.from_rows(planted.values.numpy(), planted.time_s)
    assert log.unusable.empty and len(spot(log).events) == len(labels)
    everything = 0.3 * sum(pulse(log.time_s, onset_s, 0.15) for onset_s in (9, 9.2, 9.4, 9.6))
    assert Blendshapes.from_rows(np.tile(everything[:, None], 70), log.time_s).unusable.empty


def test_a_row_repeated_after_a_gap_is_not_stuck():
    rows = np.r_[:60, 59:120]
    log = Blendshapes.from_rows(LOG.values.numpy()[rows], LOG.time_s[rows] + 5 * (np.arange(121) >= 60))
    assert stretches(log) == [[59, 60, "gap in time"]]
