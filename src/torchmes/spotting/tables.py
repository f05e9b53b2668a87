"""From what a spotter has found to the tables that users get."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.events import COLUMN_DEFAULTS, EVENT_COLUMNS, SPEECH_COLUMNS, UNUSABLE_COLUMNS, WHOLE_FACE, Events
from torchmes.face.regions import HALVES, POINT_NAMES, region_of
from torchmes.motion.batch import Batch
from torchmes.motion.vectors import magnitude
from torchmes.motion.visibility import REASONS, Visibility
from torchmes.signal.ragged import Ragged
from torchmes.spotting.found import EXTENTS, Found, interval_columns, placed
from torchmes.spotting.units import action_units_of
from torchmes.spotting.words import movement_in_words

Columns = dict[str, np.ndarray]
_REGION_OF = {point: region_of(point) for point in POINT_NAMES}


class Tables(NamedTuple):
    """The three tables of `Events` for one batch, as plain columns. Pandas is too slow to be called for each batch."""

    events: Columns
    unusable: Columns
    speech: Columns


def tables_of(batch: Batch, found: Found, seen: Visibility, speaking: Tensor) -> Tables:
    """Describe a batch's results.

    Args:
        batch: The videos.
        found: Their events.
        seen: What could be analysed, and who is shown.
        speaking: `(T,)` bool: the rows with speech.
    """
    face = _face_numbers(batch, seen)
    moved = _named_points(found)
    events = interval_columns(batch, found) | {
        "score": found.score.cpu().double().numpy().round(2),
        "regions": _texts([" ".join(dict.fromkeys(map(_REGION_OF.__getitem__, points))) for points in moved]),
        "size_pd": found.size_pd.cpu().double().numpy().round(4),
        "movement": _texts([movement_in_words(points) for points in moved]),
        "extent": _texts(EXTENTS)[found.extent.cpu().numpy()],
        "action_units": _texts(action_units_of(found.vectors)),
        "face": face[found.apex].cpu().numpy(),
    }
    speech, _ = _stretches(batch, speaking, face)
    return Tables(events, _unusable(batch, seen, face), speech)


def as_events(parts: Sequence[Tables]) -> Events:
    """The tables of any number of batches, `parts`, as one `Events` in order of video and time."""
    if not parts:
        return Events()
    by_table = zip(*parts, strict=True)
    return Events(*map(_data_frame, by_table, (EVENT_COLUMNS, UNUSABLE_COLUMNS, SPEECH_COLUMNS)))


def _data_frame(parts: Sequence[Columns], dtypes: dict[str, str]) -> pd.DataFrame:
    columns = _stacked(parts)
    video_order, _ = pd.factorize(columns["video"], sort=True)
    order = np.lexsort((columns["offset"], columns["onset"], video_order))
    blank = {name: np.full(len(order), value, dtype=object) for name, value in COLUMN_DEFAULTS.items()}
    columns = blank | columns
    return pd.DataFrame({name: pd.Series(columns[name][order], dtype=dtype) for name, dtype in dtypes.items()})


def _stacked(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _texts(texts: Sequence[str]) -> np.ndarray:
    return np.array(texts, dtype=object)


def _face_numbers(batch: Batch, seen: Visibility) -> Tensor:
    """`(T,)`: the `face` column. It is a motion's own number if that is one of several people, else who is shown."""
    own = torch.tensor([motion.person or 0 for motion in batch.motions], device=batch.device)
    given = batch.layout.spread(own)
    return given.where(given > 0, seen.person)


def _named_points(found: Found) -> list[dict[str, complex]]:
    """For each event, how its named points moved, as dx + i dy, with the largest first."""
    vectors = (found.vectors * found.named[..., None]).cpu().double()
    sizes, order = magnitude(vectors).sort(dim=1, descending=True, stable=True)
    event, rank = sizes.nonzero().unbind(1)
    point = order[event, rank]
    moves = torch.view_as_complex(vectors[event, point])
    moved: list[dict[str, complex]] = [{} for _ in range(len(vectors))]
    for own_event, own_point, move in zip(event.tolist(), point.tolist(), moves.tolist(), strict=True):
        moved[own_event][POINT_NAMES[own_point]] = move
    return moved


def _stretches(batch: Batch, codes: Tensor, face: Tensor) -> tuple[Columns, np.ndarray]:
    """A line for each run of one of the `(T,)` `codes` other than 0, and those codes."""
    runs = Ragged.of_runs(codes, face, batch.layout.owner)
    marked = (codes[runs.starts] > 0).nonzero()[:, 0]
    start, end = runs.starts[marked], runs.ends[marked]
    columns = placed(batch, onset=start, offset=end) | {"face": face[start].cpu().numpy()}
    return columns, codes[start].cpu().numpy()


def _unusable(batch: Batch, seen: Visibility, face: Tensor) -> Columns:
    """Where both halves are unseen, the stretch is the whole face's."""
    by_part = {WHOLE_FACE: seen.hidden}
    for half, name in enumerate(HALVES):
        by_part[name] = seen.halves[:, half] * (seen.hidden == 0)
    parts = []
    for part, codes in by_part.items():
        columns, reasons = _stretches(batch, codes, face)
        parts.append(columns | {"reason": _texts(REASONS)[reasons], "part": _texts([part] * len(reasons))})
    return _stacked(parts)
