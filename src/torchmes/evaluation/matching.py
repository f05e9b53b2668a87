"""Which predictions meet which labels."""

from collections import deque

import numpy as np
import pandas as pd
import torch

from torchmes.signal.intervals import iou, overlapping_pairs

MIN_IOU = 0.5


def hitting_pairs(events: pd.DataFrame, labels: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each event and label of one video and kind whose inclusive IoU is at least 0.5."""
    both = pd.concat([table[["video", "kind", "onset", "offset"]] for table in (events, labels)])
    # Each video and kind gets a stretch of its own on one long axis.
    shift = both.groupby(["video", "kind"]).ngroup().to_numpy(int) * (both.offset.to_numpy(int).max(initial=0) + 1)
    start, end = (torch.from_numpy(both[name].to_numpy(int) + shift) for name in ("onset", "offset"))
    a, b = overlapping_pairs(start, end)
    event, label = a.minimum(b), a.maximum(b)
    hit = (event < len(events)) & (label >= len(events)) & (iou(start[a], end[a], start[b], end[b]) >= MIN_IOU)
    return event[hit].numpy(), label[hit].numpy() - len(events)


def one_to_one(events: np.ndarray, labels: np.ndarray) -> dict[int, int]:
    """The most pairs that use no event and no label twice, as label to event. Their number is free of row order.

    >>> one_to_one(np.array([0, 1, 0]), np.array([0, 0, 1]))
    {0: 1, 1: 0}
    """
    choices: dict[int, list[int]] = {}
    for event, label in zip(events.tolist(), labels.tolist(), strict=True):
        choices.setdefault(label, []).append(event)
    event_of: dict[int, int] = {}
    label_of: dict[int, int] = {}
    for label in choices:
        reached_from: dict[int, int] = {}
        frontier = deque([label])
        free: int | None = None
        while frontier and free is None:
            asking = frontier.popleft()
            for event in (event for event in choices[asking] if event not in reached_from):
                reached_from[event] = asking
                if event not in label_of:
                    free = event
                    break
                frontier.append(label_of[event])
        while free is not None:
            taker = label_of[free] = reached_from[free]
            displaced = event_of.get(taker)
            event_of[taker], free = free, displaced
    return event_of
