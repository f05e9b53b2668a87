"""The plots of expression intensity: the paper's Figures 4 to 8. Sizes are pixels, and were chosen by eye."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from torch import Tensor

from torchmes.face.regions import DLIB_68
from torchmes.intensity.action_units import UNIT_METHODS, UnitResponse
from torchmes.intensity.alignment import Aligned
from torchmes.intensity.clusters import Subcluster, full_faces
from torchmes.intensity.record import Intensity
from torchmes.intensity.weights import TOP_QUARTER, strongest
from torchmes.report.svg import FAINT, PALETTE, Figure, chart, figure, legend, line, tag, ticks

_RED = "#c00"
_FACE_PX, _HEADING_PX = 150, 16
_FACE_FILL = 0.43  # of that square's side, from its middle to the furthest point
_LARGEST_DISC_PX, _DISCS_PX = 7, 40  # the second, over the root of the points' number, keeps many discs apart
_CHART_PX, _ROW_PX, _TOP_PX = 560, 190, 4
_MOST_UNITS_SHOWN = 12
_BU4DFE_POINTS = 83

_PANEL_PX = 420  # the width of one method's alignment
_PANEL_LEFT_PX, _PANEL_ZERO_PX, _PANEL_RISE_PX = 36, 190, 160
_BOXES_PX = 240  # the width of all of a panel's boxes together

_UNITS_PER_ROW, _UNIT_ROW_PX = 6, 300
_BARS_LEFT_PX, _BARS_ZERO_PX, _TALLEST_BAR_PX, _BAR_PX, _BAR_STEP_PX = 22, 280, 90, 32, 36

# The first and last of dlib's points in each outline: jaw, brows and nose, and then eyes and lips, which are closed.
_OPEN_STROKES = ((0, 16), (17, 21), (22, 26), (27, 30), (31, 35))
_CLOSED_STROKES = ((36, 41), (42, 47), (48, 59), (60, 67))
_STROKES = [list(range(first, last + 1)) for first, last in _OPEN_STROKES]
_STROKES += [[*range(first, last + 1), first] for first, last in _CLOSED_STROKES]


def face(
    points: np.ndarray, weights: np.ndarray, title: str, *, names: Sequence[str] = (), dlib: bool = False
) -> Figure:
    """A face's points, with red discs that grow with their weights.

    Args:
        points: `(N, 2 or 3)`, in any unit.
        weights: `(N,)` from 0 to 1.
        title: Shown above.
        names: Each point's, shown when the pointer rests on its disc. By default, its number.
        dlib: Whether the first 68 points are dlib's, and so are drawn as outlines. With exactly 68, they always are.
    """
    dlib = dlib or len(points) == len(DLIB_68)
    is_scan = len(points) == _BU4DFE_POINTS and not dlib
    flat = points[:, :2] * (1, -1 if is_scan else 1)  # a scan's y points up
    flat = flat - (flat.min(0) + flat.max(0)) / 2
    scale = _FACE_FILL * _FACE_PX / max(np.abs(flat).max(), 1e-9)
    x, y = (flat * scale + (_FACE_PX / 2, _FACE_PX / 2 + _HEADING_PX)).astype(float).T

    parts = [line(x[stroke], y[stroke], "#bbb", width=1) for stroke in _STROKES] if dlib else []
    largest = min(_LARGEST_DISC_PX, _DISCS_PX / math.sqrt(len(points)))
    for point, weight in enumerate(weights.tolist()):
        if not dlib:
            parts.append(tag("circle", cx=x[point], cy=y[point], r=1, fill="#777"))
        if weight > 0:
            name = tag("title", f"{names[point] if names else point}: {weight:.2f}")
            parts.append(tag("circle", name, cx=x[point], cy=y[point], r=largest * weight, fill=_RED, opacity="0.6"))
    heading = tag("text", title, x=_FACE_PX / 2, y=12, text_anchor="middle", font_weight="bold")
    return figure(_FACE_PX, _FACE_PX + _HEADING_PX, title, heading, *parts)


def sequence_plot(
    found: Intensity,
    time_s: np.ndarray,
    *,
    title: str = "Intensity",
    baseline: Tensor | None = None,
    units: Mapping[str, Intensity] = {},
) -> Figure:
    """Figure 4: one sequence's curves, beside the points with the highest weights. Below it, Figure 7 for its units.

    Args:
        found: From `estimate`.
        time_s: `(T,)`: the time of each of its rows.
        title: Shown above.
        baseline: `(V,)`: its curve by `global_pca`.
        units: The response of each action unit, by its name. The first twelve are drawn.
    """
    further = {"derivative": found.derivative / found.derivative.max().clamp_min(1e-9)}
    if baseline is not None:
        further["global PCA"] = baseline
    rows = [_sequence_row(title, found, time_s, further)]
    rows += [_sequence_row(unit, one, time_s, {}) for unit, one in list(units.items())[:_MOST_UNITS_SHOWN]]
    parts = []
    for place, (curves, weights) in enumerate(rows):
        top = _TOP_PX + place * _ROW_PX
        parts += [_placed(0, top, curves), _placed(_CHART_PX, top, weights)]
    return _sheet(_CHART_PX + _FACE_PX, _ROW_PX * len(rows), title, *parts)


def alignment_plot(alignments: Mapping[str, Aligned]) -> Figure:
    """Figure 5: the spread of the aligned responses under the template, for `alignments` by their methods' names."""
    panels = [_alignment_panel(name, aligned) for name, aligned in alignments.items()]
    parts = [_placed(place * _PANEL_PX, 0, *panel) for place, panel in enumerate(panels)]
    meanings = ("template", _RED), ("quartiles and middle 95% of sequences, by aligned frame", PALETTE[0])
    key = legend(meanings, _PANEL_LEFT_PX, _PANEL_ZERO_PX + 34)
    return _sheet(_PANEL_PX * len(panels), _PANEL_ZERO_PX + 42, "Aligned transitions", *parts, *key)


def clusters_plot(by_emotion: Mapping[str, Sequence[Subcluster]]) -> Figure:
    """Figure 6: the size, mean face and mean weights of each subcluster in `by_emotion`, with a row per emotion."""
    parts = []
    for row, (emotion, clusters) in enumerate(by_emotion.items()):
        for column, one in enumerate(clusters):
            drawn = _face(one.face, one.weights, f"{emotion}: {len(one.members)}")
            parts.append(_placed(column * _FACE_PX, _TOP_PX + row * _ROW_PX, drawn))
    columns = max(map(len, by_emotion.values()))
    return _sheet(_FACE_PX * columns, _ROW_PX * len(by_emotion), "Subclusters", *parts)


def units_plot(by_unit: Mapping[str, Sequence[UnitResponse]]) -> Figure:
    """Figure 8: the mean weights of each unit's responses in `by_unit`, above each method's mean error."""
    errors = {unit: np.mean([one.errors.tolist() for one in own], axis=0) for unit, own in by_unit.items()}
    px_per_error = _TALLEST_BAR_PX / max(np.max(list(errors.values())), 1e-9)
    parts = []
    for place, (unit, responses) in enumerate(by_unit.items()):
        row, column = divmod(place, _UNITS_PER_ROW)
        drawn = _unit_face(unit, responses), *_error_bars(errors[unit].tolist(), px_per_error)
        parts.append(_placed(column * _FACE_PX, 24 + row * _UNIT_ROW_PX, *drawn))
    names = [name.replace("_", " ").replace("pca", "PCA") for name in UNIT_METHODS]
    key = tag("text", "Squared error:", x=8, y=14), *legend(zip(names, PALETTE, strict=False), 96, 14)
    columns = min(max(len(by_unit), 3), _UNITS_PER_ROW)  # the key needs three
    rows = math.ceil(len(by_unit) / _UNITS_PER_ROW)
    return _sheet(_FACE_PX * columns, _HEADING_PX + _UNIT_ROW_PX * rows, "Action units", *parts, *key)


def _placed(x: float, y: float, *content: object) -> Markup:
    return tag("g", *content, transform=f"translate({x} {y})")


def _sheet(width: float, height: float, label: str, *content: object) -> Figure:
    """On white, as a file of its own may be opened on any background."""
    return figure(width, height, label, tag("rect", width=width, height=height, fill="#fff"), *content)


def _face(points: Tensor, weights: Tensor, title: str) -> Figure:
    return face(points.cpu().numpy(), weights.cpu().numpy(), title)


def _top_weights(found: Intensity) -> Tensor:
    return strongest(found.weights[None], TOP_QUARTER)[0]


def _sequence_row(title: str, found: Intensity, time_s: np.ndarray, further: dict[str, Tensor]) -> tuple[Figure, ...]:
    curves = {"intensity": found.response, "approximation": found.approximation} | further
    at_all_rows = {name: found.spread(values).cpu().numpy() for name, values in curves.items()}
    fullest = found.points[found.response.argmax()]
    return chart(title, time_s, at_all_rows, width=_CHART_PX), _face(fullest, _top_weights(found), "Top weights")


def _alignment_panel(name: str, aligned: Aligned) -> list[Markup]:
    def up(values: np.ndarray) -> np.ndarray:
        return _PANEL_ZERO_PX - _PANEL_RISE_PX * values

    def bars(lows: np.ndarray, highs: np.ndarray, width: float) -> Markup:
        path = "".join(f"M{at:.1f} {low:.1f}V{high:.1f}" for at, low, high in zip(x, lows, highs, strict=True))
        return tag("path", d=path, stroke=PALETTE[0], stroke_width=width)

    frames = len(aligned.template)
    x = np.linspace(_PANEL_LEFT_PX + 8, _PANEL_PX - 16, frames)
    drawn = [tag("text", f"{name}: error {aligned.mse:.3g}", x=_PANEL_LEFT_PX, y=16, font_weight="bold")]
    for level in (0, 0.5, 1):
        y = _PANEL_ZERO_PX - _PANEL_RISE_PX * level
        drawn.append(tag("path", d=f"M{_PANEL_LEFT_PX} {y}H{_PANEL_PX - 10}", stroke=FAINT))
        drawn.append(tag("text", level, x=_PANEL_LEFT_PX - 4, y=y + 4, text_anchor="end"))
    least, lower, upper, most = up(np.quantile(aligned.responses.cpu().numpy(), (0.025, 0.25, 0.75, 0.975), axis=0))
    drawn.append(bars(least, most, 1.0))
    drawn.append(bars(lower + 0.5, upper - 0.5, _BOXES_PX / frames))  # a box is at least a pixel high
    drawn.append(line(x, up(aligned.template.cpu().numpy()), _RED))
    labelled = [int(frame) for frame in ticks(0, frames - 1, 6) if frame % 1 == 0]
    return drawn + [tag("text", frame, x=x[frame], y=_PANEL_ZERO_PX + 14, text_anchor="middle") for frame in labelled]


def _unit_face(unit: str, responses: Sequence[UnitResponse]) -> Figure:
    """The mean of the responses that have the same points as the first."""
    alike = [one.found for one in responses if one.found.points.shape[1:] == responses[0].found.points.shape[1:]]
    weights = np.mean([_top_weights(one).tolist() for one in alike], axis=0)
    return face(full_faces(alike).mean(0).cpu().numpy(), weights, f"{unit}: {len(responses)}")


def _error_bars(errors: Sequence[float], px_per_error: float) -> list[Markup]:
    drawn = []
    for place, error in enumerate(errors):
        x = _BARS_LEFT_PX + _BAR_STEP_PX * place
        top = _BARS_ZERO_PX - px_per_error * error
        drawn.append(tag("rect", x=x, y=top, width=_BAR_PX, height=_BARS_ZERO_PX - top, fill=PALETTE[place]))
        drawn.append(tag("text", f"{error:.2f}", x=x + _BAR_PX // 2, y=top - 3, text_anchor="middle"))
    return drawn
