"""What all spotters share: stretches that the user excludes, and the numbers of people."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

import torchmes
from torchmes.io.recording import Recording
from torchmes.spotting.paper.settings import PaperRules
from torchmes.spotting.run import spot_motions
from torchmes.spotting.spotter import ByDefaultRules, ByPaperRules

SPOTTERS = ByDefaultRules(), ByPaperRules(PaperRules(steps=(1, 2, 5, 6), peak_deviations=0.5))


@pytest.fixture(scope="module")
def motion(clip, store):
    return torchmes.extract(clip, store=store)


def spot_without(motion, *stretches_s, spotter=SPOTTERS[0]):
    recording = Recording(motion.video, Path(motion.video), excluded_s=stretches_s)
    return spot_motions([motion], spotter, recordings={motion.video: recording})


def stretches(events):
    return events.unusable[["onset", "offset", "reason", "part"]].to_numpy().tolist()


def test_an_excluded_stretch_is_listed_and_has_no_events(motion):
    events = spot_without(motion, (1.6, 3.5))
    assert stretches(events) == [[48, 104, "excluded", "face"]]
    assert [event.kind for event in events] == ["micro"]


def test_a_glimpse_beside_an_excluded_stretch_is_not_said_to_be_excluded(motion):
    assert stretches(spot_without(motion, (0.1, 1))) == [[0, 2, "too brief", "face"], [3, 29, "excluded", "face"]]


@pytest.mark.parametrize("spotter", SPOTTERS)
def test_a_video_may_be_excluded_whole(motion, spotter):
    events = spot_without(motion, (0, 3), (2, 99), spotter=spotter)
    assert len(events) == 0 and stretches(events) == [[0, 119, "excluded", "face"]]


@pytest.mark.parametrize("spotter", SPOTTERS)
def test_what_happens_in_an_excluded_stretch_changes_nothing(motion, spotter):
    wild = {}
    for name in ("local", "lids", "region_mdmo", "block_mdmo", "mismatch", "head_error", "landmarks"):
        wild[name] = getattr(motion, name).clone()
        wild[name][54:] *= 1 + 9 * torch.rand(wild[name][54:].shape, generator=torch.Generator().manual_seed(0))
    calm = spot_without(motion, (1.8, 4), spotter=spotter)
    assert len(calm) and spot_without(replace(motion, **wild), (1.8, 4), spotter=spotter) == calm


def test_excluded_speech_is_not_listed(data, store):
    motion = torchmes.extract(data / "real" / "lively_talk.mp4", store=store)
    whole, rest = spot_without(motion).speech, spot_without(motion, (0, 4)).speech
    assert whole.onset_s.min() < 3 and rest.onset_s.min() >= 4


@pytest.mark.parametrize("spotter", SPOTTERS)
def test_people_of_one_recording_keep_their_numbers(motion, spotter):
    recordings = {motion.video: Recording(motion.video, Path(motion.video), excluded_s=((3.5, 4),))}
    alone = spot_motions([motion], spotter, recordings=recordings)
    both = spot_motions([replace(motion, person=3), replace(motion, person=2)], spotter, recordings=recordings)
    assert sorted(both.unusable.face) == [2, 3] and len(alone)
    for person in (2, 3):
        own = both.table[both.table.face == person]
        assert own.assign(face=1).reset_index(drop=True).equals(alone.table)
