"""Writing video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from torchmes.io.files import written_whole


def write_video(path: Path, frames: Iterable[np.ndarray], fps: float, *, crf: int = 20) -> Path:
    """Store `(H, W, 3)` RGB frames of even size as H.264. A lower `crf` keeps more detail."""
    with written_whole(path) as partial, av.open(f"file:{partial}", "w") as container:
        # With more threads, or with its AVX-512 code, x264 gives another file each time.
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1", "x264-params": "cpu-independent=1"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        for index, pixels in enumerate(frames):
            if not index:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")))
        container.mux(stream.encode())
    return path
