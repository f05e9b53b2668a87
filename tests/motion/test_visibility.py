"""What could not be seen, and who is shown. The real clips' expectations are model-labelled."""

from dataclasses import replace
from itertools import chain, islice

import cv2
import numpy as np
import pytest
import torch

import torchmes
from torchmes.corpus import props
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Script
from torchmes.face.boxes import cropped
from torchmes.face.finder import face_finder
from torchmes.face.regions import crop_box
from torchmes.io.encode import write_video
from torchmes.io.sources import open_source
from torchmes.motion.batch import Batch
from torchmes.motion.visibility import REASONS, visibility

COVERED, DARK, CUT = "face covered", "too dark or noisy", "cut or jump"


def runs(values):
    """Each run's first row, last row and value."""
    distinct, lengths = values.unique_consecutive(return_counts=True)
    ends = lengths.cumsum(0)
    return list(zip((ends - lengths).tolist(), (ends - 1).tolist(), distinct.tolist(), strict=True))


def unseen(motion):
    """The listed stretches of the upper half, and of the lower."""
    halves = visibility(Batch([motion])).halves
    return [[(first, last, REASONS[reason]) for first, last, reason in runs(half) if reason] for half in halves.T]


def people(motion):
    return [(first, number) for first, _, number in runs(visibility(Batch([motion])).person)]


def as_format_1(motion):
    return replace(motion, lids=None, cover=None, skin=None, novelty=None)


def grey(frame):
    return frame.mean(2, keepdims=True).astype(np.uint8).repeat(3, 2)


def painted(frames, make_prop):
    box = crop_box(face_finder().faces(frames[0])[0])
    cheeks = cropped(frames[0], box, 16)[7:9, 3:13]
    prop = make_prop(np.random.default_rng(0), cheeks.mean((0, 1)))
    return [prop.painted(frame, box) for frame in frames]


@pytest.fixture(scope="module")
def recorded(data, store):
    return lambda name: torchmes.extract(data / f"{name}.mp4", store=store)


@pytest.fixture(scope="module")
def frames_of(data):
    def first_frames(name, count=75):
        return [frame.picture.rgb() for frame in islice(open_source(data / "real" / name).frames(), count)]

    return first_frames


@pytest.fixture
def filmed(tmp_path):
    return lambda frames, **options: torchmes.extract(write_video(tmp_path / "a.mp4", frames, 25), **options)


@pytest.mark.parametrize(
    ("name", "upper", "lower"),
    [
        ("shaken", [], []),
        ("still_100kbit", [], []),
        ("frozen", [(151, 230, "no picture")], [(151, 230, "no picture")]),
        ("dark", [(0, 449, DARK)], [(0, 449, DARK)]),
        ("dark_from_120", [(120, 449, DARK)], [(120, 449, DARK)]),
        ("masked", [], [(0, 449, COVERED)]),
        ("covered_from_120", [], [(120, 449, COVERED)]),
        ("mouth_out_of_view", [], [(0, 449, "face partly out of view")]),
    ],
)
def test_awkward_pictures(recorded, name, upper, lower):
    motion = recorded(f"awkward/pictures/{name}")
    assert unseen(motion) == [upper, lower] and people(motion) == [(0, 1)]


@pytest.mark.parametrize("name", ["grimaces", "lively_talk", "still_dim"])
def test_grimaces_talk_and_dim_light_hide_nothing(recorded, name):
    motion = recorded(f"real/{name}")
    assert unseen(motion) == unseen(as_format_1(motion)) == [[], []]


def test_a_real_hand_that_wipes_the_face_hides_all_of_it(recorded):
    upper, [(first, last, reason)] = unseen(recorded("real/crying_laughing"))
    assert upper == [(first, last, reason)] and reason == COVERED and 52 <= first <= 66 and 220 <= last <= 234


@pytest.mark.parametrize(
    ("prop", "halves"),
    [
        (props.mask, [False, True]),
        (props.hand, [False, True]),
        (props.dark_glasses, [True, False]),
        (props.band, [True, False]),
        (props.beard, [False, False]),
        (props.glasses, [False, False]),
    ],
)
@pytest.mark.parametrize(("name", "in_grey"), [("sentence_2.mpg", True), ("sentence_5.mpg", False)])
def test_what_is_worn_throughout(frames_of, filmed, name, in_grey, prop, halves):
    frames = painted(frames_of(name, 25), prop)
    motion = filmed(map(grey, frames) if in_grey else frames)
    assert unseen(motion) == [[(0, 24, COVERED)] * covered for covered in halves]


def test_a_plain_cover_is_found_without_the_mesh_network(frames_of, filmed, tmp_path):
    frames = frames_of("sentence_1.mpg", 50)
    points = filmed(frames).landmarks[..., :2].numpy()
    np.save(tmp_path / "points.npy", points)
    below_nose = round(points[20, 33, 1])
    for frame in frames[20:]:
        frame[below_nose:] = 150
    motion = filmed(frames, landmarks=tmp_path / "points.npy")
    assert motion.cover.isnan().all() and unseen(motion) == [[], [(20, 49, COVERED)]]


def test_a_stall_is_frozen_but_doubled_frames_and_a_short_pause_are_not(frames_of, filmed):
    frames = frames_of("sentence_3.mpg")
    assert unseen(filmed(frames[:25] + [frames[24]] * 20 + frames[45:]))[0] == [
        (pytest.approx(25, abs=1), 44, "no picture")
    ]
    assert unseen(filmed(frame for frame in frames[:30] for _ in range(2))) == [[], []]
    assert unseen(filmed(frames[:25] + [frames[24]] * 15)) == [[], []]


def test_noise_is_listed_where_it_is_far_worse_than_in_the_rest(frames_of, filmed):
    frames, rng = frames_of("sentence_4.mpg"), np.random.default_rng(0)
    noisy = [(0.25 * frame + rng.normal(0, 6, (288, 360, 1))).clip(0, 255).astype(np.uint8) for frame in frames[45:]]
    assert unseen(filmed(frames[:45] + noisy))[0] == [(pytest.approx(45, abs=3), 74, DARK)]


def test_the_crop_follows_shake(recorded):
    shaken, clean = (recorded(f"awkward/pictures/{name}").thumbnail.float() for name in ("shaken", "clean"))
    assert (shaken - clean).abs().mean((1, 2)).max() < 8


def test_people_are_numbered_across_cuts(data, filmed):
    def shot(name, seed):
        portrait = cv2.imread(str(data / f"portraits/{name}.jpg"), cv2.IMREAD_COLOR_RGB)
        return Renderer(portrait, size=(240, 240), pupil_distance_px=60).frames(Script(1, seed=seed), 25)

    motion = filmed(chain(*map(shot, ("021_neutral", "037_neutral", "021_smiling", "061_neutral"), range(4))))
    assert people(motion) == people(as_format_1(motion)) == [(0, 1), (25, 2), (50, 1), (75, 3)]
    assert unseen(motion) == [[(25, 25, CUT), (50, 50, CUT), (75, 75, CUT)]] * 2


def test_a_lost_face_keeps_its_number_and_a_newcomer_does_not(frames_of, filmed):
    first, second = frames_of("sentence_1.mpg"), frames_of("sentence_3.mpg", 25)
    nobody = [np.full_like(first[0], 90)] * 10
    motion = filmed(first[:25] + nobody + first[50:] + nobody + second)
    assert people(motion) == [(0, 1), (70, 2)]
    assert unseen(motion)[0] == [(25, 34, "no face"), (60, 69, "no face")]


def test_other_videos_and_formats_in_a_batch_change_nothing(recorded, device):
    frozen, covered, dark = (recorded(f"awkward/pictures/{name}") for name in ("frozen", "covered_from_120", "dark"))
    spliced = replace(
        covered, **{name: torch.cat((values, getattr(frozen, name))) for name, values in covered.tensors().items()}
    )
    motions = [covered, as_format_1(covered), frozen, dark, spliced, as_format_1(frozen), spliced]
    together, alone = visibility(Batch(motions, device)), [visibility(Batch([motion])) for motion in motions]
    assert torch.equal(together.halves.cpu(), torch.cat([one.halves for one in alone]))
    assert torch.equal(together.person.cpu(), torch.cat([one.person for one in alone]))
    assert unseen(as_format_1(covered)) == unseen(covered)
