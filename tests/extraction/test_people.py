"""Following all faces."""

import json

import pytest
import torch

from torchmes.config import changed
from torchmes.corpus.inputs import find_corpus
from torchmes.errors import NoFaceError, SettingsError
from torchmes.extraction.runner import Resources, extract_all
from torchmes.io.encode import write_video
from torchmes.io.video import VideoFile
from torchmes.motion.record import Seen
from torchmes.motion.settings import Extraction
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import Results

from tests.extraction.scenes import SEAT_PX, seated

FPS = 15
ALL = Extraction(face="all")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Four seats: one who comes late, one who leaves for a while, one who stays, and a glimpse."""

    def picture(time_s):
        return seated(time_s, time_s >= 7, 0.9 * (not 2 <= time_s < 8), 1, 3.1 <= time_s < 3.7)

    path = tmp_path_factory.mktemp("people") / "group.mp4"
    return find_corpus([write_video(path, (picture(frame / FPS) for frame in range(10 * FPS)), FPS)])


def test_each_person_gets_a_motion_from_one_decoding_and_it_is_stored(corpus, tmp_path, monkeypatch):
    readings, frames = [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda *arguments: readings.append(1) or frames(*arguments))
    resources, results = Resources([torch.device("cpu")], store=tmp_path), Results()
    people = extract_noted(corpus, ALL, resources, results)
    assert len(readings) == 1
    assert [(one.video, one.person, one.first_sight().x // SEAT_PX) for one in people] == [
        ("group", 1, 1),
        ("group", 2, 2),
        ("group", 3, 0),
    ]
    assert people[0].track.tolist() == [0] * 30 + [-1] * 90 + [1] * 30
    assert people[1].track.tolist() == [0] * 150
    assert people[2].seen.tolist() == [Seen.NO_FACE] * 105 + [Seen.FACE] * 45
    for one in people:
        lag = one.lags[1]
        assert torch.equal(one.paired[lag:, 1], (one.track[lag:] >= 0) & (one.track[lag:] == one.track[:-lag]))
    assert results.inputs["group"]["motions"] == {one.person: one.file for one in people}
    assert results.inputs["group"]["span_s"] == pytest.approx([0, 10])
    assert "group shows 3 people: face 1 at x=2" in json.dumps(list(results.log.notes))

    assert [one.file for one in extract_all(corpus.recordings, ALL, resources)] == [one.file for one in people]
    assert len(readings) == 1
    people[2].file.unlink()
    again = list(extract_all(corpus.recordings, ALL, Resources(resources.devices, workers=1, store=tmp_path)))
    torch.testing.assert_close(again[2].tensors(), people[2].tensors(), equal_nan=True)

    (alone,) = extract_all(corpus.recordings, Extraction(face=2), resources)
    torch.testing.assert_close(people[1].local, alone.local, atol=2e-3, rtol=0)


def test_one_who_changes_seats_keeps_their_number(tmp_path):
    frames = (seated(frame / FPS, frame >= 25, frame < 20) for frame in range(45))
    recordings = find_corpus([write_video(tmp_path / "moves.mp4", frames, FPS)]).recordings
    (person,) = extract_all(recordings, ALL, Resources([torch.device("cpu")]))
    assert person.track.tolist() == [0] * 20 + [-1] * 5 + [1] * 20


def test_a_glimpse_alone_is_no_face(tmp_path):
    video = write_video(tmp_path / "glimpse.mp4", (seated(frame / FPS, 10 <= frame < 15) for frame in range(45)), FPS)
    (failure,) = extract_all(find_corpus([video]).recordings, ALL, Resources([torch.device("cpu")]))
    assert isinstance(failure.error, NoFaceError)


@pytest.mark.parametrize("face", [0, -1, "both", 1.5, True])
def test_face_is_a_number_or_all(face):
    with pytest.raises(SettingsError, match="expected a number from 1, or all"):
        changed(Extraction(), {"face": face})
    assert changed(Extraction(), {"face": "2"}).face == 2
