"""The plots of expression intensity: the paper's Figures 4 to 8."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from torch import Tensor

from torchmes.face.regions import DLIB_68
from torchmes.intensity.action_units import UNIT_METHODS, UnitResponse
from torchmes.intensity.alignment import Aligned
from torchmes.intensity.clusters import Subcluster, full_faces
from torchmes.intensity.record import Intensity
from torchmes.intensity.weights import strongest
from torchmes.report.svg import FAINT, PALETTE, Figure, chart, figure, legend, line, tag, ticks

_FACE_PX, _CHART_PX, _ROW_PX = 150, 560, 190
_MOST_UNITS_SHOWN, _UNITS_PER_ROW = 12, 6
_BU4DFE_POINTS = 83
_STROKES_68 = (
    *(list(range(first, last + 1)) for first, last in ((0, 16), (17, 21), (22, 26), (27, 30), (31, 35))),
    *([*range(first, last + 1), first] for first, last in ((36, 41), (42, 47), (48, 59), (60, 67))),
)


def _placed(x: float, y: float, *content: object) -> Markup:
    return tag("g", *content, transform=f"translate({x} {y})")


def _sheet(width: float, height: float, label: str, *content: object) -> Figure:
    """On white, as a file of its own may be opened on any background."""
    return figure(width, height, label, tag("rect", width=width, height=height, fill="#fff"), *content)


def face(
    points: np.ndarray, weights: np.ndarray, title: str, *, names: Sequence[str] = (), dlib: bool = False
) -> Figure:
    """`(N, 2 or 3)` points, with red discs that grow with their weights. `dlib`: the first 68 are dlib's."""
    dlib = dlib or len(points) == len(DLIB_68)
    flat = points[:, :2] * (1, -1 if len(points) == _BU4DFE_POINTS and not dlib else 1)  # a scan's y points up
    flat = flat - (flat.min(0) + flat.max(0)) / 2
    x, y = (flat * 0.43 * _FACE_PX / max(np.abs(flat).max(), 1e-9) + (_FACE_PX / 2, _FACE_PX / 2 + 16)).astype(float).T
    parts = [line(x[stroke], y[stroke], "#bbb", width=1) for stroke in _STROKES_68 if dlib]
    largest = min(7, 40 / len(points) ** 0.5)
    for point, weight in enumerate(weights.tolist()):
        name = tag("title", f"{names[point] if names else point}: {weight:.2f}")
        if not dlib:
            parts.append(tag("circle", cx=x[point], cy=y[point], r=1, fill="#777"))
        if weight > 0:
            parts.append(tag("circle", name, cx=x[point], cy=y[point], r=largest * weight, fill="#c00", opacity="0.6"))
    heading = tag("text", title, x=_FACE_PX / 2, y=12, text_anchor="middle", font_weight="bold")
    return figure(_FACE_PX, _FACE_PX + 16, title, heading, *parts)


def _face(points: Tensor, weights: Tensor, title: str) -> Figure:
    return face(points.cpu().numpy(), weights.cpu().numpy(), title)


def sequence_plot(
    found: Intensity,
    time_s: np.ndarray,
    *,
    title: str = "Intensity",
    baseline: Tensor | None = None,
    units: Mapping[str, Intensity] = {},
) -> Figure:
    """Figure 4, with global PCA as the `baseline`; below it, Figure 7 for each action unit."""
    curves = {"intensity": found.response, "approximation": found.approximation}
    curves["derivative"] = found.derivative / found.derivative.max().clamp_min(1e-9)
    rows = [(title, found, curves | ({} if baseline is None else {"global PCA": baseline}))]
    rows += [
        (unit, one, {"intensity": one.response, "approximation": one.approximation})
        for unit, one in list(units.items())[:_MOST_UNITS_SHOWN]
    ]
    parts = []
    for place, (name, one, shown) in enumerate(rows):
        spread = {label: one.spread(values).cpu().numpy() for label, values in shown.items()}
        weighted = _face(one.points[one.response.argmax()], strongest(one.weights[None], 0.25)[0], "Top weights")
        parts.append(_placed(0, 4 + place * _ROW_PX, chart(name, time_s, spread, width=_CHART_PX)))
        parts.append(_placed(_CHART_PX, 4 + place * _ROW_PX, weighted))
    return _sheet(_CHART_PX + _FACE_PX, _ROW_PX * len(rows), title, *parts)


def alignment_plot(alignments: Mapping[str, Aligned]) -> Figure:
    """Figure 5, for each method: the quartiles and the middle 95% of the aligned responses, under the template."""
    parts, width = [], 420
    for place, (name, aligned) in enumerate(alignments.items()):
        count = len(aligned.template)
        x = np.linspace(44, width - 16, count)
        bands = 190 - 160 * np.quantile(aligned.responses.cpu().numpy(), (0.025, 0.25, 0.75, 0.975), axis=0)
        drawn = [tag("text", f"{name}: error {aligned.mse:.3g}", x=36, y=16, font_weight="bold")]
        for value in (0, 0.5, 1):
            drawn.append(tag("path", d=f"M36 {190 - 160 * value}H{width - 10}", stroke=FAINT))
            drawn.append(tag("text", value, x=32, y=194 - 160 * value, text_anchor="end"))
        for (low, high), thickness in ((bands[[0, 3]], 1.0), (bands[[1, 2]] + ((0.5,), (-0.5,)), 240 / count)):
            bars = "".join(f"M{at:.1f} {a:.1f}V{b:.1f}" for at, a, b in zip(x, low, high, strict=True))
            drawn.append(tag("path", d=bars, stroke=PALETTE[0], stroke_width=thickness))
        drawn.append(line(x, 190 - 160 * aligned.template.cpu().numpy(), "#c00"))
        drawn += [
            tag("text", int(at), x=x[int(at)], y=204, text_anchor="middle")
            for at in ticks(0, count - 1, 6)
            if at % 1 == 0
        ]
        parts.append(_placed(place * width, 0, *drawn))
    key = legend(
        (("template", "#c00"), ("quartiles and middle 95% of sequences, by aligned frame", PALETTE[0])), 36, 224
    )
    return _sheet(width * len(alignments), 232, "Aligned transitions", *parts, *key)


def clusters_plot(by_emotion: Mapping[str, Sequence[Subcluster]]) -> Figure:
    """Figure 6: a row for each emotion, with each subcluster's size, mean face and mean weights."""
    parts = [
        _placed(column * _FACE_PX, 4 + row * _ROW_PX, _face(one.face, one.weights, f"{emotion}: {len(one.members)}"))
        for row, (emotion, clusters) in enumerate(by_emotion.items())
        for column, one in enumerate(clusters)
    ]
    return _sheet(_FACE_PX * max(map(len, by_emotion.values())), _ROW_PX * len(by_emotion), "Subclusters", *parts)


def units_plot(by_unit: Mapping[str, Sequence[UnitResponse]]) -> Figure:
    """Figure 8: each unit's mean weights, above each method's mean error."""
    errors = [np.mean([one.errors.tolist() for one in responses], axis=0) for responses in by_unit.values()]
    parts, scale, height = [], 90 / max(np.max(errors), 1e-9), 300
    for place, ((unit, responses), own) in enumerate(zip(by_unit.items(), errors, strict=True)):
        alike = [one.found for one in responses if one.found.points.shape[1:] == responses[0].found.points.shape[1:]]
        weights = np.mean([strongest(one.weights[None], 0.25)[0].tolist() for one in alike], axis=0)
        drawn: list[Markup] = [face(full_faces(alike).mean(0).cpu().numpy(), weights, f"{unit}: {len(responses)}")]
        for column, error in enumerate(own.tolist()):
            x, top = 22 + 36 * column, 280 - scale * error
            drawn.append(tag("rect", x=x, y=top, width=32, height=280 - top, fill=PALETTE[column]))
            drawn.append(tag("text", f"{error:.2f}", x=x + 16, y=top - 3, text_anchor="middle"))
        parts.append(_placed(place % _UNITS_PER_ROW * _FACE_PX, 24 + place // _UNITS_PER_ROW * height, *drawn))
    names = [name.replace("_", " ").replace("pca", "PCA") for name in UNIT_METHODS]
    key = tag("text", "Squared error:", x=8, y=14), *legend(zip(names, PALETTE, strict=False), 96, 14)
    width = _FACE_PX * min(max(len(by_unit), 3), _UNITS_PER_ROW)
    return _sheet(width, 16 + height * -(-len(by_unit) // _UNITS_PER_ROW), "Action units", *parts, *key)
