"""One table that sets the reductions of each response side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eigenspec.plot import COLOURS, WIDTH, Canvas, shortened
from eigenspec.plugin import Comparison, Model, Table, listed
from eigenspec_methods.common.wording import sentences
from eigenspec_methods.sdr.options import SdrOptions

MOST_BARS = 40
FIT_STATISTICS = ("terms", "adjusted_r2", "bic")
WEIGHTINGS = ("weights", "frequencies")


def _name(model: Model[Any]) -> str:
    """The id, with whatever tells this fit from others of the same response and group."""
    rest = [f"{key} = {model.labels[key]}" for key in model.variant if key != "response"]
    return f"{model.id} ({', '.join(rest)})" if rest else model.id


def _lines(models: Sequence[Model[Any]]) -> Iterator[dict[str, Any]]:
    """A line for each additive model, and for each reduction that none follows."""
    additive = [model for model in models if model.method == "additive"]
    followed = {(id(model.input), model.options.response) for model in additive}
    for model in models:
        if model.method == "additive":
            reduction = model.input
        elif isinstance(model.options, SdrOptions):
            reduction = model
            if (id(model), model.options.response) in followed:
                continue
        else:
            continue
        summary = model.result.summary
        yield {
            "response": model.options.response,
            "group": ", ".join(f"{by} = {level}" for by, level in model.group.items()),
            "reduction": _name(reduction) if reduction else "none",
            "model": "none" if reduction is model else _name(model),
            "components": reduction.result.summary.get("components") if reduction else None,
            **{name: summary.get(name) for name in (*FIT_STATISTICS, "rows_used")},
            **{name: getattr(model.options, name) for name in WEIGHTINGS},
        }


def response_of(reduction: Model[Any] | None) -> str | None:
    """The column that chose a reduction's directions, which flatters any later model of it."""
    return getattr(reduction.options, "response", None) if reduction else None


def _table(models: Sequence[Model[Any]]) -> Table | None:
    blocks: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for line in _lines(models):
        blocks.setdefault((line["response"], line["group"]), []).append(line)
    if all(len(block) < 2 for block in blocks.values()):
        return None
    lines = [
        line for block in blocks.values() for line in sorted(block, key=lambda x: x["bic"] is None)
    ]
    columns = {name: [line[name] for line in lines] for name in lines[0]}
    labels = {
        name: values
        for name in ("response", "group", "reduction", "model")
        if set(values := columns.pop(name)) - {"", "none"} or name == "response"
    }
    weightings = {
        name: [column or "none" for column in values]
        for name in WEIGHTINGS
        if any(values := columns.pop(name))
    }
    numbers = {
        name: np.array(values, float if None in values else None)
        for name, values in columns.items()
    }
    numbers = {name: values for name, values in numbers.items() if not np.isnan(values).all()}
    optimistic = dict.fromkeys(
        model.id
        for model in models
        if model.method == "additive" and response_of(model.input) == model.options.response
    )
    caption = sentences(
        "The dimension that each reduction kept and, where an additive model follows it, that "
        "model's fit. R² and BIC compare only among models of one response on the same rows, with "
        "the same weights. A lower BIC is then better.",
        f"Both are optimistic for {listed(optimistic)}, whose directions were chosen with the same "
        "response." * bool(optimistic),
    )
    return Table(labels, numbers | weightings, caption, prominent=True)


def _draw(canvas: Canvas, models: Sequence[Model[Any]]) -> str:
    table: Any = _table(models)
    fitted = "adjusted_r2" in table.values
    values = table["adjusted_r2" if fitted else "components"]
    shown = np.flatnonzero(np.isfinite(values))[:MOST_BARS]
    parts = [column for name, column in table.labels.items() if name != "model"]
    parts += [
        [f"weighted by {column}" * (column != "none") for column in table.values[name]]
        for name in WEIGHTINGS
        if name in table.values
    ]
    names = [": ".join(shortened(part[at], 24) for part in parts if part[at]) for at in shown]
    _, reduction = np.unique(table["reduction"][shown], return_inverse=True)
    canvas.set_size_inches(WIDTH, 1 + 0.25 * len(shown))
    axes = canvas.subplots()
    colours = [COLOURS[at % len(COLOURS)] for at in reduction]
    bars = axes.barh(range(len(shown)), values[shown], color=colours, tick_label=names)
    axes.bar_label(bars, fmt="%.3f" if fitted else "%d", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    measure = "Adjusted R² of the additive model" if fitted else "Directions kept"
    axes.set(title="Reductions side by side", xlabel=measure)
    return f"{measure}, for each response and reduction."


SIDE_BY_SIDE = Comparison("side_by_side", _table, _draw)
