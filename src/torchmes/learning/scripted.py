"""Examples to pre-train on, mixed from a few rendered videos.

Rendering costs far more than training, and small flows add. So one video measures what each action does to `Motion`,
a few more hold blinks, glances, nods and noise, and any number of examples are sums of the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from torchmes.corpus.recording import Recording
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.runner import Failure, Resources, extract_all
from torchmes.corpus.script import ACTIONS, PROFILES, Act, Script
from torchmes.io.encode import write_video
from torchmes.learning.channels import channels
from torchmes.learning.model import Example
from torchmes.learning.settings import Pretraining
from torchmes.learning.video import digest
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.signal.peaks import moving_mean
from torchmes.spotting.run import Spotter

_FPS = 30
_SIDES = ("left", "right")
_ADDITIVE = ("local", "region_mdmo", "block_mdmo", "head")
_VIDEOS_AT_ONCE = 40
_EACH_ACTION = Script(
    1.4 + 0.6 * len(ACTIONS) * len(_SIDES),
    tuple(
        Act(action, 0.7 + 0.6 * (len(_SIDES) * place + (side == "right")), 0.55, 0.025, side=side)  # type: ignore[arg-type]
        for place, action in enumerate(ACTIONS)
        for side in _SIDES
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
    recordings = [Recording(str(place), folder / f"{digest(one)}.mp4") for place, one in enumerate(scripts)]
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
    curves, times = torch.zeros(len(motion), len(acts)), motion.time_s
    for place, act in enumerate(acts):
        rows = ((times > act.onset_s) & (times < act.onset_s + act.duration_s)).nonzero()[:, 0]
        curves[rows, place] = torch.tensor([float(act.strength(time_s)) for time_s in times[rows].tolist()])
    return _skipped(curves, motion)


def _responses(motion: Motion) -> dict[str, Tensor]:
    """Per field, `(actions * sides, ...)`: its change for a movement of one pupil distance, by least squares."""
    fit = torch.linalg.pinv(_strengths(_EACH_ACTION.expressions, motion)[:, 0])
    return {name: torch.tensordot(fit, getattr(motion, name)[:, 0], 1) for name in _ADDITIVE}


def _expressions(duration_s: float, rng: np.random.Generator) -> Iterator[Act]:
    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    time_s = rng.uniform(0.3, 4)
    while True:
        micro = rng.random() < 0.55
        length_s = between(0.22, 0.5) if micro else between(0.6, 5)
        if time_s + length_s > duration_s - 0.3:
            return
        amplitude = between(0.005, 0.03) if micro else between(0.012, 0.09)
        yield Act("mixed", time_s, length_s, amplitude, PROFILES[rng.integers(len(PROFILES))])
        time_s += length_s + between(0.5, 7)


def _mixed(background: Motion, responses: dict[str, Tensor], acts: Sequence[Act], rng: np.random.Generator) -> Motion:
    def normal(*shape: int) -> Tensor:
        return torch.from_numpy(rng.standard_normal(shape, np.float32))

    shares = torch.zeros(len(acts), len(ACTIONS), len(_SIDES))
    for share in shares:
        for action in rng.choice(len(ACTIONS), 1 + (rng.random() < 0.3), replace=False):
            share[action] = torch.tensor(((1, 1), (1, 0), (0, 1))[rng.choice(3, p=(0.7, 0.15, 0.15))])
    shares = shares.flatten(1) * (0.2 * normal(len(acts), len(ACTIONS) * len(_SIDES))).exp()
    # Two sides of an action in the middle of the face must not make it twice as large as scripted.
    sizes = responses["local"].norm(dim=-1).amax(1)
    together = torch.tensordot(shares, responses["local"], 1).norm(dim=-1).amax(1, keepdim=True)
    moves = _strengths(acts, background) @ (shares * (shares * sizes).amax(1, keepdim=True) / together)
    gain = float(np.exp(rng.uniform(-0.4, 0.6)))
    fields = {name: gain * getattr(background, name) + torch.tensordot(moves, responses[name], 1) for name in _ADDITIVE}

    # Other faces are noisier in other regions, and a living one is never quite still.
    shape = (len(background), *background.local.shape[2:])
    jitter, drift = (moving_mean(normal(*shape), reach) * (2 * reach + 1) ** 0.5 for reach in (1, 12))
    noise = (jitter * rng.uniform(0, 4e-4) + drift * rng.uniform(0, 6e-4)) * (0.4 * normal(*shape[1:])).exp()
    fields["local"] += _skipped(noise, background)
    fields["region_mdmo"] += _skipped(noise, background)[:, :, None]
    return replace(background, head_error=gain * background.head_error, **fields)


def scripted_examples(
    features: Sequence[str], settings: Pretraining, extraction: Extraction, resources: Resources, seed: int
) -> list[Example]:
    """Rendered videos are kept in the store, in a hidden folder so that they are never taken for a corpus."""
    assert resources.store
    scripts = [_EACH_ACTION, *(_background(place, settings.rendered_s) for place in range(settings.rendered_videos))]
    each_action, *backgrounds = _rendered(
        scripts, resources.store / ".rendered", replace(extraction, face=None), resources
    )
    responses, rng, examples = _responses(each_action), np.random.default_rng(seed), list[Example]()
    for places in torch.arange(settings.mixed_videos).split(_VIDEOS_AT_ONCE):
        acts = [tuple(_expressions(settings.rendered_s, rng)) for _ in places]
        bases = [backgrounds[place % len(backgrounds)] for place in places.tolist()]
        batch = Batch([_mixed(base, responses, own, rng) for base, own in zip(bases, acts, strict=True)])
        inputs = channels(Spotter(batch), features).split(batch.layout.lengths.tolist())
        labels = [Script(settings.rendered_s, own).labels("mixed", _FPS) for own in acts]
        examples += map(Example, bases, inputs, labels)
    return examples
