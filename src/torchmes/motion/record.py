"""`Motion`: all that needs pixels. Spotters are functions of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from torchmes.face.regions import HALVES, LID_NAMES, REGIONS
from torchmes.motion.settings import Extraction

if TYPE_CHECKING:  # worker processes use this module, and do without torch
    import torch
    from torch import Tensor

THUMBNAIL_PX = 16


class Seen(IntEnum):
    """What a row shows."""

    FACE = 0
    NO_FACE = 1
    NO_PICTURE = 2


class FirstSight(NamedTuple):
    """A time in seconds, and the middle of a face in the source's pixels."""

    time_s: float
    x: float
    y: float


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """One video on an even grid of T rows, with L lags and R regions (`face.regions.REGION_NAMES`).

    Row t holds the flow from row t - lag to row t, in pupil distances, x to the right and y down in the upright crop.
    Where `paired` is False, that flow is zero. An axis of 2 binnings is intersecting, then disjoint.
    """

    video: str
    settings: Extraction
    fps: float
    """The source's frames per second."""
    frame_count: int
    rate_hz: float
    """Rows per second."""
    lags: tuple[int, ...]

    frame: Tensor
    """`(T,)`: the source frame that a row shows."""
    time_s: Tensor
    """`(T,)`"""
    seen: Tensor
    """`(T,)`: a `Seen`."""
    track: Tensor
    """`(T,)`: changes when the face is found anew; -1 without a face."""
    faces: Tensor
    """`(T,)`: how many faces were in the picture."""
    box: Tensor
    """`(T, 4)`: the crop's centre x, y, side and angle in the source's pixels; NaN without a face."""
    landmarks: Tensor
    """`(T, 68, 3)`: dlib's points in the source's pixels, with depth; NaN without a face."""
    centres: Tensor
    """`(T, R, 2)`: the regions in the crop's pixels."""
    in_view: Tensor
    """`(T, R)`: whether a region lies inside both the picture and the crop."""
    thumbnail: Tensor
    """`(T, 16, 16)` uint8: the crop, for telling when something covers the face."""
    change: Tensor
    """`(T,)`: how unlike the row before the upper face looks, from 0 to about 1."""

    paired: Tensor
    """`(T, L)`"""
    region_mdmo: Tensor
    """`(T, L, 2, R, 2)`"""
    block_mdmo: Tensor
    """`(T, L, 2, 9, 2)`"""
    block_counts: Tensor
    """`(T, L, 2, 9, 8)`"""
    head: Tensor
    """`(T, L, 4, 2)`: head motion left after alignment, as flow per unit of (1, x, y, depth)."""
    head_error: Tensor
    """`(T, L)`: the median flow that head motion does not explain, away from the regions."""
    local: Tensor
    """`(T, L, R, 2)`: each region's mean flow, less head motion."""
    mismatch: Tensor
    """`(T, L, R)`: from 0, where flow explains all change in a region, to about 1, where it explains none."""

    file: Path | None = None
    """Where it was loaded from."""

    # Files of format 1 lack the fields from here on, so whatever reads one must also work without it.
    person: int | None = None
    """Which of the video's people this is, from 1, when all faces are followed. None when only one face is."""
    person_count: int | None = None
    """How many people the video has. None where `person` is."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was made, such as which face of a landmark file was taken."""
    lids: Tensor | None = None
    """`(T, L, 4, 2)`: like `local`, for each of `face.regions.LID_NAMES`."""
    cover: Tensor | None = None
    """`(T, 2)`: the log-odds that each of `HALVES` is covered. NaN without a face, and with given landmarks."""
    skin: Tensor | None = None
    """`(T, 3)`: the RGB of the nose bridge and cheeks, for telling people apart. NaN where `cover` is."""
    novelty: Tensor | None = None
    """`(T,)`: the mean change of the face's pixels since the row before, in grey levels; inf if either lacks them."""
    own_local: Tensor | None = None
    """`(T, L, K, 2)`: like `local`, for the K regions that the user added. None without any."""
    own_mdmo: Tensor | None = None
    """`(T, L, 2, K, 2)`: like `region_mdmo`, for the same."""

    def __post_init__(self) -> None:
        shapes = self.row_shapes(len(self.lags), len(self.own_regions))
        for name, tensor in self.tensors().items():
            expected = (len(self.frame), *shapes[name])
            if tensor.shape != expected:
                raise ValueError(f"Motion.{name} has shape {tuple(tensor.shape)}, not {expected}")

    @property
    def own_regions(self) -> tuple[str, ...]:
        """The names of the regions that the user added."""
        return tuple(region.name for region in self.settings.added_regions)

    @staticmethod
    def row_shapes(lags: int, own_regions: int = 0) -> dict[str, tuple[int, ...]]:
        """The shape of one row of each tensor, for so many `lags` and `own_regions`."""
        regions = len(REGIONS)
        return dict.fromkeys(("frame", "time_s", "seen", "track", "faces", "change", "novelty"), ()) | {
            "box": (4,),
            "cover": (len(HALVES),),
            "skin": (3,),
            "landmarks": (68, 3),
            "centres": (regions, 2),
            "in_view": (regions,),
            "thumbnail": (THUMBNAIL_PX, THUMBNAIL_PX),
            "paired": (lags,),
            "region_mdmo": (lags, 2, regions, 2),
            "block_mdmo": (lags, 2, 9, 2),
            "block_counts": (lags, 2, 9, 8),
            "head": (lags, 4, 2),
            "head_error": (lags,),
            "local": (lags, regions, 2),
            "mismatch": (lags, regions),
            "lids": (lags, len(LID_NAMES), 2),
            "own_local": (lags, own_regions, 2),
            "own_mdmo": (lags, 2, own_regions, 2),
        }

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"Motion({self.video!r}, {len(self)} rows at {self.rate_hz:.4g} Hz, lags {self.lags})"

    def first_sight(self) -> FirstSight:
        """When and where the face is first seen."""
        row = int((self.seen == Seen.FACE).nonzero()[0])
        x, y = self.box[row, :2].tolist()
        return FirstSight(float(self.time_s[row]), x, y)

    def tensors(self) -> dict[str, Tensor]:
        """The fields that are tensors, by name."""
        names = self.row_shapes(len(self.lags))
        return {name: value for name, value in vars(self).items() if name in names and value is not None}

    def to(self, device: torch.device | str) -> Self:
        """With all its tensors on `device`."""
        moved = {name: tensor.to(device) for name, tensor in self.tensors().items()}
        return replace(self, **moved)  # type: ignore[arg-type]
