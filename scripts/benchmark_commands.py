"""Time whole commands and their peak memory, on scripted inputs of several kinds and sizes. Run it on a quiet machine.

python scripts/benchmark_commands.py SCRATCH_FOLDER
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import cv2

from torchmes.bench.video import of_fd_frames_per_s
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Script
from torchmes.devices import usable_cores
from torchmes.io.encode import write_video

scratch = Path(sys.argv[1])
VGA, HD = {"size": (640, 480)}, {"size": (1920, 1080), "pupil_distance_px": 200}


def video(name, seconds, look=VGA, fps=30, repeats=1):
    """A rendered video, or that many copies of it end to end."""
    path = scratch / f"{name}.mp4"
    if not path.exists():
        write_video(path, Renderer(**look).frames(Script.random(seconds, seed=2), fps), fps)
    if repeats == 1 or (long := path.with_stem(f"{name}x{repeats}")).exists():
        return path if repeats == 1 else long
    with av.open(long, "w") as target:
        for copy in range(repeats):
            with av.open(path) as source:
                stream = target.streams.video[0] if copy else target.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = round(copy * seconds / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    target.mux(packet)
    return long


def folder(name, source):
    if not (path := scratch / name).exists():
        path.mkdir()
        with av.open(source) as container:
            for index, frame in enumerate(container.decode(video=0)):
                cv2.imwrite(str(path / f"{index}.jpg"), frame.to_ndarray(format="bgr24"))
    return path


def measure(title, *arguments, frames=0, fresh=True):
    if fresh:
        shutil.rmtree(scratch / "out", ignore_errors=True)
    start = time.perf_counter()
    # Through GNU time, as a child of this process would count this one's memory as its own.
    timed = ["/usr/bin/time", "-f", "%U %S %M", sys.executable, "-m", "torchmes", *map(str, arguments)]
    report = subprocess.run(timed, capture_output=True, text=True, check=True).stderr
    wall, (user, system, peak) = time.perf_counter() - start, map(float, report.split()[-3:])
    speed = f"{frames / (user + system):6.0f} frames per CPU-second" if frames else ""
    print(f"{title:<42} {wall:6.1f} s  {user + system:6.1f} CPU s  {peak / 1024:5.0f} MB  {speed}", flush=True)


scratch.mkdir(exist_ok=True, parents=True)
out = ("--out", scratch / "out")
cases = {
    "3 s, 640x480": (video("short", 3), 90, ()),
    "3 s, 1080p": (video("short_hd", 3, HD), 90, ()),
    "30 s, 1080p": (video("short_hd", 3, HD, repeats=10), 900, ()),
    "30 s at 200 frames/s": (video("fast", 3, fps=200, repeats=10), 6000, ()),
    "30 s of JPEG frames, 640x480": (folder("jpeg", video("usual", 30)), 900, ("--fps", 30)),
    "3 s of JPEG frames, 1080p": (folder("jpeg_hd", video("short_hd", 3, HD)), 90, ("--fps", 30)),
    "10 min, 640x480": (video("usual", 30, repeats=20), 18000, ()),
    "1 min, 640x480": (video("usual", 30, repeats=2), 1800, ()),
}
cv2.setNumThreads(1)
print(f"OF-FD's yardstick: {of_fd_frames_per_s(usable_cores()):.0f} frames per CPU-second")
measure("--help", "--help")
for title, (source, frames, options) in cases.items():
    measure(f"spot {title}", "spot", source, *out, *options, frames=frames)
measure("  again", "spot", source, *out, fresh=False)
measure("  extract, from the store", "extract", source, *out, fresh=False)
measure("  score", "score", scratch / "out/events.csv", scratch / "out/events.csv", fresh=False)
measure("  --preset paper", "spot", source, *out, "--preset", "paper", frames=frames)
