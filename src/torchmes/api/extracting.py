"""`torchmes.extract` and `torchmes.extract_many`."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import torch

from torchmes.api.request import AnyPath, Array, Face, Regions, Request, name_with_face
from torchmes.errors import InputError
from torchmes.flow.own import FlowFunction
from torchmes.io.given import named_sources
from torchmes.motion.record import Motion
from torchmes.settings import check_one_face


def extract(
    source: AnyPath | Array | Iterable[Array],
    *,
    fps: float | None = None,
    name: str = "frames",
    landmarks: AnyPath | Array | None = None,
    face: Face | None = None,
    flow: str | FlowFunction | None = None,
    regions: Regions | None = None,
    preset: str | None = None,
    config: AnyPath | None = None,
    settings: Mapping[str, Any] | None = None,
    checkpoint: AnyPath | None = None,
    sensitivity: float | None = None,
    device: str | torch.device = "auto",
    store: AnyPath | None = None,
    weights: AnyPath | None = None,
) -> Motion:
    """The `Motion` of one video: all that spotters and features need of its pixels.

    Args:
        source: A video file, a folder of frames, or uint8 RGB frames: an array `(T, H, W, 3)`, a tensor
            `(T, 3, H, W)`, or an iterator of single frames of either form.
        fps: Frames per second. Frames in memory and folders of frames need it; it overrides a video file's own.
        name: What frames in memory are called in results and messages.
        landmarks: Your own 68 points per frame, in place of the face models: an array or tensor `(T, 68, 2)` in the
            frames' pixels with NaN for no face, a `.npy` or `.csv` file, or a folder with one file per video.
        face: Follow the n-th face from the picture's left, from 1. Without it, the largest.
        flow: `tvl1`, `tvl1-reference`, `raft` or `opencv`; or a function like `torchmes.flow.tvl1`, from two
            `(B, 1, H, W)` float batches in [0, 1] to `(B, 2, H, W)` pixels.
        regions: Face mesh points by name, such as `{"forehead": [151]}`. A name among the usual 18 moves that region.
            Any other adds one, whose flow is in `Motion.own_local` and `Motion.own_mdmo`.
        preset: `default`, `paper`, `casme-sq`, `samm-lv` or `casme-ii`.
        config: A YAML file of settings, applied over the preset.
        settings: Single settings by dotted name, applied last, such as `{"extraction.even_light": False}`.
        checkpoint: A model from `torchmes train`, whose extraction settings are then taken.
        sensitivity: It changes no motion, and is taken so that one set of keywords serves `spot` too.
        device: `auto` for every GPU or else the CPU, `cpu`, or `cuda:N`.
        store: A folder that keeps motion between calls. Without it nothing is written. Motion that comes from
            frames, landmarks or a flow function in memory is never kept there.
        weights: A folder with the face models, for a machine that is offline.
    """
    request = Request(
        fps=fps,
        landmarks=landmarks,
        face=face,
        flow=flow,
        regions=regions,
        preset=preset,
        config=config,
        changes=settings,
        checkpoint=checkpoint,
        sensitivity=sensitivity,
        device=device,
        store=store,
        weights=weights,
    )
    chosen = request.settings()
    check_one_face(chosen.extraction, "torchmes.extract, unlike extract_many,")
    corpus = request.corpus(named_sources(source, name), chosen)
    if not corpus.recordings:
        raise InputError(f"{name}: holds no frames")
    if len(corpus.recordings) > 1:
        origin = source if isinstance(source, str | PathLike) else "source"
        raise InputError(f"{origin}: holds {len(corpus.recordings)} videos; use torchmes.extract_many")
    (motion,) = request.motions(corpus, chosen)
    return motion


def extract_many(
    source: AnyPath | Iterable[AnyPath | Array] | Mapping[str, Any],
    *,
    fps: float | None = None,
    name: str = "frames",
    landmarks: AnyPath | Array | None = None,
    face: Face | None = None,
    flow: str | FlowFunction | None = None,
    regions: Regions | None = None,
    preset: str | None = None,
    config: AnyPath | None = None,
    settings: Mapping[str, Any] | None = None,
    checkpoint: AnyPath | None = None,
    sensitivity: float | None = None,
    device: str | torch.device = "auto",
    store: AnyPath | None = None,
    weights: AnyPath | None = None,
) -> dict[str, Motion]:
    """Each video's `Motion` by name. The videos are worked on side by side.

    With `face="all"` there is one for each person, under names such as `interview.face2`.

    Args:
        source: A corpus's folder, a list of what `extract` takes, or a dict of frames in memory by name.
        fps, name, landmarks, face, flow, regions, preset, config, settings, checkpoint, sensitivity, device, store,
            weights: As for `extract`, and the same for every video.
    """
    request = Request(
        fps=fps,
        landmarks=landmarks,
        face=face,
        flow=flow,
        regions=regions,
        preset=preset,
        config=config,
        changes=settings,
        checkpoint=checkpoint,
        sensitivity=sensitivity,
        device=device,
        store=store,
        weights=weights,
    )
    chosen = request.settings()
    motions = request.motions(request.corpus(named_sources(source, name), chosen), chosen)
    return {name_with_face(motion): motion for motion in sorted(motions, key=lambda motion: motion.video)}
