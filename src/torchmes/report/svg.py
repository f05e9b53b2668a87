"""Small SVG drawings. A report holds thousands, and Matplotlib would take longer over them than spotting does."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup, escape

from torchmes.io.files import write_text

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
KIND_COLOURS = {"micro": "#d55e00", "macro": "#0072b2"}
INK, FAINT = "#333", "#ddd"


class Figure(Markup):
    """An SVG document, which a notebook shows as it is."""

    def _repr_svg_(self) -> str:
        return str(self)

    def save(self, path: Path | str) -> None:
        write_text(Path(path), self)


def tag(name: str, *content: object, **attributes: object) -> Markup:
    """An element. Content and attributes are escaped unless they are `Markup`; `a_b` stands for `a-b`."""
    values = {key: round(value, 1) if isinstance(value, float) else value for key, value in attributes.items()}
    pairs = "".join(f' {key.replace("_", "-")}="{escape(value)}"' for key, value in values.items())
    return Markup(f"<{name}{pairs}>{''.join(map(escape, content))}</{name}>")


def figure(width: float, height: float, label: str, *content: object) -> Figure:
    size = {"viewBox": f"0 0 {width} {height}", "width": width, "height": height}
    style = {"font_family": "sans-serif", "font_size": 11, "fill": INK}
    return Figure(
        tag("svg", *content, xmlns="http://www.w3.org/2000/svg", role="img", aria_label=label, **size, **style)
    )


def jpeg_image(content: bytes, width: int, height: int) -> Markup:
    return tag("image", href=f"data:image/jpeg;base64,{base64.b64encode(content).decode()}", width=width, height=height)


def line(x: np.ndarray, y: np.ndarray, colour: str, *, width: float = 1.5) -> Markup:
    """NaN leaves a gap."""
    steps, pen = [], "M"
    for a, b in zip(x.tolist(), y.tolist(), strict=True):
        if not math.isnan(b):
            steps.append(f"{pen}{a:.1f} {b:.1f}")
        pen = "M" if math.isnan(b) else "L"
    return tag("path", d="".join(steps), fill="none", stroke=colour, stroke_width=width)


def ticks(low: float, high: float, most: int) -> np.ndarray:
    """Round values between two bounds.

    >>> ticks(0, 61, 8).tolist()
    [0.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0]
    """
    least = max(high - low, 1e-9) / most
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10.0 ** math.floor(math.log10(least))) >= least)
    return (np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step).round(9) + 0.0


def legend(entries: Iterable[tuple[str, str]], x: float, y: float) -> list[Markup]:
    parts = []
    for name, colour in entries:
        parts += [tag("rect", x=x, y=y - 8, width=9, height=9, fill=colour), tag("text", name, x=x + 12, y=y)]
        x += 22 + 5.8 * len(name)
    return parts


def thinned(x: np.ndarray, y: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` points, keeping the largest of each bin so that no peak is lost."""
    starts = np.arange(0, len(x), -(-len(x) // most))
    return x[starts], np.fmax.reduceat(y, starts)


def chart(
    title: str,
    time_s: np.ndarray,
    curves: Mapping[str, np.ndarray],
    *,
    span_s: Sequence[float] = (),
    width: int = 380,
    height: int = 180,
) -> Figure:
    """Curves over time. `span_s` is an event's onset, apex and offset, which are shaded and marked."""
    left, right, top, bottom = 46, width - 14, 20, height - 36
    values = np.concatenate([[0.0], *curves.values()])
    low, high = float(np.nanmin(values)), max(float(np.nanmax(values)) * 1.05, 1e-3)
    first, last = float(time_s[0]), max(float(time_s[-1]), float(time_s[0]) + 1e-3)

    def across(times: object) -> np.ndarray:
        return np.interp(np.asarray(times, float), (first, last), (left, right))

    def up(amounts: np.ndarray) -> np.ndarray:
        return bottom + (amounts - low) * (top - bottom) / (high - low)

    parts = [tag("text", title, x=left, y=12, font_weight="bold")]
    if len(span_s):
        onset, apex, offset = across(span_s).tolist()
        parts.append(tag("rect", x=onset, y=top, width=offset - onset, height=bottom - top, fill="#fbf0d0"))
        parts.append(tag("path", d=f"M{apex:.1f} {top}V{bottom}", stroke="#a88", stroke_dasharray="3 3"))
    for value in ticks(low, high, 4):
        parts.append(tag("path", d=f"M{left} {up(value):.1f}H{right}", stroke=FAINT))
        parts.append(tag("text", f"{value:g}", x=left - 4, y=float(up(value)) + 4, text_anchor="end"))
    parts += [
        tag("text", f"{at:g} s", x=float(across(at)), y=bottom + 14, text_anchor="middle")
        for at in ticks(first, last, width // 65)
    ]
    colours = dict(zip(curves, PALETTE, strict=False))
    parts += [line(*thinned(across(time_s), up(curves[name]), 2 * width), colour) for name, colour in colours.items()]
    return figure(width, height, title, *parts, *legend(colours.items(), 8, height - 5))
