"""Charts in inline SVG. Their colours and type are in `report.css`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.markup import Content, Element, tag

_COLUMN, _CHARACTER = 96, 6.2  # pixels: a twelfth of the page, and a tick label's mean letter
_MOST_POINTS = 300


@dataclass(frozen=True)
class Axis:
    """A linear scale."""

    label: str
    low: float = 0.0
    high: float = 1.0
    whole: bool = False
    """Whether only whole numbers get ticks."""

    @classmethod
    def over(cls, label: str, *values: Any, whole: bool = False) -> Axis:
        """One with room for all the finite values."""
        every = np.concatenate([np.ravel(part) for part in values]).astype(np.float64)
        finite = every[np.isfinite(every)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        is_flat = high - low <= 1e-9 * abs(high)
        margin = (abs(high) / 10 or 1.0) if is_flat else (high - low) / 25
        return cls(label, low - margin, high + margin, whole)

    def ticks(self, most: int) -> dict[float, str]:
        """Round values and their labels."""
        least = max((self.high - self.low) / most, self.whole)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(n * unit for n in (1, 2, 5, 10) if n * unit >= least * (1 - 1e-9))
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return {n * step: _tick(n * step, step) for n in range(first, last + 1)}

    def share(self, values: Any) -> Any:
        """How far along the axis the values are."""
        return (np.asarray(values, np.float64) - self.low) / (self.high - self.low)


class Chart:
    """Two axes to draw on, for a card of `span` twelfths. A `style` is a class of the CSS."""

    def __init__(self, x: Axis, y: Axis, span: int = 3, height: int = 215) -> None:
        self.x, self.y, width, ticks = x, y, width_of(span), y.ticks(6)
        self.left = 24 + _CHARACTER * max(map(len, ticks.values()), default=1)
        self.right, self.top, self.bottom = width - 10, 8, height - 36
        self.svg = _canvas(width, height, f"{y.label} against {x.label}")
        for value, label in ticks.items():
            at = float(self._y(value))
            self._add("path", d=f"M{self.left:.1f} {at:.1f}H{self.right}", class_="grid")
            self._add("text", label, x=self.left - 6, y=at + 3.5, text_anchor="end")
        room = (self.right - self.left) / (_CHARACTER * max(map(len, x.ticks(5).values())) + 14)
        for value, label in x.ticks(min(max(int(room), 3), 2 * span)).items():
            self._add("text", label, x=self._x(value), y=self.bottom + 15, text_anchor="middle")
        self._add("path", d=f"M{self.left:.1f} {self.bottom}H{self.right}", class_="axis")
        middle = {"text_anchor": "middle", "class_": "label"}
        self._add("text", cut(x.label, 36), x=(self.left + self.right) / 2, y=height - 3, **middle)
        turn = f"translate(10 {(self.top + self.bottom) / 2}) rotate(-90)"
        self._add("text", cut(y.label, 28), transform=turn, **middle)

    def line(self, x: Any, y: Any, style: str = "c0", filled: bool = False) -> None:
        """A line through the finite points, thinned to those that show."""
        points = self._points(x, y)
        if len(points) > _MOST_POINTS:
            way = np.r_[0, np.abs(np.diff(points, axis=0)).sum(axis=1).cumsum()]
            kept = way.searchsorted(np.linspace(0, way[-1], _MOST_POINTS))
            points = points[np.unique(kept.clip(max=len(points) - 1))]
        if len(points) < 2:
            return self.dots(x, y, style)
        path = "M" + " ".join(f"{a:.1f},{b:.1f}" for a, b in points)
        if filled:
            self._add("path", d=f"{path}V{self.bottom}H{points[0, 0]:.1f}Z", class_=f"area {style}")
        self._add("path", d=path, class_=f"line {style}")

    def dots(self, x: Any, y: Any, style: str = "c0", radius: Any = 3.0, tip: str = "") -> None:
        """A dot for each finite point. `tip` shows under the pointer."""
        circles = [
            tag("circle", cx=f"{a:.1f}", cy=f"{b:.1f}", r=radius) for a, b in self._points(x, y)
        ]
        self._add("g", tag("title", tip) if tip else None, circles, class_=f"dots {style}")

    def columns(self, edges: np.ndarray, heights: np.ndarray, style: str = "c0") -> None:
        """A histogram."""
        lefts, widths, base = self._x(edges), np.diff(self._x(edges)), float(self._y(0))
        bars = [
            tag("rect", x=left, y=top, width=0.88 * width, height=base - top)
            for left, width, top in zip(lefts, widths, self._y(heights), strict=False)
        ]
        self._add("g", bars, class_=f"columns {style}")

    def guide(self, x: Sequence[float], y: Sequence[float]) -> None:
        """A dashed line to compare with."""
        self.line(x, y, "guide")

    def _x(self, values: Any) -> Any:
        return self.left + self.x.share(values) * (self.right - self.left)

    def _y(self, values: Any) -> Any:
        return self.bottom - self.y.share(values) * (self.bottom - self.top)

    def _points(self, x: Any, y: Any) -> np.ndarray:
        points = np.column_stack([self._x(x), self._y(y)])
        return points[np.isfinite(points).all(axis=1)]

    def _add(self, name: str, *content: Content, **attributes: object) -> None:
        self.svg.append(tag(name, *content, **attributes))


def heat_map(
    shades: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    span: int,
    texts: Sequence[Sequence[str]],
    sides: tuple[str, str],
    largest_cell: float = 84,
) -> Element:
    """A grid of shades from 0 to 1. `texts` stand in the cells that have room, and are their tips.

    `sides` names the rows and the columns.
    """
    most = 9 if span < 5 else 16
    row_names, column_names = ([cut(name, most) for name in names] for names in (rows, columns))
    left, longest = 26 + _CHARACTER * max(map(len, row_names)), max(map(len, column_names))
    size = min((width_of(span) - left - 4) / len(columns), 480 / len(rows), float(largest_cell))
    left = max(left, (width_of(span) - size * len(columns) + left) / 2 - 4)
    is_level = _CHARACTER * longest < size
    bottom = size * len(rows)
    height = bottom + (38 if is_level else 28 + _CHARACTER * longest)
    svg = _canvas(width_of(span), height, f"{sides[0]} against {sides[1]}")
    usual = 14 if size > 50 else 10
    for (i, j), shade in np.ndenumerate(shades):
        x, y, text = left + j * size, i * size, texts[i][j]
        tip = tag("title", f"{rows[i]} \u2192 {columns[j]}: {text}") if shade else None
        box = {"x": x + 0.5, "y": y + 0.5, "width": size * 0.95, "height": size * 0.95}
        opacity = round(0.04 + 0.96 * float(shade), 2)
        svg.append(tag("rect", tip, **box, rx=size / 14, fill_opacity=opacity, class_="cell"))
        if text and (font := min(usual, 1.6 * size / len(text))) >= 7:
            ink, style = f"count{' on-dark' * bool(shade > 0.7)}", f"font-size:{font:.1f}px"
            at = {"x": x + size / 2, "y": y + size / 2 + font / 3}
            svg.append(tag("text", text, **at, class_=ink, style=style))
    small = f"font-size:{size * 0.9:.1f}px" if size < 11 else None
    for i, name in enumerate(row_names):
        at = {"x": left - 6, "y": (i + 0.5) * size + 3.5}
        svg.append(tag("text", name, **at, text_anchor="end", style=small))
    for j, name in enumerate(column_names):
        x = left + (j + 0.5) * size
        place = f"translate({x:.1f} {bottom + 15:.1f})"
        place = place if is_level else f"translate({x + 3.5:.1f} {bottom + 6:.1f}) rotate(-90)"
        anchor = "middle" if is_level else "end"
        svg.append(tag("text", name, transform=place, text_anchor=anchor, style=small))
    middle = {"text_anchor": "middle", "class_": "label"}
    edge = left - 16 - _CHARACTER * max(map(len, row_names))
    turn = f"translate({edge:.1f} {bottom / 2:.1f}) rotate(-90)"
    svg.append(tag("text", sides[0], transform=turn, **middle))
    svg.append(tag("text", sides[1], x=left + size * len(columns) / 2, y=height - 3, **middle))
    return svg


def bar(value: float, scale: Axis, spread: float = 0.0, mark: float | None = None) -> Element:
    """A bar from 0 for a table's cell, with a whisker of `spread` and a tick at `mark`."""
    svg = tag("svg", class_="bar", aria_hidden="true")

    def span(start: float, end: float, style: str, y: int, height: int) -> None:
        if math.isfinite(start + end):
            low, high = np.sort(100 * scale.share([start, end]).clip(0, 1))
            box = {"x": f"{low:.2f}%", "width": f"{max(high - low, 0.6 * (style == 'mark')):.2f}%"}
            svg.append(tag("rect", **box, y=y, height=height, rx=min(height // 4, 2), class_=style))

    span(scale.low, scale.high, "track", 2, 10)
    span(0, value, "fill", 2, 10)
    if spread:
        span(value - spread, value + spread, "whisker", 6, 2)
    if mark is not None:
        span(mark, mark, "mark", 0, 14)
    return svg


def width_of(span: int) -> int:
    """The room inside a card, in pixels."""
    return _COLUMN * span - 48


def cut(text: str, most: int) -> str:
    """`text` in at most this many characters."""
    return text if len(text) <= most else f"{text[: most - 1]}\u2026"


def _canvas(width: float, height: float, label: str) -> Element:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag("svg", viewBox=box, role="img", aria_label=label, class_="chart")


def _tick(value: float, step: float) -> str:
    if value == 0:
        return "0"
    if not 1e-4 <= step < 1e12:
        return f"{value:.12g}"
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if step >= size:
            return f"{value / size:,.0f}{suffix}"
    return f"{value:,.{max(-math.floor(math.log10(step) + 1e-9), 0)}f}"
