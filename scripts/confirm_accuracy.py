"""Score the default spotter on videos that nothing was tuned on: other scripts, sizes, rates and noise.

It renders two corpora. The plain one has one expression at a time on a quiet face, and is scored by F1. The lifelike
one has long and overlapping expressions, speech, head turns and hands, and is scored as the real test clips are.
Videos that are already in the scratch folder are used again, so give other portraits another folder.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

import torchmes
from torchmes.corpus.lifelike import lifelike_script
from torchmes.corpus.renderer import Renderer, default_portrait
from torchmes.corpus.script import Script
from torchmes.evaluation.stretches import stretch_figures
from torchmes.io.encode import write_video


class Camera(NamedTuple):
    """How one video is taken. `noise` and `sway` are those of `Script`, and `crf` is H.264's."""

    fps: int
    pupil_distance_px: int
    noise: float
    sway: float
    crf: int


CAMERAS = (
    Camera(30, 100, 2, 1, 20),
    Camera(25, 70, 3, 1.5, 18),
    Camera(50, 85, 1.5, 0.7, 22),
    Camera(24, 120, 2.5, 1.2, 21),
)
PLAIN_S, PLAIN_SIDE_PX = 60, 416
LIFELIKE_S = 120  # long enough for each kind of scene
LIFELIKE_SIDE_PD = 4.2  # leaves room for a head that turns and leans in
FIRST_SEED = 200  # far from the small seeds that are used for tuning


def render(path: Path, script: Script, portrait: np.ndarray, camera: Camera, side_px: int) -> Path:
    """Write a square video of `script` to `path`, unless it is there already."""
    if not path.exists():
        renderer = Renderer(portrait, size=(side_px, side_px), pupil_distance_px=camera.pupil_distance_px)
        frames = renderer.frames(replace(script, noise=camera.noise, sway=camera.sway), camera.fps)
        write_video(path, frames, camera.fps, crf=camera.crf)
    return path


def plain_scores(folder: Path, portraits: Sequence[np.ndarray], first_seed: int) -> pd.DataFrame:
    """Precision, recall and F1 on one plain video for each camera."""
    paths, labels = [], []
    for number, camera in enumerate(CAMERAS):
        script = Script.random(PLAIN_S, seed=first_seed + number)
        portrait = portraits[number % len(portraits)]
        paths.append(render(folder / f"plain_{script.seed}.mp4", script, portrait, camera, PLAIN_SIDE_PX))
        labels.append(script.labels(paths[-1].stem, camera.fps))
    events = torchmes.spot(paths, store=folder / "motion")
    return pd.DataFrame(torchmes.score(events.table, pd.concat(labels))).T


def lifelike_figures(folder: Path, portraits: Sequence[np.ndarray], first_seed: int) -> pd.Series:
    """The figures of `stretch_figures` on one lifelike video for each camera. The last video has no speech."""
    paths, stretches, fps = [], [], {}
    for number, camera in enumerate(CAMERAS):
        script = lifelike_script(LIFELIKE_S, seed=first_seed + number, silent=camera is CAMERAS[-1])
        portrait = portraits[-1 - number % len(portraits)]  # from the end, for those that the plain corpus leaves out
        side_px = 2 * round(LIFELIKE_SIDE_PD * camera.pupil_distance_px / 2)  # H.264 needs an even size
        video = f"lifelike_{script.seed}"
        paths.append(render(folder / f"{video}.mp4", script, portrait, camera, side_px))
        stretches.append(script.stretches(video, camera.fps))
        fps[video] = camera.fps
    truth = pd.concat(stretches)
    truth.to_csv(folder / f"stretches_{first_seed}.csv", index=False)

    events = torchmes.spot(paths, store=folder / "motion")
    frame_counts = {video: LIFELIKE_S * rate for video, rate in fps.items()}
    figures = stretch_figures(events.table, events.unusable, events.speech, truth, fps=fps, frame_counts=frame_counts)
    return pd.Series(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a scratch folder for the videos and their motion")
    parser.add_argument("portraits", type=Path, nargs="*", help="frontal, neutral faces with closed lips")
    parser.add_argument("--seed", type=int, default=0, help="another number gives other scripts")
    parser.add_argument("--only", choices=("plain", "lifelike"), help="score only this corpus")
    options = parser.parse_args()

    portraits = []
    for path in options.portraits:
        if (portrait := cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)) is None:
            parser.error(f"{path} is not a picture")
        portraits.append(portrait)
    portraits = portraits or [default_portrait()[:, ::-1].copy()]
    first_seed = FIRST_SEED + options.seed * len(CAMERAS)
    options.folder.mkdir(parents=True, exist_ok=True)

    if options.only != "lifelike":
        print(plain_scores(options.folder, portraits, first_seed).round(3), end="\n\n")
    if options.only != "plain":
        print(lifelike_figures(options.folder, portraits, first_seed).round(3).to_string())


if __name__ == "__main__":
    main()
