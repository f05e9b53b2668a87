"""What the test recordings' README expects. Those expectations are model-labelled."""

import cv2
import numpy as np
import pytest

import torchmes
from torchmes.errors import NoFaceError
from torchmes.io.encode import write_video
from torchmes.io.sources import open_source


@pytest.fixture(scope="module")
def spot(data, store):
    return lambda name: torchmes.spot(data / "video" / name, store=store)


@pytest.fixture(scope="module")
def smile(data):
    return [frame.picture.rgb() for frame in open_source(data / "video/smile.mp4").frames()]


@pytest.fixture(scope="module")
def still(data):
    frames = [
        cv2.resize(frame.picture.rgb(), (854, 480), interpolation=cv2.INTER_AREA)
        for frame in open_source(data / "video/still_1080p.mp4").frames()
    ]
    return frames + frames[::-1][:60]


def spot_frames(frames, folder, fps=30):
    return torchmes.spot(write_video(folder / "a.mp4", frames, fps, crf=18))


@pytest.mark.parametrize(
    "name", ["smile.mp4", "smile_rotated.mp4", "smile_variable_rate.mp4", "smile_then_no_face.mov"]
)
def test_the_smile_is_one_macro_expression(spot, name):
    (event,) = spot(name)
    assert event.kind == "macro" and event.movement.startswith("mouth corners up and outward")
    assert (event.onset_s, event.offset_s) == pytest.approx((16 / 30, 71 / 30), abs=0.1)
    assert event.onset < event.apex < event.offset and event.size_pd > 0.05 and event.score > 2


def test_a_lost_face_is_listed(spot):
    assert spot("smile.mp4").unusable.empty
    assert spot("smile_then_no_face.mov").unusable[["onset", "offset", "reason"]].to_numpy().tolist() == [
        [72, 168, "no face"]
    ]


def test_no_face_is_an_error(spot):
    with pytest.raises(NoFaceError, match=r"no_face\.mp4: no face was found"):
        spot("no_face.mp4")


@pytest.mark.parametrize("name", ["still_1080p.mp4", "small_face_1080p.avi"])
def test_a_still_face_is_seen_and_has_no_event(spot, name):
    assert len(spot(name)) == 0 and spot(name).unusable.empty


def test_head_sway_is_no_event(spot):
    assert all(
        event.size_pd < 0.02 and ("lip" in event.movement or "mouth" in event.movement)
        for event in spot("flat_face_1080p.mp4")
    )


def test_large_expressions_and_a_hand_make_no_shower_of_micro_expressions(spot):
    events = spot("crying_laughing.mp4")
    assert (events.table.kind == "micro").sum() <= 1 and (events.table.kind == "macro").sum() >= 2
    (cover,) = events.unusable.itertuples()
    assert cover.reason == "face covered" and 45 <= cover.onset <= 60 and 222 <= cover.offset <= 240


@pytest.mark.parametrize("change", ["mirrored", "doubled", "grey", "jpeg", "padded", "25 fps"])
def test_the_smile_stays_the_same(spot, smile, tmp_path, change):
    if change == "jpeg":
        for index, frame in enumerate(smile):
            cv2.imwrite(str(tmp_path / f"img{index + 1}.jpg"), frame[..., ::-1])
        (event,) = torchmes.spot(tmp_path, fps=30)
    else:
        frames = {
            "mirrored": lambda: [frame[:, ::-1] for frame in smile],
            "doubled": lambda: [cv2.resize(frame, None, fx=2, fy=2) for frame in smile],
            "grey": lambda: [frame.mean(2, keepdims=True).astype(np.uint8).repeat(3, 2) for frame in smile],
            "padded": lambda: [smile[0]] * 1800 + smile,
            "25 fps": lambda: [smile[round(index * 1.2)] for index in range(60)],
        }[change]()
        (event,) = spot_frames(frames, tmp_path, 25 if change == "25 fps" else 30)
    (original,), shift = spot("smile.mp4"), 60 * (change == "padded")
    assert event.kind == "macro"
    for name in ("onset_s", "apex_s", "offset_s"):
        assert getattr(event, name) - shift == pytest.approx(getattr(original, name), abs=0.101)


@pytest.mark.parametrize(
    ("part", "frames", "extent"), [(slice(42), (16, 41), "end not seen"), (slice(35, None), (0, 36), "start not seen")]
)
def test_half_a_smile_is_still_reported(smile, tmp_path, part, frames, extent):
    (event,) = spot_frames(smile[part], tmp_path)
    assert (event.kind, event.extent) == ("macro", extent) and (event.onset, event.offset) == pytest.approx(
        frames, abs=3
    )


def test_a_held_smile_is_one_event_and_a_quick_one_is_macro(smile, tmp_path):
    (held,) = spot_frames(smile[:60] + (smile[60:35:-1] + smile[35:60]) * 4 + smile[60:], tmp_path)
    assert (held.onset, held.offset) == pytest.approx((16, 271), abs=3)
    (quick,) = spot_frames([smile[0]] * 20 + smile[:22] + smile[68:] + [smile[-1]] * 20, tmp_path)
    assert quick.kind == "macro" and quick.offset_s - quick.onset_s < 0.5
    assert quick.movement.startswith("mouth corners up")


def test_zoom_roll_and_light_are_no_events(still, tmp_path):
    def disturbed(index, frame):
        move = cv2.getRotationMatrix2D((447, 220), 12 * np.sin(index / 14), 1 + 0.35 * np.sin(index / 20))
        moved = cv2.warpAffine(frame, move, (854, 480), borderMode=cv2.BORDER_REPLICATE)
        return cv2.convertScaleAbs(
            moved, alpha=1 if index < 50 else 0.6 if index < 100 else 1 + 0.25 * np.sin(index / 3)
        )

    events = spot_frames([disturbed(*item) for item in enumerate(still)], tmp_path)
    assert len(events) == 0 and events.unusable.empty


def test_something_over_the_mouth_is_listed_and_no_event(still, tmp_path):
    heights = np.interp(np.arange(len(still)), (40, 55, 110, 125), (560, 285, 285, 560)).astype(int)
    frames = [
        cv2.ellipse(frame.copy(), (447, y), (75, 55), 0, 0, 360, (205, 160, 135), -1)
        for frame, y in zip(still, heights, strict=True)
    ]
    events = spot_frames(frames, tmp_path)
    (cover,) = events.unusable.itertuples()
    assert len(events) == 0 and cover.reason == "face covered" and cover.onset <= 55 and cover.offset >= 110


@pytest.mark.parametrize(("gain", "noise"), [(0.15, 3), (0.25, 5)])
def test_darkness_is_no_cover_and_makes_no_events(smile, tmp_path, gain, noise):
    def darkened(frames):
        rng = np.random.default_rng(0)
        grain = (noise * rng.standard_normal((360, 320, 1), np.float32) for _ in frames)
        return [
            (frame[:, 140:460] * gain + more).clip(0, 255).astype(np.uint8)
            for frame, more in zip(frames, grain, strict=True)
        ]

    still, smiling = (spot_frames(darkened(frames), tmp_path) for frames in ([smile[0]] * 72, smile))
    assert len(still) == 0 and still.unusable.empty and smiling.unusable.empty
    assert [(event.onset, event.offset) for event in smiling] == [pytest.approx((16, 71), abs=5)]
