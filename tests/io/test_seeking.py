import pickle
import struct

import numpy as np
import pytest

from torchmes.errors import InputError
from torchmes.io import decoding
from torchmes.io.memory import MemoryFrames
from torchmes.io.sources import open_source

from tests.io.clips import (
    CLOSED_GOP,
    OPEN_GOP,
    check_seeking,
    encode,
    moving_picture,
    plainly_decoded,
    remux,
    shown_index,
)

COUNT = 70
MPEG = {"g": "12", "bf": "2"}
UNEVEN = np.cumsum(np.random.default_rng(1).choice([1, 1, 1, 2, 5], COUNT)).tolist()
KINDS = {
    "closed.mp4": {"options": CLOSED_GOP},
    "open.mp4": {"options": OPEN_GOP},
    "fragments.mp4": {"options": OPEN_GOP, "muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "uneven.mp4": {"options": OPEN_GOP, "stamps": UNEVEN},
    "uneven.mkv": {"options": OPEN_GOP, "stamps": UNEVEN},
    "no_index.mkv": {"options": CLOSED_GOP, "muxing": {"live": "1"}},
    "open.ts": {"options": OPEN_GOP},
    "closed.avi": {"options": CLOSED_GOP},
    "open.avi": {"options": OPEN_GOP},
    "deep.avi": {"options": {"x264-params": "keyint=30:scenecut=0:bframes=16:b-adapt=0:open-gop=1"}},
    "bare.h264": {"options": OPEN_GOP},
    "closed.flv": {"options": CLOSED_GOP},
    "no_keyframes.mp4": {"options": {"x264-params": "keyint=12:intra-refresh=1:bframes=0"}},
    "hevc.mov": {"codec": "libx265", "options": {"x265-params": "keyint=12:open-gop=1", "preset": "ultrafast"}},
    "hevc.ts": {"codec": "libx265", "options": {"x265-params": "keyint=12:open-gop=1", "preset": "ultrafast"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": MPEG},
    "mpeg2.ts": {"codec": "mpeg2video", "options": MPEG},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": MPEG},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj420p"},
    "wmv.wmv": {"codec": "wmv2", "options": {"g": "12"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "8", "deadline": "realtime"}},
}


@pytest.mark.parametrize("name", KINDS)
def test_seeking_gives_what_reading_from_the_start_gives(tmp_path, name):
    path = encode(tmp_path / name, **{"stamps": range(COUNT), **KINDS[name]})
    source = open_source(path)
    assert np.array_equal([frame.picture.rgb() for frame in source.frames()], plainly_decoded(path))
    check_seeking(source, firsts=[*range(20, 38), COUNT - 1, COUNT])


@pytest.mark.parametrize("name", ["open.mp4", "open.avi"])
def test_seeking_on_threads_and_after_pickling(tmp_path, name):
    source = open_source(encode(tmp_path / name, stamps=range(COUNT), options=OPEN_GOP), threads=3)
    check_seeking(pickle.loads(pickle.dumps(source)), firsts=range(22, 30))


def test_an_edit_that_hides_the_first_frames(tmp_path):
    def earlier(packets):
        for packet in packets:
            packet.pts, packet.dts = packet.pts - 5 * 512, packet.dts - 5 * 512
        return packets

    whole = encode(tmp_path / "a.mp4", options=CLOSED_GOP)
    source = open_source(remux(whole, tmp_path / "b.mp4", earlier))
    assert np.array_equal([frame.picture.rgb() for frame in source.frames()], plainly_decoded(whole)[5:])
    check_seeking(source, firsts=range(12))


def test_edits_that_use_a_keyframe_twice(tmp_path):
    """As when a few frames are cut out in QuickTime, which only rewrites the list of edits."""
    whole = encode(tmp_path / "a.mov", stamps=range(COUNT), options=CLOSED_GOP, muxing={"movie_timescale": "30"})
    content = bytearray(whole.read_bytes())
    edits = content.rindex(b"elst")
    (delay,) = struct.unpack_from(">i", content, edits + 16)
    second = struct.pack(">iii", 40, delay + 30 * 512, 1 << 16)  # its length, its start and its speed
    struct.pack_into(">ii", content, edits + 8, 2, 25)
    content[edits + 24 : edits + 24] = second
    for box in (b"moov", b"trak", b"edts", b"elst"):
        place = content.rindex(box) - 4
        struct.pack_into(">i", content, place, struct.unpack_from(">i", content, place)[0] + len(second))
    for header, offset in ((b"mvhd", 20), (b"tkhd", 24)):
        struct.pack_into(">i", content, content.rindex(header) + offset, 65)
    (tmp_path / "b.mov").write_bytes(content)
    source = open_source(tmp_path / "b.mov")
    assert [shown_index(frame) for frame in source.frames()] == [*range(25), *range(30, COUNT)]
    check_seeking(source, firsts=range(20, 40))


def test_packets_that_are_wrongly_marked_as_keyframes(tmp_path):
    def all_marked(packets):
        for packet in packets:
            packet.is_keyframe = True
        return packets

    whole = encode(tmp_path / "a.mp4", codec="mpeg4", options={"g": "12"})
    check_seeking(open_source(remux(whole, tmp_path / "b.mp4", all_marked)), firsts=range(20, 30))


@pytest.mark.parametrize("name", [name for name in KINDS if name != "no_keyframes.mp4"][::2])
def test_a_seek_decodes_little(tmp_path, monkeypatch, name):
    source = open_source(encode(tmp_path / name, **{**KINDS[name], "stamps": range(150)}))
    made, original = [], decoding.Decoded
    monkeypatch.setattr(decoding, "Decoded", lambda *fields: made.append(1) or original(*fields))
    assert [frame.index for frame in source.frames_at([3, 140, 141])] == [3, 140, 141]
    assert len(made) < 60


def test_seeking_in_real_files(data):
    smiles = sorted((data / "video").glob("smile_*.mp4"))
    for path in [*smiles, *sorted((data / "awkward/containers").iterdir())]:
        source = open_source(path)
        check_seeking(source, firsts=[13, source.frame_count // 2 + 1], sets=1)


def test_a_file_that_is_replaced_while_open(tmp_path):
    source = open_source(encode(tmp_path / "a.mp4", options=CLOSED_GOP))
    encode(tmp_path / "a.mp4", stamps=range(20))
    with pytest.raises(InputError, match="changed while it was being read"):
        list(source.frames(30))


def test_frames_in_memory_seek():
    check_seeking(MemoryFrames([moving_picture(index) for index in range(9)], fps=25, name="a"), firsts=[0, 4, 9])
