"""Measure the figures of docs/performance.md, each beside its peer in the same run. Run it on a quiet machine.

    python scripts/benchmark_commands.py SCRATCH                   # every row
    python scripts/benchmark_commands.py SCRATCH corpus score      # some of them
    python scripts/benchmark_commands.py SCRATCH large report --large talk.mp4

Inputs are rendered into SCRATCH once, and kept. CPU seconds include those of worker processes.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import pandas as pd
import torch

import torchmes
from torchmes.bench import kernels, reruns
from torchmes.bench.timing import cpu_seconds, seconds
from torchmes.bench.video import of_fd_frames_per_s
from torchmes.blendshapes import CHANNELS, read_log
from torchmes.blendshapes.planted import resting_log
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Script
from torchmes.devices import usable_cores
from torchmes.io.encode import write_video
from torchmes.threads import torch_threads

CPU = torch.device("cpu")
USUAL_S, FPS = 20, 30
VGA, HD = {"size": (640, 480)}, {"size": (1920, 1080), "pupil_distance_px": 200}
LOW_BITRATE_CRF = 30  # under 1 Mbit/s at 1080p, where decoding is cheapest and so hardest to keep up with


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.wall_s:.2f} s, {self.cpu_s:.2f} CPU s, {self.peak_mb:.0f} MB"


def show(what, ours, peer=""):
    print(f"{what:<48}  {ours!s:<36}  {peer}".rstrip(), flush=True)


def script(duration_s):
    return Script.random(duration_s, seed=2)


def video(name, duration_s, *, look=VGA, fps=FPS, crf=20, loops=1):
    """A rendered video, or so many `loops` of it end to end."""
    path = options.scratch / f"{name}.mp4"
    if not path.exists():
        write_video(path, Renderer(**look).frames(script(duration_s), fps), fps, crf=crf)
    looped = path if loops == 1 else path.with_stem(f"{name}x{loops}")
    if looped.exists():
        return looped
    with av.open(path) as first, av.open(looped, "w") as target:
        stream = target.add_stream_from_template(first.streams.video[0])
        for loop in range(loops):
            with av.open(path) as source:
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = round(loop * duration_s / packet.time_base)
                    packet.pts += shift
                    packet.dts += shift
                    packet.stream = stream
                    target.mux(packet)
    return looped


def jpeg_folder(source):
    path = source.with_name(f"{source.stem}_jpeg")
    if not path.exists():
        path.mkdir()
        with av.open(source) as container:
            for index, frame in enumerate(container.decode(video=0)):
                cv2.imwrite(str(path / f"{index}.jpg"), frame.to_ndarray(format="bgr24"))
    return path


def large_video():
    return options.large or video("low_hd", 5, look=HD, crf=LOW_BITRATE_CRF, loops=4)


def frame_count(path):
    with av.open(path) as container:
        return sum(packet.size > 0 for packet in container.demux(video=0))


def emptied(name):
    shutil.rmtree(options.scratch / name, ignore_errors=True)
    return options.scratch / name


def command(*arguments):
    """Run `torchmes` through GNU time, as a child of this process would count this one's memory as its own."""
    timed = ["/usr/bin/time", "-f", "%U %S %M", sys.executable, "-m", "torchmes", *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(timed, capture_output=True, text=True)
    wall_s = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    user_s, system_s, peak_kb = map(float, done.stderr.split()[-3:])
    return Cost(wall_s, user_s + system_s, peak_kb / 1024)


def spot(source, *more):
    return command("spot", source, "--device", "cpu", "--out", emptied("out"), *more)


def warm_up():
    """Compile the kernels, which only an install's first run pays for."""
    torchmes.spot(video("short", 3), device="cpu")


def corpus():
    """Five one-minute 640x480 videos: the whole command with its report, against OF-FD's yardstick."""
    folder = emptied("corpus")
    folder.mkdir()
    for number, source in enumerate(options.videos or [video("usual", USUAL_S, loops=3)] * 5):
        shutil.copy(source, folder / f"{number}{source.suffix}")  # each copy has its own time, so none is in the store
    frames = sum(map(frame_count, folder.iterdir()))
    warm_up()
    before = of_fd_frames_per_s(usable_cores())
    cost = spot(folder)
    after = of_fd_frames_per_s(usable_cores())
    ours = frames / cost.cpu_s
    show(f"spot {frames:,} frames, with the report", cost)
    peer = f"OF-FD's yardstick {before:.1f} before, {after:.1f} after: {ours / ((before + after) / 2):.2f} times"
    show("  frames per CPU-second", f"{ours:.0f}", peer)


def large():
    """A 1080p video through a warm `torchmes.spot`, against PyAV decoding it on one thread with no conversion."""
    path = large_video()

    def decode():
        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            deque(container.decode(video=0), maxlen=0)

    warm_up()
    turns = [(cpu_seconds(decode), cpu_seconds(lambda: torchmes.spot(path, device="cpu"))) for _ in range(2)]
    bare_s, our_s = map(min, zip(*turns, strict=True))
    show(f"warm spot, {path.name}", f"{our_s:.2f} CPU s", f"bare decoding {bare_s:.2f}: {our_s / bare_s:.2f} times")


def flow():
    """TV-L1 per pair, against OpenCV's DualTVL1 and DIS."""
    with torch_threads(1):
        for row in kernels.flow_rows(CPU):
            show(*row)


def rerun():
    """Spotting and scoring stored motion the size of CAS(ME)2."""
    motion = torchmes.extract(video("usual", USUAL_S), device="cpu", store=options.scratch / "motion")
    for row in reruns.rows(motion, script(USUAL_S).labels("", FPS), CPU):
        show(*row)


def report():
    """The report's share of a command at 1080p, from whole runs with and without it."""
    path = large_video()
    warm_up()
    turns = [(spot(path).cpu_s, spot(path, "--no-report").cpu_s) for _ in range(2)]
    with_s, without_s = map(min, zip(*turns, strict=True))
    share = f"without it {without_s:.2f}: the report is {1 - without_s / with_s:.1%}"
    show(f"spot {path.name}, with the report", f"{with_s:.2f} CPU s", share)


def score():
    """`torchmes score`, against `--help`, which is the cost of starting at all."""
    labels = options.scratch / "labels.csv"
    script(600).labels("a", FPS).to_csv(labels, index=False)
    scoring = min(command("score", labels, labels) for _ in range(3))
    show("score", scoring, f"--help {min(command('--help') for _ in range(3))}")


def blendshapes():
    """Loading an hour of 70 blendshapes at 72 Hz, against pandas reading the same file."""
    path = options.scratch / "hour.csv"
    if not path.exists():
        log = resting_log(3600)
        table = pd.DataFrame(log.values.numpy().round(4), columns=CHANNELS)
        table.assign(time_s=log.time_s).to_csv(path, index=False)
    our_s = seconds(lambda: read_log(path), repeats=2, warm=False)
    their_s = seconds(lambda: pd.read_csv(path), repeats=2, warm=False)
    show("load an hour of blendshapes", f"{our_s:.2f} s", f"pandas.read_csv {their_s:.2f} s")


def sizes():
    """`spot` on inputs of several kinds and lengths. Its memory should not grow with the length."""
    warm_up()
    cases = {
        "3 s at 640x480": (video("short", 3),),
        "3 s at 1080p": (video("short_hd", 3, look=HD),),
        "30 s at 200 frames/s": (video("fast", 3, fps=200, loops=10),),
        "20 s of JPEG frames, 640x480": (jpeg_folder(video("usual", USUAL_S)), "--fps", FPS),
        "1 min at 640x480": (video("usual", USUAL_S, loops=3),),
        "1 min, --preset paper": (video("usual", USUAL_S, loops=3), "--preset", "paper"),
        "10 min at 640x480": (video("usual", USUAL_S, loops=30),),
    }
    for title, arguments in cases.items():
        show(f"spot {title}", spot(*arguments))


ROWS = {row.__name__: row for row in (corpus, large, flow, rerun, report, score, blendshapes, sizes)}

if __name__ == "__main__":
    listed = "\n".join(f"  {name:<12} {row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"rows:\n{listed}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scratch", type=Path)
    parser.add_argument("rows", nargs="*", help="all, if none is named")
    parser.add_argument("--videos", type=Path, nargs="+", help="your own videos for `corpus`")
    parser.add_argument("--large", type=Path, help="your own 1080p video for `large` and `report`")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row {unknown[0]}; choose from {', '.join(ROWS)}")
    options.scratch.mkdir(exist_ok=True, parents=True)
    cv2.setNumThreads(1)
    for name in options.rows or ROWS:
        ROWS[name]()
