"""`Motion` made from known movements, with no pixels, so that each part of a spotter has a known answer."""

import torch

from torchmes.face.regions import (
    CROP_CENTRE_PD,
    CROP_PD,
    CROP_PX,
    DLIB_68,
    POINT_NAMES,
    PX_PER_PD,
    REGIONS,
    TEMPLATE,
    region_centres,
)
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.spotting.patterns import pattern_of
from torchmes.spotting.stages import Stages

RATE_HZ = 30
BROW_RAISE = pattern_of({"brow_inner": (0, 1), "brow_middle": (0, 1), "brow_outer": (0, 0.8)})
SMILE = pattern_of({"mouth_corner": (0.7, 0.7), "cheek": (0.1, 0.1)})
JAW_DROP = pattern_of({"lower_lip": (0, -1), "chin": (0, -0.9)})
_PUPIL_DISTANCE_PX = 100
_DLIB_POINTS = {
    "right_brow_outer": [17, 18],
    "right_brow_middle": [19, 20],
    "right_brow_inner": [21],
    "left_brow_inner": [22],
    "left_brow_middle": [23, 24],
    "left_brow_outer": [25, 26],
    "right_mouth_corner": [48],
    "left_mouth_corner": [54],
    "lower_lip": [57, 66],
    "chin": [8],
    "right_upper_lid": [37, 38],
    "left_upper_lid": [43, 44],
    "right_lower_lid": [40, 41],
    "left_lower_lid": [46, 47],
}


def course(length, onset, offset, ramp=None):
    """`(length,)` from 0 to 1 and back, in half cosines of `ramp` rows; without it, with no hold between them."""
    rows = torch.arange(length)
    from_edge = torch.minimum(rows - onset, offset - rows) / (ramp or (offset - onset) / 2)
    return (1 - (torch.pi * from_edge.clamp(0, 1)).cos()) / 2


def along(pattern, sizes_pd):
    """`(T, P, 2)`: a `(P, 2)` pattern at `(T,)` sizes."""
    return sizes_pd[:, None, None] * pattern


def skip_k(values, lags):
    """`(T, L, ...)`: the change of `values` over each lag, and zero where that starts before them."""
    return torch.stack([torch.cat((0 * values[:lag], values[lag:] - values[:-lag])) for lag in lags], dim=1)


def motion_of(moved, *, noise_pd=3e-4, yaw=None, leak=None, lags=(7, 18), video="synthetic", seed=0):
    """A video whose points are displaced by `(T, P, 2)`. A `(T,)` `yaw` adds `(P, 2)` `leak` per radian to its flow."""
    generator = torch.Generator().manual_seed(seed)
    length = len(moved)
    shapes = Motion.row_shapes(len(lags))

    def zeros(name, dtype=torch.float32):
        return torch.zeros(length, *shapes[name], dtype=dtype)

    rows = torch.arange(length)
    paired = rows[:, None] >= torch.tensor(lags)
    seen_by_flow = moved + noise_pd * torch.randn(moved.shape, generator=generator)
    head = zeros("head")
    if yaw is not None:
        seen_by_flow += along(leak, yaw)
        head[:, :, 3, 0] = skip_k(yaw, lags)
    flow = skip_k(seen_by_flow, lags)
    local, lids = flow[:, :, : len(REGIONS)].clone(), flow[:, :, len(REGIONS) :].clone()

    landmarks = torch.tensor(TEMPLATE[list(DLIB_68)]).float().repeat(length, 1, 1)
    for name, points in _DLIB_POINTS.items():
        landmarks[:, points, :2] += moved[:, POINT_NAMES.index(name), None]
    centres_pd = torch.tensor(region_centres(TEMPLATE)[:, :2] - CROP_CENTRE_PD).float() + moved[:, : len(REGIONS)]
    counts = zeros("block_counts", torch.int16)
    counts[..., :2] = 100
    return Motion(
        video=video,
        settings=Extraction(),
        fps=RATE_HZ,
        frame_count=length,
        rate_hz=RATE_HZ,
        lags=lags,
        frame=rows.int(),
        time_s=rows.double() / RATE_HZ,
        seen=zeros("seen", torch.uint8),
        track=zeros("track", torch.int32),
        faces=zeros("faces", torch.int16) + 1,
        box=torch.tensor([300, 300, CROP_PD * _PUPIL_DISTANCE_PX, 0]).repeat(length, 1),
        landmarks=300 + _PUPIL_DISTANCE_PX * landmarks,
        centres=CROP_PX / 2 + PX_PER_PD * centres_pd,
        in_view=~zeros("in_view", torch.bool),
        thumbnail=zeros("thumbnail", torch.uint8) + 128,
        change=zeros("change"),
        paired=paired,
        region_mdmo=torch.stack((local, local), dim=2),
        block_mdmo=zeros("block_mdmo"),
        block_counts=counts,
        head=head,
        head_error=1e-3 * paired,
        local=local,
        mismatch=zeros("mismatch") + 0.005 * paired[..., None],
        lids=lids,
    )


def stages_of(*motions, device="cpu"):
    return Stages(Batch(motions, device))
