"""Score the default spotter on videos that nothing was tuned on: other scripts, sizes, rates and noise.

python scripts/confirm_accuracy.py SCRATCH_FOLDER [PORTRAIT...]
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import pandas as pd

import torchmes
from torchmes.corpus.renderer import Renderer, default_portrait
from torchmes.corpus.script import Script
from torchmes.io.encode import write_video

folder = Path(sys.argv[1])
portraits = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in sys.argv[2:]] or [default_portrait()[:, ::-1].copy()]
# Frame rate, pupil distance in pixels, noise, sway and H.264's crf.
SETTINGS = ((30, 100, 2, 1, 20), (25, 70, 3, 1.5, 18), (50, 85, 1.5, 0.7, 22), (24, 120, 2.5, 1.2, 21))
labels = []
for number, (fps, size, noise, sway, crf) in enumerate(SETTINGS):
    script = replace(Script.random(60, seed=200 + number), noise=noise, sway=sway)
    renderer = Renderer(portraits[number % len(portraits)], size=(416, 416), pupil_distance_px=size)
    if not (path := folder / f"v{number}.mp4").exists():
        write_video(path, renderer.frames(script, fps), fps, crf=crf)
    labels.append(script.labels(path.stem, fps))
events = torchmes.spot(folder, store=folder / "motion")
print(pd.DataFrame(torchmes.score(events.table, pd.concat(labels))).T.round(3))
