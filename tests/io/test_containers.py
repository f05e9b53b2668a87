"""Files as cameras, recorders and editors leave them."""

from fractions import Fraction

import av
import numpy as np
import pytest

import torchmes
from torchmes.errors import InputError
from torchmes.io.sources import open_source
from torchmes.io.video import player_offset_s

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

TS_PACKET = 188  # bytes


def read(path):
    """The index that each frame shows, once the source has proved to seek exactly."""
    source = open_source(path)
    check_seeking(source, firsts=range(1, source.frame_count, 5))
    return [shown_index(frame) for frame in source.frames()]


def is_even(path, fps=30):
    source = open_source(path)
    expected_s = np.arange(source.frame_count) / fps
    return source.fps == pytest.approx(fps, rel=0.005) and source.times_s == pytest.approx(expected_s, abs=0.01)


@pytest.mark.parametrize("options", [CLOSED_GOP, OPEN_GOP])
@pytest.mark.parametrize("starts", [(0, 0), (900, 0), (0, 33), (0, 40)])
def test_joined_recordings_follow_each_other(tmp_path, options, starts):
    parts = [
        encode(tmp_path / "a.ts", stamps=range(start + 9, start + 49), options=options).read_bytes() for start in starts
    ]
    (tmp_path / "b.ts").write_bytes(b"".join(parts))
    assert read(tmp_path / "b.ts") == [*range(40)] * 2 and is_even(tmp_path / "b.ts")


@pytest.mark.parametrize("options", [CLOSED_GOP, OPEN_GOP])
@pytest.mark.parametrize(("end", "start"), [(7, 2), (8, 1), (6, 1), (9, 3)])
def test_pieces_cut_from_streams_and_joined(tmp_path, options, end, start):
    whole = encode(tmp_path / "a.ts", stamps=range(90), options=options).read_bytes()
    tenth = len(whole) // TS_PACKET // 10 * TS_PACKET
    (tmp_path / "b.ts").write_bytes(whole[: end * tenth] + whole[start * tenth :])
    read(tmp_path / "b.ts")
    originals = {picture.tobytes() for picture in plainly_decoded(tmp_path / "a.ts")}
    pictures = [frame.picture.rgb().tobytes() for frame in open_source(tmp_path / "b.ts").frames()]
    assert len(pictures) > 110 and originals >= set(pictures)


def test_a_clock_that_is_set_back_loses_no_frames(tmp_path):
    content = bytearray(encode(tmp_path / "a.ts", stamps=range(600, 660), options={"bf": "0"}).read_bytes())
    with av.open(tmp_path / "a.ts") as container:
        later = [packet for packet in container.demux() if packet.size][35:]
    for packet in later:
        header = content.index(b"\0\0\1\xe0", packet.pos)
        content[header + 11] -= 20  # takes 3.6 s from the stamp
    (tmp_path / "b.ts").write_bytes(content)
    assert read(tmp_path / "b.ts") == [*range(60)] and is_even(tmp_path / "b.ts")


@pytest.mark.parametrize("skipped", [3, 12])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.ts", "libx264", OPEN_GOP),
        ("a.mkv", "libx264", OPEN_GOP),
        ("a.mp4", "libx264", OPEN_GOP),
        ("a.ts", "libx265", {"x265-params": "keyint=12:open-gop=1:repeat-headers=1", "preset": "ultrafast"}),
        ("a.ts", "mpeg2video", {"g": "12", "bf": "2", "qmax": "2"}),
        ("a.avi", "mpeg4", {"g": "12", "qmax": "2"}),
    ],
)
def test_a_start_between_keyframes_counts_only_sound_pictures(tmp_path, name, codec, options, skipped):
    def later_part(packets):
        for packet in packets if name.endswith(".avi") else ():  # AVI has no clock but its count of packets
            packet.pts = packet.dts = packet.dts - skipped
        return packets[skipped:]

    whole = encode(tmp_path / name, codec=codec, options=options, stamps=range(60))
    cut = remux(whole, whole.with_stem("cut"), later_part)
    source = open_source(cut)
    check_seeking(source, firsts=range(0, 30, 4))
    assert 35 < source.frame_count <= 60 - skipped and is_even(cut)
    pictures = [frame.picture.rgb() for frame in source.frames()]
    assert np.array_equal(pictures, plainly_decoded(whole)[-source.frame_count :])


@pytest.mark.parametrize(
    ("name", "codec", "note", "after"),
    [
        ("a.mkv", "mpeg4", "000001b6 50cf", range(39)),  # "this picture is not coded"
        ("a.mkv", "libx264", "00000014 060510" + "07" * 16 + "80", range(39)),  # a user's own data
        ("a.mp4", "libx264", "00000014 060510" + "07" * 16 + "80", [17]),
        ("a.mp4", "libx264", "00000001 0b", [39]),  # "the stream ends here"
    ],
    ids=["uncoded", "data", "data once", "end"],
)
def test_packets_that_hold_no_picture_are_not_counted(tmp_path, name, codec, note, after):
    def with_notes(packets):
        for number, packet in enumerate(packets):
            extra = av.Packet(bytes.fromhex(note))
            extra.time_base = packet.time_base
            extra.pts = extra.dts = packet.pts + 16
            yield from (packet, extra) if number in after else (packet,)

    whole = encode(tmp_path / name, codec=codec, options={"g": "12", "bf": "0"})
    padded = remux(whole, whole.with_stem("b"), with_notes)
    assert read(padded) == [*range(40)] and is_even(padded)


@pytest.mark.parametrize("stray_s", [-20, 500])
def test_one_wild_timestamp(tmp_path, stray_s):
    def with_stray(packets):
        for packet in packets:
            packet.dts -= 25 * 90000  # or the writer would refuse a stamp that is early
        packets[30].pts += stray_s * 90000
        return packets

    whole = encode(tmp_path / "a.ts", stamps=range(900, 980), options={"x264-params": "keyint=12:bframes=0"})
    path = remux(whole, tmp_path / "b.ts", with_stray)
    assert read(path) == [*range(80)] and is_even(path)


def test_stamps_of_arrival(tmp_path):
    stamps = [100 * (index // 3) + index % 3 for index in range(60)]
    path = encode(tmp_path / "a.mkv", stamps=stamps, tick=Fraction(1, 1000), options=CLOSED_GOP)
    assert read(path) == [*range(60)] and is_even(path)


def with_another_stream(path, video, add):
    """Copy `video` into a file, behind the stream that `add` makes and gives the packets of."""
    with av.open(video) as old, av.open(path, "w") as new:
        encode_other = add(new)
        stream = new.add_stream_from_template(old.streams.video[0])
        new.mux(encode_other())
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return path


@pytest.mark.parametrize("name", ["b.mp4", "b.mkv"])
@pytest.mark.parametrize("is_marked", [True, False])
def test_a_cover_picture_is_not_the_video(tmp_path, name, is_marked):
    def add_cover(container):
        cover = container.add_stream("mjpeg", 30, width=96, height=64, pix_fmt="yuvj420p")
        if is_marked:
            cover.disposition = av.stream.Disposition.attached_pic
        return lambda: [*cover.encode(av.VideoFrame.from_ndarray(moving_picture(70), "rgb24")), *cover.encode()]

    assert read(with_another_stream(tmp_path / name, encode(tmp_path / "a.mp4"), add_cover)) == [*range(40)]


@pytest.mark.parametrize("name", ["b.mp4", "b.mkv", "b.ts"])
def test_a_picture_that_starts_after_the_sound(tmp_path, name):
    def add_sound(container):
        sound = container.add_stream("aac", 48000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 48000, 0
        return lambda: [*sound.encode(silence), *sound.encode()]

    path = with_another_stream(tmp_path / name, encode(tmp_path / "a.mp4", stamps=range(30, 70)), add_sound)
    assert player_offset_s(path) == pytest.approx(1, abs=0.03) and is_even(path)
    assert player_offset_s(encode(tmp_path / name)) == 0


@pytest.mark.parametrize("lost", [1, 5])
def test_bytes_lost_within_a_stream_are_damage(tmp_path, lost):
    whole = encode(tmp_path / "a.ts", stamps=range(90), size=(384, 256), options={"qp": "5"}).read_bytes()
    middle = len(whole) // TS_PACKET // 2 * TS_PACKET
    (tmp_path / "b.ts").write_bytes(whole[:middle] + whole[middle + lost * TS_PACKET :])
    with pytest.raises(InputError, match="is damaged"):
        list(open_source(tmp_path / "b.ts").frames())


def test_frames_lost_just_before_a_keyframe_are_damage(tmp_path):
    whole = encode(tmp_path / "a.ts", options={"x264-params": "keyint=12:scenecut=0:bframes=0"})
    with av.open(whole) as container:
        places = [packet.pos for packet in container.demux()]
    (tmp_path / "b.ts").write_bytes(whole.read_bytes()[: places[22]] + whole.read_bytes()[places[23] :])
    with pytest.raises(InputError, match="is damaged"):
        open_source(tmp_path / "b.ts")


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("a.mp4", "libx264"), ("a.avi", "mpeg4")])
def test_a_wiped_first_keyframe_is_damage_and_no_late_start(tmp_path, name, codec):
    path = encode(tmp_path / name, codec=codec, options={"g": "12"})
    with av.open(path) as container:
        first = bytes(next(container.demux()))
    path.write_bytes(path.read_bytes().replace(first, bytes(len(first))))
    with pytest.raises(InputError, match="is damaged"):
        list(open_source(path).frames())


@pytest.mark.parametrize(
    ("name", "frame_count", "offset_s", "expected"),
    [
        ("selfie_mirrored.mp4", 72, 0, [("macro", 0.5, 2.37)]),
        ("thumbnail_first.mp4", 72, 0, [("macro", 0.5, 2.37)]),
        ("empty_packets.ogv", 71, 0, [("macro", 0.5, 2.37)]),
        ("bt2020c.mp4", 72, 0, [("macro", 0.5, 2.37)]),
        ("clock_restarts.ts", 144, 0, [("macro", 0.5, 2.37), ("macro", 2.9, 4.77)]),
        ("video_starts_late.mp4", 72, 1, [("macro", 0.5, 2.37)]),
        ("turns_portrait.mkv", 150, 0, [("micro", 3.87, 4.33)]),
        ("arrival_bursts.mkv", 150, 0, [("micro", 3.87, 4.33)]),
        ("joined_mid_gop.ts", 135, 0.267, None),
    ],
)
def test_real_faces_in_awkward_containers(data, name, frame_count, offset_s, expected):
    path = data / "awkward/containers" / name
    source = open_source(path)
    assert (source.fps, source.frame_count) == (pytest.approx(30, abs=0.01), frame_count)
    assert player_offset_s(path) == pytest.approx(offset_s, abs=0.001)
    if expected:
        found = torchmes.spot(path).table[["kind", "onset_s", "offset_s"]]
        assert found.to_numpy().tolist() == [pytest.approx(list(event), abs=0.15) for event in expected]
