"""ELAN documents, as ELAN opens them and as they come back."""

import pandas as pd
import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st

import torchmes
from torchmes.errors import InputError
from torchmes.events import Events
from torchmes.io.exports import write_elan

from tests.support import made_up_events

SPAN = ["video", "kind", "onset", "offset"]


def test_the_video_is_linked_as_elan_looks_for_it(tmp_path):
    media = tmp_path / "my study/Zoë #1 100%.mp4"
    media.parent.mkdir()
    media.touch()
    path = tmp_path / "out/staging/elan/a.eaf"
    write_elan(path, made_up_events(), frame_s=1 / 30, media=media, folder=tmp_path / "out/elan", player_offset_s=1)
    document = pympi.Eaf(str(path))
    (link,) = document.get_linked_files()
    assert link["MEDIA_URL"] == f"file://{media}" and link["RELATIVE_MEDIA_URL"] == "../../my study/Zoë #1 100%.mp4"
    assert document.get_annotation_data_for_tier("speech")[0][:2] == (2500, 4033)


@given(
    fps=st.sampled_from([12, 23.976, 30, 200, 240]),
    offset_s=st.floats(0, 3),
    shift=st.integers(0, 500_000),
    slowing=st.sampled_from([0, 2]),
)
def test_a_document_reads_back_as_its_events(tmp_path_factory, fps, offset_s, shift, slowing):
    table = made_up_events("s1/Zoë").table.assign(subject="007")
    for name in ("onset", "apex", "offset"):
        late = (table[name] - 60).clip(lower=0)  # from there on, a variable rate's frames are further apart
        table[name] += shift
        table[f"{name}_s"] = ((table[name] + slowing * late) / fps).round(4)
    path = tmp_path_factory.getbasetemp() / "back.eaf"
    write_elan(path, Events(table), frame_s=1 / fps, player_offset_s=offset_s)
    back = torchmes.read_labels(path)
    columns = [*SPAN, "subject", "action_units", "face"]
    assert sorted(back.table[columns].to_numpy().tolist()) == sorted(table[columns].to_numpy().tolist())
    assert torchmes.score(Events(table), back)["all"]["f1"] == 1


def test_edits_come_back(tmp_path):
    path = tmp_path / "elan/a.eaf"
    write_elan(path, made_up_events(), frame_s=1 / 30, player_offset_s=1)
    write_elan(tmp_path / "elan/b.eaf", Events(), frame_s=1 / 25, video="s2/b")
    document = pympi.Eaf(str(path))
    document.remove_all_annotations_from_tier("micro")
    document.add_annotation("micro", 1667, 2100, "moved")
    document.to_file(str(path))
    document = pympi.Eaf(str(tmp_path / "elan/b.eaf"))
    document.add_annotation("macro", 4000, 6000, "added")
    document.to_file(str(tmp_path / "elan/b.eaf"))

    table = torchmes.read_labels(tmp_path / "elan").table
    assert table[[*SPAN, "action_units"]].to_numpy().tolist()[0] == ["clip", "micro", 20, 32, "AU5"]
    assert len(table) == 5 and table[SPAN].to_numpy().tolist()[-1] == ["s2/b", "macro", 100, 149]
    (tmp_path / "elan/a.edited-1.eaf").write_bytes(path.read_bytes())
    with pytest.raises(InputError, match="both label video 'clip'"):
        torchmes.read_labels(tmp_path / "elan")


def test_a_document_made_in_elan_is_read_in_seconds(tmp_path):
    document = pympi.Eaf()
    document.to_file(str(tmp_path / "a.eaf"))
    with pytest.raises(InputError, match=r"a.eaf: has no tier named micro or macro"):
        torchmes.read_labels(tmp_path / "a.eaf")
    document.add_tier("Macro-expressions")
    document.add_annotation("Macro-expressions", 1800, 3200)
    document.add_linked_file("file:///videos/clip.mp4", mimetype="video/mp4")
    document.to_file(str(tmp_path / "a.eaf"))
    labels = torchmes.read_labels(tmp_path / "a.eaf")
    assert labels.table[["video", "onset_s", "offset_s"]].to_numpy().tolist() == [["clip", 1.8, 3.2]]
    assert torchmes.score(made_up_events(), labels)["macro"]["tp"] == 1
    with pytest.raises(InputError, match="is in seconds, but events has only frames"):
        torchmes.score(pd.DataFrame([("clip", "macro", 1, 9)], columns=SPAN), labels)
    (tmp_path / "a.eaf").write_text("<ANNOTATION_DOCUMENT>")
    with pytest.raises(InputError, match=r"a.eaf: is damaged"):
        torchmes.read_labels(tmp_path / "a.eaf")
