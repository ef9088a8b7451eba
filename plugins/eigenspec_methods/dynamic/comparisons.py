"""Static PCA beside dynamic PCA, and one transformation's diagnostics beside another's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenspec.plot import COLOURS, WIDTH, Canvas, shortened
from eigenspec.plugin import Comparison, Model, Table
lazy from eigenspec_methods.dynamic.diagnostics import TESTS

MOST_DRAWN = 30


def _comparable(models: Sequence[Model[Any]]) -> list[Model[Any]]:
    """The fits of pca and unrotated dpca that share their columns and scaling with the other."""
    static = [model for model in models if model.method == "pca"]
    dynamic = [m for m in models if m.method == "dpca" and m.options.rotation == "none"]

    def matching(these: list[Model[Any]], those: list[Model[Any]]) -> list[Model[Any]]:
        known = {(frozenset(model.options.columns), model.options.scale) for model in those}
        return [m for m in these if (frozenset(m.options.columns), m.options.scale) in known]

    return matching(dynamic, static) + matching(static, dynamic)


def _shares(model: Model[Any]) -> list[float]:
    """PC1's and PC2's shares, then the 5th and 95th percentiles of PC1's over the windows."""
    tables = model.result.tables
    if model.method == "pca":
        return [*[*tables["eigenvalues"]["proportion"], np.nan][:2], np.nan, np.nan]
    spread = np.nanquantile(tables["explained_variance"]["PC1"], [0.05, 0.95])
    return [*[*tables["overall"]["mean"], np.nan][:2], *spread]


def _static_table(models: Sequence[Model[Any]]) -> Table | None:
    if not (fits := _comparable(models)):
        return None
    first, second, low, high = np.transpose([_shares(model) for model in fits])
    return Table(
        {"analysis": [model.title for model in fits]},
        {
            "rows_used": [model.result.summary["rows_used"] for model in fits],
            "PC1": first,
            "PC2": second,
            "cumulative": first + second,
            "PC1_low": low,
            "PC1_high": high,
        },
        "Shares of the variance. For a dynamic fit they are means over its windows, with the "
        "5th and 95th percentiles of PC1's.",
        prominent=True,
    )


def _draw_static(canvas: Canvas, models: Sequence[Model[Any]]) -> str:
    every = _comparable(models)
    fits, at = every[:MOST_DRAWN], -np.arange(min(len(every), MOST_DRAWN))
    first, second, low, high = 100 * np.transpose([_shares(model) for model in fits])
    canvas.set_size_inches(WIDTH, 1.5 + 0.27 * len(fits))
    axes = canvas.subplots()
    axes.hlines(at, low, high, color=COLOURS[5], linewidth=6, label="PC1 in nine windows of ten")
    axes.plot(first, at, "o", color=COLOURS[0], label="PC1")
    axes.plot(first + second, at, "s", color=COLOURS[1], label="PC1 + PC2", clip_on=False)
    axes.set_yticks(at, [shortened(model.title, 40) for model in fits])
    axes.set(title="Static and dynamic PCA", xlabel="Variance explained (%)", xlim=(0, 100))
    axes.set_ylim(at[-1] - 0.6, 0.6)
    axes.grid(axis="x")
    canvas.legend(loc="outside lower center", ncols=3)
    return (
        "What the leading components explain in each static fit, and on average over the windows "
        "of each dynamic one." + f" The first {MOST_DRAWN} fits are shown." * (fits != every)
    )


def _normality_table(models: Sequence[Model[Any]]) -> Table | None:
    fits = [model for model in models if model.method == "normality"]
    if len({(model.id, str(model.variant)) for model in fits}) < 2:
        return None
    if all(model.options.window for model in fits):
        keys = {test: f"{test}_rejected_share" for test in TESTS} | {
            "outliers": "window_outlier_share"
        }
        caption = "The share of windows that each test rejects, and of rows that are outliers."
    else:
        keys = {f"{test}_p": f"{test}_p" for test in TESTS} | {"outliers": "outlier_share"}
        caption = "On the whole data: each test's p-value, and the share of rows that are outliers."
    return Table(
        {"analysis": [model.title for model in fits]},
        {name: [model.result.summary[key] for model in fits] for name, key in keys.items()},
        caption,
        prominent=True,
    )


STATIC_AND_DYNAMIC = Comparison("static_and_dynamic", _static_table, _draw_static)
NORMALITY_SIDE_BY_SIDE = Comparison("normality_side_by_side", _normality_table)
