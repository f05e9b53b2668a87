"""Which predictions meet which labels."""

import numpy as np
import pandas as pd

MIN_IOU = 0.5


def hitting_pairs(events: pd.DataFrame, labels: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each event and label of one video and kind whose IoU, with both ends counted, is at least `MIN_IOU`.

    If both tables have a column `face`, the faces must be the same too. Only where a video's labels are of one face
    and its events are all of face 1 does the number say nothing, as a run that follows one face calls it 1.

    Args:
        events: With `video, kind, onset, offset`.
        labels: Likewise.

    Returns:
        The pairs' `(P,)` positions in `events`, in rising order, and their `(P,)` positions in `labels`.
    """
    start, end = _on_one_axis(events, labels)
    event_start, label_start = np.split(start, [len(events)])
    event_end, label_end = np.split(end, [len(events)])
    event_length = event_end - event_start + 1
    label_length = label_end - label_start + 1

    # A label that is hit starts within its event, or not so far before it that it is too long for the IoU.
    by_start = label_start.argsort(kind="stable")
    earliest = event_start - np.ceil(event_length * (1 / MIN_IOU - 1)).astype("int64")
    first = label_start[by_start].searchsorted(earliest)
    counts = label_start[by_start].searchsorted(event_end, side="right") - first
    event = np.repeat(np.arange(len(events)), counts)
    place_in_run = np.arange(len(event)) - np.repeat(counts.cumsum() - counts, counts)
    label = by_start[first[event] + place_in_run]

    shared = np.minimum(event_end[event], label_end[label]) - np.maximum(event_start[event], label_start[label]) + 1
    is_hit = shared >= MIN_IOU * (event_length[event] + label_length[label] - shared)
    if "face" in events and "face" in labels:
        is_hit &= ~_is_of_another_face(events, labels, event, label)
    return event[is_hit], label[is_hit]


def _is_of_another_face(events: pd.DataFrame, labels: pd.DataFrame, event: np.ndarray, label: np.ndarray) -> np.ndarray:
    """`(P,)` bool for the pairs at the positions `event` and `label`. A blank face may be anyone's."""
    event_face = events.face.to_numpy(float, na_value=np.nan)[event]
    label_face = labels.face.to_numpy(float, na_value=np.nan)[label]
    faces_in_video = labels.groupby("video").face.transform("nunique").to_numpy()[label]
    last_event_face = events.groupby("video").face.transform("max").to_numpy(float, na_value=np.nan)[event]
    return (np.abs(event_face - label_face) > 0) & ((faces_in_video > 1) | (last_event_face > 1))


def _on_one_axis(events: pd.DataFrame, labels: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The starts and the ends of events and then labels, with each video and kind moved to a stretch of its own."""

    def both(name: str, dtype: type) -> np.ndarray:
        return np.concatenate((events[name].to_numpy(dtype), labels[name].to_numpy(dtype)))

    videos, _ = pd.factorize(both("video", object))
    kinds, kind_names = pd.factorize(both("kind", object))
    start, end = both("onset", np.int64), both("offset", np.int64)
    shift = (videos * len(kind_names) + kinds) * (end.max(initial=0) + 1)
    return start + shift, end + shift


def one_to_one(events: np.ndarray, labels: np.ndarray) -> dict[int, int]:
    """The most pairs that use no event and no label twice, as label to event.

    Where that leaves a choice, events with lower positions are used first. So the first `n` events, for every `n`,
    have as many pairs as they could have alone.

    Args:
        events: `(P,)`: each possible pair's event, as `hitting_pairs` gives them.
        labels: `(P,)`: each possible pair's label.

    >>> one_to_one(np.array([0, 1, 0]), np.array([0, 0, 1]))
    {0: 1, 1: 0}
    """
    event_has_choice = np.bincount(events)[events] > 1
    label_has_choice = np.bincount(labels)[labels] > 1
    is_contested = event_has_choice | label_has_choice
    event_of = dict(zip(labels[~is_contested].tolist(), events[~is_contested].tolist(), strict=True))
    # Unless both sides of a pair have a choice, taking one pair can never cost two others.
    settle = _by_assignment if (event_has_choice & label_has_choice).any() else _first_come
    event_of |= settle(events[is_contested], labels[is_contested])
    return dict(sorted(event_of.items()))


def _first_come(events: np.ndarray, labels: np.ndarray) -> dict[int, int]:
    event_of: dict[int, int] = {}
    used = set()
    for event, label in sorted(zip(events.tolist(), labels.tolist(), strict=True)):
        if label not in event_of and event not in used:
            event_of[label] = event
            used.add(event)
    return event_of


def _by_assignment(events: np.ndarray, labels: np.ndarray) -> dict[int, int]:
    # SciPy takes longer to import than most tables take to score, and most never come here.
    from scipy.sparse import csr_matrix, hstack, identity
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    label_names, rows = np.unique(labels, return_inverse=True)
    event_names, columns = np.unique(events, return_inverse=True)
    costs = csr_matrix((columns + 1, (rows, columns)))
    # Each label may stay alone, in a column of its own that costs more than any event.
    alone = identity(len(label_names), dtype=int) * (len(event_names) + 1)
    rows, columns = min_weight_full_bipartite_matching(hstack((costs, alone), format="csr"))
    is_pair = columns < len(event_names)
    return dict(zip(label_names[rows[is_pair]].tolist(), event_names[columns[is_pair]].tolist(), strict=True))
