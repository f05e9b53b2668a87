"""Drawings on the face: its regions, and an event as a looping clip with arrows."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from torchmes.face.regions import CROP_PX, MOVING, PATCH_PD, PX_PER_PD, REGION_NAMES
from torchmes.report.svg import Figure, figure, jpeg_image, tag

# All chosen by eye.
_SHOWN_PX = 192
_LONGEST_ARROW_PX = 20
_LEAST_FULL_ARROW_PD = 0.005  # a fainter movement gets a shorter arrow, as it is mostly noise
_BARB_SHARE, _BARB_ANGLE = 0.3, 0.5  # of an arrow's length; in radians
_SLOWED = 2
_ADDED_LOOP_S, _LONGEST_LOOP_S = 1.2, 4.2  # in a longer loop, each frame would seem to stand still
_MARK, _REFERENCE_MARK = "#ff0", "#0ff"
_CAPTION_STYLE = {"fill": "#fff", "stroke": "#000", "stroke_width": 2, "paint_order": "stroke"}


def _shown(points: np.ndarray) -> np.ndarray:
    """Points of the crop, as points of the drawing."""
    return (points + 0.5) * (_SHOWN_PX / CROP_PX)


def regions_figure(still: bytes, centres: np.ndarray) -> Figure:
    """A square around each of the `(R, 2)` `centres`, in the crop's pixels, on the JPEG `still`."""
    side = PATCH_PD * PX_PER_PD * _SHOWN_PX / CROP_PX
    squares = []
    for region, (x, y) in enumerate((_shown(centres) - side / 2).tolist()):
        name = tag("title", REGION_NAMES[region].replace("_", " "))
        colour = _MARK if region in MOVING else _REFERENCE_MARK
        squares.append(tag("rect", name, x=x, y=y, width=side, height=side, stroke=colour, fill="transparent"))
    return figure(_SHOWN_PX, _SHOWN_PX, "The regions on the face", jpeg_image(still, _SHOWN_PX, _SHOWN_PX), *squares)


def clip_figure(
    strip: bytes, frames: np.ndarray, tails: np.ndarray, moved: np.ndarray, length_s: float, links: Sequence[str]
) -> Figure:
    """A strip of N crops and its arrows, which slide past a window a frame at a time.

    Args:
        strip: A JPEG of the crops side by side.
        frames: `(N,)`: their numbers in the source.
        tails: `(K, 2)`: where the arrows start, in the crop's pixels.
        moved: `(N, K, 2)`: the arrows, in pupil distances. NaN draws none.
        length_s: How long the event lasts.
        links: The ids of elements on the page, a click on which starts the clip anew.
    """
    lefts = (_SHOWN_PX * np.arange(len(frames))).tolist()
    loop_s = min(_SLOWED * length_s + _ADDED_LOOP_S, _LONGEST_LOOP_S)
    slide = tag(
        "animateTransform",
        attributeName="transform",
        type="translate",
        calcMode="discrete",
        repeatCount="indefinite",
        values=";".join(str(-left) for left in lefts),
        dur=f"{loop_s:.1f}s",
        begin=";".join(["0s", *(f"{link}.click" for link in links)]),
    )
    picture = jpeg_image(strip, _SHOWN_PX * len(frames), _SHOWN_PX)
    numbers = [tag("text", frame, x=left + 4, y=13) for frame, left in zip(frames.tolist(), lefts, strict=True)]
    film = tag("g", picture, _arrows(tails, moved), tag("g", *numbers, **_CAPTION_STYLE), slide)
    label = "The event in slow motion" if loop_s > length_s else "The event in quick motion"
    return figure(_SHOWN_PX, _SHOWN_PX, label, film)


def _arrows(tails: np.ndarray, moved: np.ndarray) -> Markup:
    """Points are complex numbers here, so that a barb is a turn of its arrow."""
    shafts = np.nan_to_num(moved) @ (1, 1j)
    shafts *= _LONGEST_ARROW_PX / np.abs(shafts).max(initial=_LEAST_FULL_ARROW_PD)
    starts = _shown(tails) @ (1, 1j) + _SHOWN_PX * np.arange(len(moved))[:, None]
    barb = _BARB_SHARE * complex(np.exp(1j * _BARB_ANGLE))
    strokes = []
    for start, shaft in zip(starts.ravel().tolist(), shafts.ravel().tolist(), strict=True):
        end = start + shaft
        points = (start, end, end - shaft * barb, end - shaft * barb.conjugate())
        tail, tip, one_barb, other_barb = (f"{point.real:.1f} {point.imag:.1f}" for point in points)
        strokes.append(f"M{tail}L{tip}M{one_barb}L{tip}L{other_barb}")
    return tag("path", d="".join(strokes), fill="none", stroke=_MARK, stroke_width=1.8)
