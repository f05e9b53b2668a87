"""Writing video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from torchmes.io.files import written_whole


def write_video(path: Path, frames: Iterable[np.ndarray], fps: float, *, crf: int = 20) -> Path:
    """Store frames as an H.264 video, and return its `path`.

    Args:
        path: The file to write. Its suffix chooses the container.
        frames: uint8 RGB pictures `(H, W, 3)`, of even height and width.
        fps: Frames per second.
        crf: x264's rate factor. A lower one keeps more detail.
    """
    with written_whole(path) as partial, av.open(f"file:{partial}", "w") as container:
        # With more threads, or with its AVX-512 code, x264 gives another file each time.
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1", "x264-params": "cpu-independent=1"}
        rate = Fraction(fps).limit_denominator(1001)  # as in 30000/1001
        stream = container.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        for index, pixels in enumerate(frames):
            if not index:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
