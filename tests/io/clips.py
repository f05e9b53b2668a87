"""Small videos that the tests of reading make."""

from contextlib import closing
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np

SIZE = (96, 64)
CLOSED_GOP = {"x264-params": "keyint=12:scenecut=0:bframes=3:b-adapt=0"}
OPEN_GOP = {"x264-params": "keyint=12:scenecut=0:bframes=4:b-adapt=0:open-gop=1"}
_TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (64, 512, 3), np.uint8), (0, 0), 1.5)


def moving_picture(index):
    """A sliding texture, which makes encoders use B-frames, under a bar that spells the index in binary."""
    picture = np.roll(_TEXTURE, -index, axis=1)[:, : SIZE[0]].copy()
    bits = (index >> np.arange(8)) & 1
    picture[:16] = np.repeat(100 + 50 * bits, 12)[:, None]
    return picture


def shown_index(frame):
    """The index that a frame of `moving_picture`s shows."""
    bits = frame.picture.rgb()[4:12].reshape(8, 8, 12, 3).mean((0, 2, 3)) > 125
    return int(bits @ 2 ** np.arange(8))


def encode(
    path,
    *,
    codec="libx264",
    layout="yuv420p",
    fps=30,
    stamps=range(40),
    tick=None,
    size=SIZE,
    options=None,
    muxing=None,
    picture=moving_picture,
    prepare=lambda stream: None,
):
    """Write a frame for each of the `stamps`, which count `tick`s, or else frames."""
    options = dict(options or {})
    if codec == "libx265":
        options["x265-params"] = "log-level=none:pools=none:" + options.get("x265-params", "")
    with av.open(path, "w", options=muxing) as container:
        stream = container.add_stream(codec, fps, options)
        context = stream.codec_context
        (context.width, context.height), context.pix_fmt = size, layout
        context.time_base = tick or Fraction(1, fps)
        context.thread_count = 1
        prepare(stream)
        for index, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(picture(index), "rgb24").reformat(*size, layout, threads=1)
            frame.pts, frame.time_base = stamp, tick or Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(source, path, change, *, muxing=None):
    """Copy a video's packets, as `change` gives them back from their list."""
    with av.open(source) as old, av.open(path, "w", options=muxing) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in change([packet for packet in old.demux(video=0) if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return path


def plainly_decoded(path):
    """Each picture's RGB pixels, from PyAV alone."""
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        return [frame.to_ndarray(format="rgb24", threads=1) for frame in container.decode(video=0)]


def content(frames):
    return [(frame.index, frame.time_s, frame.picture.grey().tobytes()) for frame in frames]


def check_seeking(source, *, firsts, sets=3):
    """Seeking to each of `firsts`, and to random sets of frames, gives what reading from the start gives."""
    whole = content(source.frames())
    assert [index for index, _, _ in whole] == list(range(source.frame_count))
    assert [time_s for _, time_s, _ in whole] == source.times_s.tolist()
    for first in firsts:
        with closing(source.frames(first)) as frames:
            assert content(islice(frames, 6)) == whole[first : first + 6], first
    random = np.random.default_rng(0)
    for _ in range(sets):
        indices = random.integers(-2, source.frame_count + 2, random.integers(1, 8))
        assert content(source.frames_at(indices)) == [frame for frame in whole if frame[0] in indices], indices
