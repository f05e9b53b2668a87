"""Small SVG drawings. A report holds thousands, and Matplotlib would take longer over them than spotting does."""

import base64
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from markupsafe import Markup, escape

from torchmes.io.files import write_text

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
KIND_COLOURS = {"micro": "#d55e00", "macro": "#0072b2"}
INK, FAINT = "#333", "#ddd"
LINE_PX = 14
"""The height of a line of text."""

# The layout, chosen by eye.
_CURVE_COLOURS = (*PALETTE, INK, "#8c564b", "#7b3294", "#808000", "#999", "#e7298a")
_FONT_PX, _LETTER_PX = 11, 5.8  # the second is a usual letter's width
_SWATCH_PX, _KEY_GAP_PX = 9, 22
_LEFT_PX, _RIGHT_PX, _TOP_PX, _BOTTOM_PX = 46, 14, 20, 36  # a chart's margins
_PX_PER_TIME_TICK, _MOST_VALUE_TICKS = 65, 4
_HEADROOM = 1.05
_LEAST_RANGE = 1e-3  # of an axis, so that a flat curve has one


class Figure(Markup):
    """An SVG document, which a notebook shows as it is."""

    def _repr_svg_(self) -> str:
        return str(self)

    def save(self, path: Path | str) -> None:
        """Write it to the file at `path`."""
        write_text(Path(path), self)


def tag(name: str, *content: object, **attributes: object) -> Markup:
    """The element `name`. `content` and `attributes` are escaped unless they are `Markup`; `a_b` stands for `a-b`."""
    pairs = "".join(f' {key.replace("_", "-")}="{_text_of(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{pairs}>{''.join(map(escape, content))}</{name}>")


def _text_of(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.1f}"
    return value if isinstance(value, int) else escape(value)


def figure(width: float, height: float, label: str, *content: object, scales: bool = True) -> Figure:
    """A whole drawing.

    Args:
        width: In pixels.
        height: In pixels.
        label: What it shows, for a screen reader.
        *content: Its elements.
        scales: On a narrow page, whether all of it shrinks. Otherwise only what is placed in percent moves closer.
    """
    size = {"width": width, "height": height} | ({"viewBox": f"0 0 {width} {height}"} if scales else {})
    style = {"font_family": "sans-serif", "font_size": _FONT_PX, "fill": INK}
    namespace = "http://www.w3.org/2000/svg"
    return Figure(tag("svg", *content, xmlns=namespace, role="img", aria_label=label, **size, **style))


def jpeg_image(content: bytes, width: int, height: int) -> Markup:
    """The JPEG file `content`, held in the drawing itself and shown at `width` by `height` pixels."""
    address = Markup(f"data:image/jpeg;base64,{base64.b64encode(content).decode()}")
    return tag("image", href=address, width=width, height=height)


def line(x: np.ndarray, y: np.ndarray, colour: str, *, width: float = 1.5, **attributes: object) -> Markup:
    """A line of `colour` and `width` through the `(N,)` pixels `x` and `y`, with further `attributes`. NaN is a gap."""
    steps = []
    pen = "M"
    for across, down in zip(x.tolist(), y.tolist(), strict=True):
        if math.isnan(down):
            pen = "M"
        else:
            steps.append(f"{pen}{across:.1f} {down:.1f}")
            pen = "L"
    return tag("path", d="".join(steps), fill="none", stroke=colour, stroke_width=width, **attributes)


def ticks(low: float, high: float, most: int) -> np.ndarray:
    """Round values from `low` to `high`, with at `most` so many steps between them.

    >>> ticks(0, 61, 8).tolist()
    [0.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0]
    """
    tiny = 1e-9
    least_step = max(high - low, tiny) / most
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least_step)
    multiples = np.arange(math.ceil(low / step - tiny), math.floor(high / step + tiny) + 1)
    return (multiples * step).round(9) + 0.0  # which turns -0.0 into 0.0


def legend(entries: Iterable[tuple[str, str]], x: float, y: float) -> list[Markup]:
    """One line of `entries`, each a name and its colour, from the pixel `x`, `y` on."""
    parts = []
    for name, colour in entries:
        parts.append(tag("rect", x=x, y=y - _SWATCH_PX + 1, width=_SWATCH_PX, height=_SWATCH_PX, fill=colour))
        parts.append(tag("text", name, x=x + _SWATCH_PX + 3, y=y))
        x += _key_px(name)
    return parts


def _key_px(name: str) -> float:
    return _KEY_GAP_PX + _LETTER_PX * len(name)


def _wrapped(colours: Mapping[str, str], width: float) -> list[list[tuple[str, str]]]:
    """The entries of a legend, in lines that fit into `width`."""
    lines: list[list[tuple[str, str]]] = [[]]
    used = 0.0
    for name, colour in colours.items():
        if used and used + _key_px(name) > width:
            lines.append([])
            used = 0.0
        lines[-1].append((name, colour))
        used += _key_px(name)
    return lines


def thinned(x: np.ndarray, y: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At `most` so many of the `(N,)` points `x` and `y`, keeping the largest of each bin so that no peak is lost."""
    starts = np.arange(0, len(x), math.ceil(len(x) / most))
    return x[starts], np.fmax.reduceat(y, starts)


def chart(
    title: str,
    time_s: np.ndarray,
    curves: Mapping[str, np.ndarray],
    *,
    span_s: Sequence[float] = (),
    dashed: Collection[str] = (),
    width: int = 380,
    height: int = 180,
) -> Figure:
    """Curves over time.

    Args:
        title: Shown above them.
        time_s: `(T,)`
        curves: `(T,)` each, by name. NaN is a gap.
        span_s: An event's onset, apex and offset, which are shaded and marked.
        dashed: The names of curves through which another may show.
        width: In pixels.
        height: In pixels, with one line of legend. Further lines add to it.
    """
    left, right = _LEFT_PX, width - _RIGHT_PX
    top, bottom = _TOP_PX, height - _BOTTOM_PX
    values = np.concatenate([[0.0], *curves.values()])
    low = float(np.nanmin(values))
    high = max(float(np.nanmax(values)) * _HEADROOM, _LEAST_RANGE)
    first_s = float(time_s[0])
    last_s = max(float(time_s[-1]), first_s + _LEAST_RANGE)

    def across(times: object) -> np.ndarray:
        return np.interp(np.asarray(times, float), (first_s, last_s), (left, right))

    def up(amounts: np.ndarray) -> np.ndarray:
        return bottom + (amounts - low) * (top - bottom) / (high - low)

    parts = [tag("text", title, x=8, y=12, font_weight="bold")]
    if len(span_s):
        onset, apex, offset = across(span_s).tolist()
        parts.append(tag("rect", x=onset, y=top, width=offset - onset, height=bottom - top, fill="#fbf0d0"))
        parts.append(tag("path", d=f"M{apex:.1f} {top}V{bottom}", stroke="#a88", stroke_dasharray="3 3"))
    levels = ticks(low, high, _MOST_VALUE_TICKS)
    for level, y in zip(levels.tolist(), up(levels).tolist(), strict=True):
        parts.append(tag("path", d=f"M{left} {y:.1f}H{right}", stroke=FAINT))
        parts.append(tag("text", f"{level:g}", x=left - 4, y=y + 4, text_anchor="end"))
    moments = ticks(first_s, last_s, width // _PX_PER_TIME_TICK)
    for moment, x in zip(moments.tolist(), across(moments).tolist(), strict=True):
        parts.append(tag("text", f"{moment:g} s", x=x, y=bottom + LINE_PX, text_anchor="middle"))

    colours = dict(zip(curves, cycle(_CURVE_COLOURS)))
    for name in sorted(curves, key=lambda name: name in dashed):
        xs, ys = thinned(across(time_s), up(curves[name]), 2 * width)
        dashes = {"stroke_dasharray": "5 5"} if name in dashed else {}
        parts.append(line(xs, ys, colours[name], width=1.5, **dashes))
    key_lines = _wrapped(colours, width)
    for number, entries in enumerate(key_lines):
        parts += legend(entries, 8, height - 5 + number * LINE_PX)
    return figure(width, height + (len(key_lines) - 1) * LINE_PX, title, *parts)
