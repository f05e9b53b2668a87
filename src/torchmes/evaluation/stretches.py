"""Scoring against sparse labels: stretches in which it is plain what a face does.

A table of stretches has the columns `video, what, onset, offset, action_units`. `what` is one of:

- `expression`: one event should match it and name its action units.
- `planted`: the same, for a micro-expression that was warped into the picture.
- `rest`: no event and no speech, though the head may move.
- `speech`: listed as speech, with no event led by the lower face.
- `covered`: listed as unusable. No frame outside `covered` and `unsure` should be.
- `calm` and `unsure`: not scored. A video with a `calm` stretch may hold speech that is not labelled.

An event outside all stretches is neither right nor wrong.
"""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from torchmes.evaluation.matching import MIN_IOU

# A label names only its plainest action units. These commonly act with each, or look like it, so an event may name
# them too. The table is part of the scoring rules of the real test clips.
_GOES_WITH = {
    1: (2, 5, 18, 25, 26),
    2: (1, 5, 18, 25, 26),
    4: (1, 6, 7, 9, 10, 15, 17, 24),
    9: (4, 6, 7, 10),
    10: (9, 25),
    12: (6, 7, 9, 10, 14, 20, 25, 26, 27),
    14: (12, 20),
    15: (14, 17, 20, 24),
    17: (14, 15, 24),
    18: (17, 22, 24, 25),
    20: (12, 14, 25),
    26: (10, 18, 22, 25, 27),
}
_MIN_FITTING_SHARE = 0.75  # of an event's action units, by the same rules: one in four may be a stray
_LED_BY_UPPER_FACE = r"[^ ]*(?:brow|eye|lid)"  # in the first of an event's `regions`, which is its strongest


def stretch_figures(
    events: pd.DataFrame,
    unusable: pd.DataFrame,
    speech: pd.DataFrame,
    truth: pd.DataFrame,
    *,
    fps: Mapping[str, float],
    frame_counts: Mapping[str, int],
) -> dict[str, float]:
    """How well a spotter's tables agree with labelled stretches. Frames are from 0, with inclusive ends.

    Args:
        events: `video, kind, onset, offset, regions`, and `action_units` if the spotter names them.
        unusable: `video, onset, offset` of what the spotter could not see, in any part of the face.
        speech: `video, onset, offset` of what the spotter took for speech.
        truth: The stretches, as this module describes them.
        fps: Frames per second, for each video of `truth`.
        frame_counts: The number of frames, for each video of `truth`.

    Returns:
        Figures by name: shares from 0 to 1, unless the name says "per" or "a minute". A figure is left out if
        `truth` has no stretch to measure it on.
    """
    figures = _expression_figures(events, truth)
    figures |= _false_event_figures(events, truth, fps)
    figures |= _frame_figures(unusable, speech, truth, frame_counts)
    return figures


def _expression_figures(events: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    figures = {}
    for what, candidates in (("expression", events), ("planted", events[events.kind == "micro"])):
        labels = truth[truth.what == what]
        if len(labels):
            figures[f"{what} found"], figures[f"{what} named"] = _found_and_named(candidates, labels)

    expressions = truth[truth.what == "expression"]
    if len(expressions):
        pieces = _count_inside(events[events.kind == "macro"], expressions)
        figures["macro events per expression"] = pieces / len(expressions)
    return figures


def _found_and_named(events: pd.DataFrame, labels: pd.DataFrame) -> tuple[float, float]:
    """The share of labels that get an event of their own, and the share of those whose event is named rightly."""
    shared = _shared_frames(events, labels)
    ious = shared / (_lengths(events)[:, None] + _lengths(labels) - shared)
    event_units = _action_units(events)
    taken = np.zeros(len(events), bool)
    verdicts = []
    for label, label_units in enumerate(_action_units(labels)):
        hits = np.flatnonzero((ious[:, label] >= MIN_IOU) & ~taken)
        if not len(hits):
            continue
        merits = [(_is_named_rightly(event_units[hit], label_units), ious[hit, label]) for hit in hits]
        best = merits.index(max(merits))
        taken[hits[best]] = True
        if label_units:
            verdicts.append(merits[best][0])
    return int(taken.sum()) / len(labels), float(np.mean(verdicts)) if verdicts else 0.0


def _action_units(table: pd.DataFrame) -> list[set[int]]:
    """Each row's action units as numbers, without their sides."""
    texts = table["action_units"] if "action_units" in table else [""] * len(table)
    return [{int(number) for number in re.findall(r"\d+", str(text))} for text in texts]


def _is_named_rightly(named: set[int], labelled: set[int]) -> bool:
    if named.isdisjoint(labelled):
        return False
    companions = {other for unit in labelled for other in _GOES_WITH.get(unit, ())}
    fitting = named & (labelled | companions)
    return len(fitting) / len(named) >= _MIN_FITTING_SHARE


def _false_event_figures(events: pd.DataFrame, truth: pd.DataFrame, fps: Mapping[str, float]) -> dict[str, float]:
    # Brows and eyes do move as people talk, so only the lower face's events are false in speech.
    led_by_upper_face = events.regions.fillna("").astype(str).str.match(_LED_BY_UPPER_FACE)
    figures = {}
    for name, counted, what in (
        ("false events a minute in rest", events, "rest"),
        ("all events a minute in speech", events, "speech"),
        ("false events a minute in speech", events[~led_by_upper_face], "speech"),
    ):
        stretches = truth[truth.what == what]
        if len(stretches):
            seconds = _lengths(stretches) / np.array([fps[video] for video in stretches.video])
            figures[name] = 60 * _count_inside(counted, stretches) / float(seconds.sum())
    return figures


def _frame_figures(
    unusable: pd.DataFrame, speech: pd.DataFrame, truth: pd.DataFrame, frame_counts: Mapping[str, int]
) -> dict[str, float]:
    # A video with nothing but planted labels is a copy of another, whose frames must not count twice.
    originals = set(truth.video[truth.what != "planted"])
    every_frame = {(video, frame) for video in originals for frame in range(frame_counts[video])}
    clear = every_frame - _frames(truth[truth.what.isin(["covered", "unsure"])])

    videos_with_talk = truth.video[truth.what.isin(["speech", "calm"])]
    silent_expressions = truth[(truth.what == "expression") & ~truth.video.isin(videos_with_talk)]

    called_unusable, called_speech = _frames(unusable), _frames(speech)
    comparisons = {
        "clear frames called unusable": (clear, called_unusable),
        "covered frames listed": (_frames(truth[truth.what == "covered"]), called_unusable),
        "speech frames listed": (_frames(truth[truth.what == "speech"]), called_speech),
        "rest frames called speech": (_frames(truth[truth.what == "rest"]), called_speech),
        "silent expression frames called speech": (_frames(silent_expressions), called_speech),
    }
    return {name: len(frames & called) / len(frames) for name, (frames, called) in comparisons.items() if frames}


def _frames(table: pd.DataFrame) -> set[tuple[str, int]]:
    """Each video and frame that a table's rows cover."""
    rows = zip(table.video, table.onset, table.offset, strict=True)
    return {(video, frame) for video, onset, offset in rows for frame in range(onset, offset + 1)}


def _lengths(table: pd.DataFrame) -> np.ndarray:
    return table.offset.to_numpy(int) - table.onset.to_numpy(int) + 1


def _shared_frames(events: pd.DataFrame, stretches: pd.DataFrame) -> np.ndarray:
    """`(events, stretches)`: how many frames each pair has in common."""
    first = np.maximum.outer(events.onset.to_numpy(int), stretches.onset.to_numpy(int))
    last = np.minimum.outer(events.offset.to_numpy(int), stretches.offset.to_numpy(int))
    same_video = events.video.to_numpy(str)[:, None] == stretches.video.to_numpy(str)
    return (last - first + 1).clip(min=0) * same_video


def _count_inside(events: pd.DataFrame, stretches: pd.DataFrame) -> int:
    """The number of pairs of an event and a stretch that share over half of the shorter one."""
    shorter = np.minimum.outer(_lengths(events), _lengths(stretches))
    return int((_shared_frames(events, stretches) > shorter / 2).sum())
