"""Drawing helpers that give every method's figures the same look. Part of the plugin API.

Matplotlib is imported only when something is drawn, so figure modules cost nothing to import.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
lazy import textalloc
lazy from matplotlib import colormaps
lazy from matplotlib.colors import LinearSegmentedColormap, ListedColormap, LogNorm, to_rgba

from eigenspec.engine.chunk import Array

# Were these lazy, a plugin's `from eigenspec.plot import Axes` would import Matplotlib.
if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas
else:
    Axes = Canvas = Any

__all__ = ["COLOURS", "DIVERGING", "FEW_DOTS", "GREY", "MOST_DOTS", "SEQUENTIAL", "WIDTH",
           "Axes", "Canvas", "arrows", "heatmap", "label_points", "panels", "points",
           "shortened"]  # fmt: skip

# Okabe and Ito's palette, and colour maps that readers with any colour vision can order.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
GREY = "#6b7280"
LEADER = "#374151"
DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis"

# Inches. The report shows a figure of this width at its natural size.
WIDTH = 7.2

FEW_DOTS = 300
MOST_DOTS = 3000
MOST_TICKS = 60
MOST_PRINTED_CELLS = 400
# A name more lines of text than this from its arrow would be read as another's.
MOST_LINES_AWAY = 5


def shortened(name: object, most: int = 30) -> str:
    """A label cut in the middle, since both ends tend to tell names apart."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"


def panels(
    canvas: Canvas, count: int, across: int = 3, height: float = 2.4, **share: Any
) -> list[Axes]:
    """`count` axes in rows of `across`, with the canvas sized to hold them."""
    across = min(across, count)
    down = -(-count // across)
    canvas.set_size_inches(WIDTH, 0.5 + height * down)
    axes = list(canvas.subplots(down, across, squeeze=False, **share).flat)
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def points(axes: Axes, x: Array, y: Array, colour: str = COLOURS[0], size: float = 6) -> None:
    """Dots, or their density once there are too many to tell apart."""
    if len(x) <= MOST_DOTS:
        few = len(x) < FEW_DOTS
        axes.scatter(x, y, s=size * (2.4 if few else 1), color=colour, alpha=0.7 if few else 0.4,
                     linewidths=0, rasterized=not few)  # fmt: skip
        return
    finite = np.isfinite(x) & np.isfinite(y)
    # Cells of about the same size on the page, however many panels share it.
    # Fewer rows need larger cells, or most would hold one row and no density would show.
    bins = int(np.clip(min(axes.bbox.width / axes.figure.dpi * 22, len(x) ** 0.5), 30, 110))
    counts, across, up = np.histogram2d(x[finite], y[finite], bins=bins)
    shades = LinearSegmentedColormap.from_list("", [to_rgba(colour, 0.25), to_rgba(colour, 0.95)])
    axes.imshow(
        np.ma.masked_equal(counts.T, 0),
        cmap=shades,
        norm=LogNorm(1, max(2, counts.max())),
        extent=(across[0], across[-1], up[0], up[-1]),
        origin="lower",
        aspect="auto",
        interpolation="none",
    ).sticky_edges.x.clear()


def arrows(
    axes: Axes, tips: Array, shades: Array | None = None, top: float = 1, colour: str = COLOURS[1]
) -> Any:
    """Arrows from the origin, in one colour or darker as `shades` rise from 0 to `top`."""
    origin = np.zeros(len(tips))
    shape: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches",
                             "width": 0.014, "headwidth": 4.5, "zorder": 3}  # fmt: skip
    if shades is None:
        return axes.quiver(origin, origin, *tips.T, color=colour, **shape)
    # The map's yellow end would vanish on white.
    scale = ListedColormap(colormaps[SEQUENTIAL](np.linspace(0.9, 0, 64)))
    return axes.quiver(origin, origin, *tips.T, shades, cmap=scale, clim=(0, top), **shape)


def heatmap(
    canvas: Canvas,
    values: Array,
    rows: Sequence[str],
    columns: Sequence[str],
    legend: str,
    limit: float | None = None,
) -> Axes:
    """Signed values on a scale from −limit to limit, printed in the cells if there is room."""
    limit = limit or float(np.nanmax(np.abs(values))) or 1.0
    down, across = min(len(rows), MOST_TICKS), min(len(columns), MOST_TICKS)
    slanted = max(map(len, columns)) > 5 or across > 10
    margin = 0.05 * min(30, max(map(len, columns))) * slanted
    canvas.set_size_inches(min(WIDTH, 3.4 + 0.6 * across), min(9, 1.3 + margin + 0.26 * down))
    axes = canvas.subplots()
    image = axes.imshow(values, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto",
                        interpolation="none")  # fmt: skip
    canvas.colorbar(image, ax=axes, label=legend, shrink=0.85, aspect=25).outline.set_visible(False)
    for axis, names in ((axes.xaxis, columns), (axes.yaxis, rows)):
        shown = range(0, len(names), -(-len(names) // MOST_TICKS))
        size = 8.5 if len(shown) <= 30 else 6
        axis.set_ticks(shown, [shortened(names[at]) for at in shown], fontsize=size)
    if slanted:
        axes.tick_params(axis="x", labelrotation=45 if across <= 30 else 90,
                         labelrotation_mode="xtick")  # fmt: skip
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    # The type size at which five characters fit a cell, once names and the scale have their room.
    room = canvas.get_figwidth() - 1.3 - 0.065 * max(len(shortened(name)) for name in rows)
    size = min(8, 20 * room / across)
    if values.size <= MOST_PRINTED_CELLS and size >= 5:
        digits = 2 if limit < 10 else 0 if limit >= 100 else 1
        for (row, column), value in np.ndenumerate(values):
            if np.isfinite(value):
                axes.text(
                    column, row, f"{value:z.{digits}f}".replace("-", "−"),
                    ha="center", va="center", in_layout=False, fontsize=size,
                    color="white" if abs(value) > 0.6 * limit else "black",
                )  # fmt: skip
    return axes


class _DataCoordinates:
    """An axes' own coordinates, in the form that textalloc and Matplotlib take from map tools."""

    def _as_mpl_transform(self, axes: Axes) -> Any:
        return axes.transData


def _settle_ticks(axes: Axes) -> None:
    """Keeping the aspect moves the limits, and a tick that appeared late would find no margin."""
    if axes.get_adjustable() == "datalim":
        axes.apply_aspect()
        (low, high), ticks = sorted(axes.get_ylim()), axes.get_yticks()
        axes.set_yticks(ticks[np.abs(ticks - (low + high) / 2) < 0.48 * (high - low)])


def _places_beyond(tips: Array, widths: Array, height: float) -> Array:
    """The inner ends of labels that keep their arrows' order from top to bottom on each side.

    All is in pixels from the origin.
    """
    places = np.empty_like(tips)
    for side, own in ((1, tips[:, 0] >= 0), (-1, tips[:, 0] < 0)):
        at = np.flatnonzero(own)[np.argsort(tips[own, 1], kind="stable")]
        across, up, steps = side * tips[at, 0], tips[at, 1], height * np.arange(len(at))
        # Halfway between pushing crowded labels up and pushing them down.
        slack = up - steps
        raised, lowered = np.maximum.accumulate(slack), np.minimum.accumulate(slack[::-1])[::-1]
        for one, level in zip(at, steps + (raised + lowered) / 2, strict=True):
            # The stretch of each arrow that lies at this label's height.
            shares = (level + np.array([[-0.5], [0.5]]) * height) / np.where(up == 0, 1e-9, up)
            met = (shares.max(axis=0) >= 0) & (shares.min(axis=0) <= 1)
            starts, ends = np.sort(shares.clip(0, 1), axis=0)[:, met] * across[met]
            inner = abs(tips[one, 0]) + height / 2
            for start, end in sorted(zip(starts, ends, strict=True)):
                if start < inner + widths[one]:
                    inner = max(inner, end + height / 2)
            places[one] = side * inner, level
    return places


def _label_beyond(
    axes: Axes, xy: Array, names: Sequence[str], colours: Sequence[str], **style: Any
) -> bool:
    """Puts each name beyond its arrow's tip, if all of them then lie near it and in the axes."""
    texts = [
        axes.text(0, 0, name, color=colour, va="center", in_layout=False, zorder=5, **style)
        for name, colour in zip(names, colours, strict=True)
    ]
    widths, heights = np.transpose([text.get_window_extent().size for text in texts])
    origin, height = axes.transData.transform((0, 0)), 1.15 * heights.max()
    tips = axes.transData.transform(xy) - origin
    inner = _places_beyond(tips, widths, height)
    strayed = np.hypot(*(inner - tips).T).max() > MOST_LINES_AWAY * height
    outer = inner + np.column_stack([np.sign(inner[:, 0]) * widths, np.sign(inner[:, 1]) * heights])
    if strayed or not all(axes.bbox.contains(*corner) for corner in outer + origin):
        for text in texts:
            text.remove()
        return False
    for text, tip, at in zip(
        texts, xy, axes.transData.inverted().transform(inner + origin), strict=True
    ):
        text.set(position=at, ha="left" if tip[0] >= 0 else "right")
        axes.plot(*np.transpose([tip, at]), color=LEADER, linewidth=0.4, zorder=4, scalex=False,
                  scaley=False)  # fmt: skip
    return True


def label_points(
    axes: Axes,
    x: Array,
    y: Array,
    names: Sequence[str],
    colour: str | Sequence[str] = "black",
    arrows: bool = False,
    backed: bool = False,
) -> None:
    """Name points without overlap. Call it last: it fixes the layout.

    With `arrows`, labels also keep clear of the lines from the origin to the points.
    `backed` puts them on white, to be read over a cloud of points.
    """
    canvas: Any = axes.get_figure(root=True)
    if canvas.get_layout_engine() is not None:
        canvas.get_layout_engine().execute(canvas)
        if axes.get_adjustable() == "datalim":
            for panel in canvas.axes:
                _settle_ticks(panel)
            canvas.get_layout_engine().execute(canvas)
        canvas.set_layout_engine(None)
    axes.apply_aspect()
    extras: dict[str, Any] = {}
    if backed:
        extras["bbox"] = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6}
    narrow = axes.bbox.width / canvas.dpi < 3.6
    names, size = [shortened(name, 16 if narrow else 24) for name in names], 7 if narrow else 8
    colours = [colour] * len(names) if isinstance(colour, str) else list(colour)
    if arrows and names:
        if _label_beyond(axes, np.column_stack([x, y]), names, colours, size=size, **extras):
            return
        extras |= {"x_lines": [[0, at] for at in x], "y_lines": [[0, at] for at in y]}
    # Naming the transform spares a redrawing of the whole figure for each panel.
    textalloc.allocate(
        axes, x, y, names, x_scatter=x, y_scatter=y, textsize=size,
        textcolor=colours, linecolor=LEADER,
        linewidth=0.4, margin=0.008 if narrow else 0.006, min_distance=0.012,
        max_distance=0.45, nbr_candidates=500, transform=_DataCoordinates(),
        in_layout=False, zorder=5, plot_kwargs={"zorder": 4}, **extras,
    )  # fmt: skip
