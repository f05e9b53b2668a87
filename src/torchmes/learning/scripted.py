"""Examples to pre-train on, mixed from a few rendered videos.

Rendering costs far more than training, and small flows add. So one video measures what each action does to `Motion`,
a few more hold blinks, glances, nods and noise, and any number of examples are sums of the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.cache_keys import cache_key
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import ACTIONS, PROFILES, Act, Script
from torchmes.extraction.runner import Failure, Resources, extract_all
from torchmes.face.regions import CROP_PD, DLIB_68, HALF_OF_REGION, HALVES, TEMPLATE, region_centres
from torchmes.io.encode import write_video
from torchmes.io.recording import Recording
from torchmes.learning.channels import channels
from torchmes.learning.halves import KNOWN_HALF
from torchmes.learning.model import Example
from torchmes.learning.settings import Pretraining
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.signal.peaks import moving_mean
from torchmes.spotting.stages import Stages

_FPS = 30
_SIDES = ("left", "right")
_ADDITIVE = ("local", "region_mdmo", "block_mdmo", "head")
_VIDEOS_AT_ONCE = 40


class _Kind(NamedTuple):
    """Of the mixed expressions. Each value is drawn from its range, evenly on a logarithmic scale."""

    lengths_s: tuple[float, float]
    amplitudes_pd: tuple[float, float]
    share: float


_MICRO = _Kind((0.22, 0.5), (0.005, 0.03), 0.5)
_MACRO = _Kind((0.6, 4), (0.012, 0.12), 0.35)
_LONG = _Kind((3, 12), (0.04, 0.2), 0.15)  # as large as real smiles
_KINDS = _MICRO, _MACRO, _LONG
# The rest of the mix was chosen by eye, to vary about as much as the scripted videos do.
_TWITCH_SHARE = 0.3  # of the long ones
_FIRST_ONSET_S, _PAUSE_S, _END_MARGIN_S = (0.3, 6), (0.5, 12), 0.3
_TWO_ACTIONS_SHARE = 0.3
_SIDED, _SIDED_SHARES = ((1, 1), (1, 0), (0, 1)), (0.7, 0.15, 0.15)  # both sides, the left, the right
_ASYMMETRY, _NOISE_SPREAD, _GAINS = 0.2, 0.4, (-0.4, 0.6)  # as logarithms
_MOST_JITTER_PD, _MOST_DRIFT_PD, _DRIFT_REACH = 4e-4, 6e-4, 12
_LANDMARK_REACH_PD, _LEAST_NEARNESS = 0.1, 0.5  # about a region's size; further off, a landmark moves less
_REST_S, _TURN_S, _ACT_S, _ACT_PD = 0.7, 0.6, 0.55, 0.025  # of the video that plays each action in turn
_EACH_ACTION = Script(
    2 * _REST_S + _TURN_S * len(ACTIONS) * len(_SIDES),
    tuple(
        Act(action, _REST_S + _TURN_S * turn, _ACT_S, _ACT_PD, side=side)  # type: ignore[arg-type]
        for turn, (action, side) in enumerate(product(ACTIONS, _SIDES))
    ),
    sway=0,
    noise=1,
)


def _background(seed: int, duration_s: float) -> Script:
    rng, script = np.random.default_rng(seed), Script.random(duration_s, seed=seed)
    return replace(
        script, expressions=(), sway=rng.uniform(0.7, 1.8), flicker=0.02 * rng.random(), noise=1.5 + seed % 3
    )


def _rendered(scripts: Sequence[Script], folder: Path, extraction: Extraction, resources: Resources) -> list[Motion]:
    renderer = cache(lambda: Renderer(size=(256, 288), pupil_distance_px=80, weights=resources.weights))
    recordings = [Recording(str(place), folder / f"{cache_key(one)}.mp4") for place, one in enumerate(scripts)]
    for script, recording in zip(scripts, recordings, strict=True):
        if not recording.path.exists():
            write_video(recording.path, renderer().frames(script, _FPS), _FPS, crf=22)
    motions = {}
    for outcome in extract_all(recordings, extraction, replace(resources, progress=lambda video, share: None)):
        if isinstance(outcome, Failure):
            raise outcome.error
        motions[outcome.video] = outcome
    return [motions[recording.name] for recording in recordings]


def _skipped(curves: Tensor, motion: Motion) -> Tensor:
    """`(T, ...)` displacement as the flow `(T, L, ...)` that each lag would measure."""
    flows = torch.stack([curves - curves.roll(lag, 0) for lag in motion.lags], 1)
    return flows * motion.paired.view(*motion.paired.shape, *[1] * (curves.ndim - 1))


def _strengths(acts: Sequence[Act], motion: Motion) -> Tensor:
    """`(T, acts)`"""
    curves, times = torch.zeros(len(motion), len(acts)), motion.time_s
    for place, act in enumerate(acts):
        rows = ((times > act.onset_s) & (times < act.onset_s + act.duration_s)).nonzero()[:, 0]
        curves[rows, place] = torch.tensor([float(act.strength(time_s)) for time_s in times[rows].tolist()])
    return curves


def _responses(motion: Motion) -> dict[str, Tensor]:
    """Per field, `(actions * sides, ...)`: its change for a movement of one pupil distance, by least squares."""
    fit = torch.linalg.pinv(_skipped(_strengths(_EACH_ACTION.expressions, motion), motion)[:, 0])
    return {name: torch.tensordot(fit, getattr(motion, name)[:, 0], 1) for name in _ADDITIVE}


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _expressions(half: str, duration_s: float, rng: np.random.Generator) -> Iterator[Act]:
    """Those of one half of the face, whose name stands in for their action. A long one may have a twitch on it."""
    time_s = rng.uniform(*_FIRST_ONSET_S)
    while True:
        kind = _KINDS[rng.choice(len(_KINDS), p=[one.share for one in _KINDS])]
        length_s = _between(rng, *kind.lengths_s)
        if time_s + length_s > duration_s - _END_MARGIN_S:
            return
        profile = "held" if kind is _LONG else PROFILES[rng.integers(len(PROFILES))]
        yield Act(half, time_s, length_s, _between(rng, *kind.amplitudes_pd), profile)
        if kind is _LONG and rng.random() < _TWITCH_SHARE:
            twitch_s = time_s + length_s * rng.uniform(0.3, 0.6)
            yield Act(half, twitch_s, _between(rng, *_MICRO.lengths_s), max(_MICRO.amplitudes_pd))
        time_s += length_s + _between(rng, *_PAUSE_S)


def _shares(acts: Sequence[Act], responses: Tensor, rng: np.random.Generator) -> Tensor:
    """`(acts, actions * sides)`: one or two actions of each one's half, from their `responses` in `Motion.local`."""
    sizes = responses.norm(dim=-1)
    half_of_action = HALF_OF_REGION[sizes[:: len(_SIDES)].argmax(1)]
    shares = torch.zeros(len(acts), len(ACTIONS), len(_SIDES))
    for act, share in zip(acts, shares, strict=True):
        possible = np.flatnonzero(half_of_action == HALVES.index(act.action))
        for action in rng.choice(possible, 1 + (rng.random() < _TWO_ACTIONS_SHARE), replace=False):
            share[action] = torch.tensor(_SIDED[rng.choice(len(_SIDED), p=_SIDED_SHARES)])
    shares = shares.flatten(1) * (_ASYMMETRY * _normal(rng, len(acts), len(responses))).exp()
    # Two sides of an action in the middle of the face must not make it twice as large as scripted.
    together = torch.tensordot(shares, responses, 1).norm(dim=-1).amax(1, keepdim=True)
    return shares * (shares * sizes.amax(1)).amax(1, keepdim=True) / together


def _normal(rng: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, np.float32))


def _moved_landmarks(background: Motion, displacement: Tensor) -> Tensor:
    """The upright `background`'s landmarks, each moved as the regions near it are by `(T, R, 2)` `displacement`."""
    distances = np.linalg.norm(TEMPLATE[list(DLIB_68), None, :2] - region_centres(TEMPLATE)[:, :2], axis=-1)
    nearness = torch.from_numpy(np.exp(-0.5 * (distances / _LANDMARK_REACH_PD) ** 2)).float()
    moved = nearness / nearness.sum(1, keepdim=True).clamp_min(_LEAST_NEARNESS) @ displacement
    return background.landmarks + F.pad(moved, (0, 1)) * background.box[:, 2, None, None] / CROP_PD


def _mixed(background: Motion, responses: dict[str, Tensor], acts: Sequence[Act], rng: np.random.Generator) -> Motion:
    amounts = _strengths(acts, background) @ _shares(acts, responses["local"], rng)
    moves = _skipped(amounts, background)
    gain = float(np.exp(rng.uniform(*_GAINS)))
    fields = {name: gain * getattr(background, name) + torch.tensordot(moves, responses[name], 1) for name in _ADDITIVE}
    fields["landmarks"] = _moved_landmarks(background, torch.tensordot(amounts, responses["local"], 1))

    # Other faces are noisier in other regions, and a living one is never quite still.
    shape = (len(background), *background.local.shape[2:])
    jitter, drift = (moving_mean(_normal(rng, *shape), reach) * (2 * reach + 1) ** 0.5 for reach in (1, _DRIFT_REACH))
    noise = jitter * rng.uniform(0, _MOST_JITTER_PD) + drift * rng.uniform(0, _MOST_DRIFT_PD)
    noise *= (_NOISE_SPREAD * _normal(rng, *shape[1:])).exp()
    fields["local"] += _skipped(noise, background)
    fields["region_mdmo"] += _skipped(noise, background)[:, :, None]
    return replace(background, head_error=gain * background.head_error, **fields)


def _labels(acts: Sequence[Act], duration_s: float) -> pd.DataFrame:
    return Script(duration_s, tuple(acts)).labels("mixed", _FPS).rename(columns={"action": KNOWN_HALF})


def scripted_examples(
    features: Sequence[str], settings: Pretraining, extraction: Extraction, resources: Resources, seed: int
) -> list[Example]:
    """Labelled examples that no person is in.

    Args:
        features: The model's groups of input channels.
        settings: How many videos to render and to mix.
        extraction: As for the videos that the model will see.
        resources: Rendered videos are kept in their store, in a hidden folder that no search takes for a corpus.
        seed: Of the mix.
    """
    assert resources.store
    scripts = [_EACH_ACTION, *(_background(place, settings.rendered_s) for place in range(settings.rendered_videos))]
    each_action, *backgrounds = _rendered(
        scripts, resources.store / ".rendered", replace(extraction, face=None), resources
    )
    responses, rng, examples = _responses(each_action), np.random.default_rng(seed), list[Example]()
    for places in torch.arange(settings.mixed_videos).split(_VIDEOS_AT_ONCE):
        acts = [[act for half in HALVES for act in _expressions(half, settings.rendered_s, rng)] for _ in places]
        bases = [backgrounds[place % len(backgrounds)] for place in places.tolist()]
        batch = Batch([_mixed(base, responses, own, rng) for base, own in zip(bases, acts, strict=True)])
        inputs = channels(Stages(batch), features).split(batch.layout.lengths.tolist())
        labels = [_labels(own, settings.rendered_s) for own in acts]
        examples += map(Example, bases, inputs, labels)
    return examples
