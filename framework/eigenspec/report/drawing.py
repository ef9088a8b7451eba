"""Draws figures in the house style, without touching the user's Matplotlib settings."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure as Canvas

from eigenspec.contract.method import Figure
from eigenspec.plot import COLOURS
from eigenspec.report.maps import score_maps
from eigenspec.running.views import ModelView
lazy from eigenspec.report.canvas import NotebookFigure

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 9.5,
    "figure.titlesize": 11,
    "figure.labelsize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.linewidth": 0.7,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.axisbelow": True,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.4,
    "date.converter": "concise",
    # Users' column names are text, whatever dollar signs they hold.
    "text.parse_math": False,
    # The browser sets the text, so that any script shows, and files stay small.
    "svg.fonttype": "none",
    "svg.hashsalt": "eigenspec",
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}
UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": None}


class Drawn(NamedTuple):
    name: str
    title: str
    caption: str
    svg: bytes
    inches: float


@contextmanager
def house_style() -> Iterator[None]:
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def draw(paint: Callable[[Canvas], str]) -> tuple[Canvas, str]:
    with house_style():
        canvas = NotebookFigure.blank()
        return canvas, paint(canvas)


def draw_and_save(paint: Callable[[Canvas], str], stem: Path, forms: Sequence[str]) -> Drawn:
    canvas, caption = draw(paint)
    images = {form: io.BytesIO() for form in dict.fromkeys(["svg", *forms])}
    with house_style():
        for form, image in images.items():
            canvas.savefig(image, format=form, metadata=UNDATED[form])
    stem.parent.mkdir(parents=True, exist_ok=True)
    for form in forms:
        stem.with_name(f"{stem.name}.{form}").write_bytes(images[form].getvalue())
    title = canvas.get_suptitle() or "".join(axes.get_title() for axes in canvas.axes[:1])
    return Drawn(stem.name, title, caption, images["svg"].getvalue(), canvas.get_figwidth())


def available(figures: Sequence[Figure[Any]], view: ModelView) -> list[Figure[Any]]:
    if view.model.skipped:
        return []
    own = [f for f in figures if (view.has_rows or not f.needs_rows) and f.when(view.model)]
    return [*score_maps(view), *own]


def chosen(figures: Sequence[Figure[Any]], asked: Sequence[str] | None) -> list[Figure[Any]]:
    asked = ["default"] if asked is None else asked
    return [f for f in figures if {"all", f.name, "default" if f.default else f.name} & {*asked}]
