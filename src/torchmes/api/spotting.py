"""`torchmes.spot`."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from torchmes.api.request import AnyPath, Array, Face, Regions, Request, check_distinct, name_with_face
from torchmes.corpus.exclusions import with_exclusions
from torchmes.corpus.inputs import Corpus
from torchmes.corpus.subjects import with_face_subjects
from torchmes.devices import devices
from torchmes.errors import SettingsError
from torchmes.events import Events
from torchmes.flow.own import FlowFunction
from torchmes.io.given import named_sources
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.registry import make_spotter, regions_note
from torchmes.spotting.run import spot_motions
from torchmes.spotting.spotter import Spotter


def spot(
    source: AnyPath | Motion | Array | Iterable[AnyPath | Motion | Array] | Mapping[str, Any],
    *,
    spotter: str | Spotter | None = None,
    exclude: AnyPath | None = None,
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
) -> Events:
    """Find micro- and macro-expressions. A bad input raises a `TorchmesError`, once the others are in the `store`.

    Args:
        source: A video file, a folder of frames, a corpus's folder, a `Motion`, or uint8 RGB frames: an array
            `(T, H, W, 3)`, a tensor `(T, 3, H, W)`, or an iterator of single frames. Or a list or dict of these.
        spotter: `default`, `paper`, a baseline that needs no training such as `of-fd`, or a `Spotter` of your own.
        exclude: A table of `video, start_s, end_s`: stretches that get no events, and are listed as unusable.
        fps: Frames per second. Frames in memory and folders of frames need it; it overrides a video file's own.
        name: What frames in memory are called in results and messages.
        landmarks: Your own 68 points per frame, in place of the face models: an array or tensor `(T, 68, 2)` in the
            frames' pixels with NaN for no face, a `.npy` or `.csv` file, or a folder with one file per video.
        face: Follow the n-th face from the picture's left, from 1; or `all`, each with their own events.
            Without it, the largest.
        flow: `tvl1`, `tvl1-reference`, `raft` or `opencv`; or a function like `torchmes.flow.tvl1`, from two
            `(B, 1, H, W)` float batches in [0, 1] to `(B, 2, H, W)` pixels.
        regions: Face mesh points by name, such as `{"forehead": [151]}`. A name among the usual 18 moves that region.
            Any other adds one, whose flow is in `Motion.own_local` and `Motion.own_mdmo`.
        preset: `default`, `paper`, `casme-sq`, `samm-lv` or `casme-ii`.
        config: A YAML file of settings, applied over the preset.
        settings: Single settings by dotted name, applied last, such as `{"extraction.even_light": False}`.
        checkpoint: A model from `torchmes train`, which then does the spotting.
        sensitivity: Of the default spotter, from 0.1 to 4. Above 1 it finds fainter events, and more false ones.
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
        spotter=_name_of(spotter),
    )
    chosen = request.settings()
    if isinstance(spotter, Spotter) and chosen.checkpoint:
        raise SettingsError("give a checkpoint or a spotter, not both")
    finder = spotter if isinstance(spotter, Spotter) else make_spotter(chosen)
    for note in regions_note(chosen):
        warnings.warn(note, stacklevel=2)

    sources = named_sources(source, name, whole=(Motion,))
    motions = [one for _, one in sources if isinstance(one, Motion)]
    videos = [(label, one) for label, one in sources if not isinstance(one, Motion)]
    if not videos and (fps is not None or landmarks is not None):
        cause = "cannot change a Motion; give it to extract" if motions else "was given, but the source is empty"
        raise SettingsError(f"{'landmarks' if fps is None else 'fps'} {cause}")
    if any(option is not None for option in (preset, config, flow, face, regions)):
        for other in [motion for motion in motions if motion.settings != chosen.extraction][:1]:
            warnings.warn(
                f"{other.video} keeps the settings it was extracted with; give these to extract", stacklevel=2
            )

    corpus = request.corpus(videos, chosen)
    names = list(dict.fromkeys(motion.video for motion in motions))
    check_distinct([*corpus.videos, *names])
    check_distinct(list(map(name_with_face, motions)))
    extracted = [Recording(video, Path(video), has_frames=False) for video in names]
    everything = with_exclusions(Corpus([*corpus.recordings, *extracted]), None if exclude is None else Path(exclude))
    for note in everything.notes:
        warnings.warn(note, stacklevel=2)
    motions += request.motions(corpus, chosen)
    events = spot_motions(motions, finder, device=devices(device)[0], recordings=everything.by_name)
    shared = {motion.video for motion in motions if (motion.person or 1) > 1}  # one subject cannot name them all
    subjects = {video: subject for video, subject in corpus.subjects.items() if video not in shared}
    return with_face_subjects(events.with_subjects(subjects), corpus.face_subjects)


def _name_of(spotter: object) -> str | None:
    if spotter is None or isinstance(spotter, str):
        return spotter
    if isinstance(spotter, type) or not isinstance(spotter, Spotter):
        raise SettingsError(f"spotter: expected a name, or an instance of a torchmes.RuleSpotter; got {spotter!r}")
    return f"{type(spotter).__module__}.{type(spotter).__qualname__}"
