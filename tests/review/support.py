"""What the review's tests share."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import torch

import torchmes
from torchmes.blendshapes import CHANNELS
from torchmes.blendshapes.planted import plant, resting_log
from torchmes.io.encode import write_video
from torchmes.review.server import create_app
from torchmes.review.session import Session

from tests.support import ROOT, run

NAME = "=<img src=x>"
ANSWER = {"id": "one", "kind": "micro", "onset": 5, "apex": 7, "offset": 9, "verdict": "accepted"}
_SIDE_PX, _GREY_PER_DIGIT = 64, 30


def write_log(path, seconds=10, family="LipCornerPuller", lost=slice(0)):
    """A log with micro-expressions at 0.3, 4.3 and 8.3 s. The face is not tracked in the rows `lost`."""
    log = plant(resting_log(seconds, rate_hz=30), np.array([0.3, 4.3, 8.3]), families=(family,))[0]
    values = log.values.numpy().round(3)
    values[lost] = np.nan
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame(values, columns=CHANNELS).assign(t=log.time_s).to_csv(path)
    return path


def spot(out, *given):
    assert run("blendshapes", "spot", *given, "--no-report", "--out", out).status == 0
    return out


def client(out, **options):
    return create_app(Session(out, **options), "/").test_client()


def items(page, place=0):
    return page.get(f"/{place}/items").json["items"]


def give(page, item, place=0, **changes):
    """Answer as the page does."""
    return page.put(f"/{place}/answers", json=item | {"verdict": "accepted", "seen": item} | changes)


def labels(out, coder="", name="labels.csv"):
    return pd.read_csv(out / "review" / coder / name, keep_default_na=False, dtype={"intensity": str})


def press(page, *keys):
    """One key after another, each once the page has settled. Without any, it only waits for that."""
    for key in keys or [None]:
        if key:
            page.keyboard.press(key)
        page.wait_for_function("() => document.body.ariaBusy === 'false'", polling=10)


def cursor(page):
    return int(page.inner_text("#cursor").split()[2].rstrip(","))


def numbered_run(out, fps, frames, spans, faces=1):
    """A run on a video in which each face is its frame's number, plus 1000 for each face before it.

    The number's four octal digits are the greys of the face's quarters. `spans` are `(onset, apex, offset, face)`.
    """

    def face_of(number):
        digits = np.array([int(digit) for digit in f"{number:04o}"], np.uint8).reshape(2, 2, 1)
        greys = (digits * _GREY_PER_DIGIT).repeat(3, axis=2)
        return cv2.resize(greys, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_NEAREST)

    out.mkdir()
    pictures = (np.hstack([face_of(frame + 1000 * face) for face in range(faces)]) for frame in range(frames))
    video = write_video(out / "numbers.mp4", pictures, fps)
    stride = round(fps / 30)
    analysed = torch.arange(0, frames, stride)
    short = torchmes.load_motion(ROOT / "tests/format_1/motion.safetensors")
    tiled = {name: rows[torch.arange(len(analysed)) % len(short)] for name, rows in short.tensors().items()}
    motions = {face: str(out / f"{face}.safetensors") for face in range(1, faces + 1)}
    for face, path in motions.items():
        box = torch.tensor([_SIDE_PX * (face - 0.5), _SIDE_PX / 2, _SIDE_PX, 0]).repeat(len(analysed), 1)
        own = tiled | {"frame": analysed, "time_s": analysed.double() / fps, "box": box}
        torchmes.save_motion(replace(short, fps=fps, frame_count=frames, rate_hz=fps / stride, **own), path)
    facts = {"path": str(video), "fps": fps, "frames": frames, "given_fps": None, "motion": motions[1]}
    facts |= {"motions": motions} if faces > 1 else {}
    (out / "run.json").write_text(json.dumps({"format": 2, "inputs": {"numbers": facts}}))
    events = pd.DataFrame(spans, columns=["onset", "apex", "offset", "face"]).assign(video="numbers", kind="macro")
    events.to_csv(out / "events.csv", index=False)
    return out


SHOWN_NUMBER = f"""() => {{
  const pen = document.getElementById("face").getContext("2d");
  const greys = [[70, 70], [210, 70], [70, 210], [210, 210]].map(([x, y]) => pen.getImageData(x, y, 1, 1).data[1]);
  return greys.reduce((number, grey) => 8 * number + Math.round(grey / {_GREY_PER_DIGIT}), 0);
}}"""
"""JavaScript that reads the number of `numbered_run` off the page's picture."""
