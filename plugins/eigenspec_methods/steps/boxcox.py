"""Box-Cox powers by maximum likelihood."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from eigenspec.plugin import (
    Array,
    Check,
    Chunk,
    InputError,
    Model,
    Moments,
    Reference,
    Result,
    Rows,
    Step,
    Table,
    View,
    compare,
    counted,
    listed,
    narrow_columns,
    require_invertible,
    require_varying,
)
from eigenspec_methods.steps import boxcox_likelihood as likelihood
from eigenspec_methods.steps.log import ShiftedOptions, shifted

# If a typical x^λ is further than this from 1, x^λ − 1 loses its digits or nears overflow.
SMALLEST_TYPICAL, LARGEST_TYPICAL = 1e-6, 1e30
TOLERANCE = 1e-5


class BoxCoxOptions(ShiftedOptions):
    joint: bool = Field(
        False,
        description="Choose the powers together, for joint normality, from the complete rows.",
    )


@dataclass(frozen=True)
class _Logs:
    """One column's logarithms."""

    moments: Moments
    lowest: float
    highest: float

    def merge(self, other: _Logs) -> _Logs:
        extremes = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return _Logs(self.moments.merge(other.moments), *extremes)


def _summarise(options: BoxCoxOptions, chunk: Chunk) -> list[_Logs]:
    # This refuses infinite values by name.
    chunk.packed(options.columns).gaps(options.columns)
    frame, found = chunk.frame(options.columns).cast(pl.Float64), []
    for name in options.columns:
        logs = np.log(shifted(frame, name, options.shift).drop_nulls().to_numpy())
        extremes = logs.min(initial=np.inf), logs.max(initial=-np.inf)
        found.append(_Logs(Moments.of(logs[:, None]), *extremes))
    return found


def _learn(rows: Rows, options: BoxCoxOptions) -> Result:
    names, shift = options.columns, options.shift
    rows = rows.requiring(names) if options.joint else rows
    logs = rows.reduce(
        partial(_summarise, options), lambda a, b: list(map(_Logs.merge, a, b, strict=True))
    )
    n, mean, scatter, lowest, highest = np.transpose(
        [
            (c.moments.n, c.moments.mean[0], c.moments.scatter[0, 0], c.lowest, c.highest)
            for c in logs
        ]
    )
    if empty := [repr(name) for name, count in zip(names, n, strict=True) if not count]:
        raise InputError(f"no row has a value in {listed(empty)}. Leave it out.", "columns")
    require_varying(highest - lowest <= 1e-14 * np.maximum(1, np.abs(mean)), names)
    sd, reach = np.sqrt(scatter / n), np.maximum(highest - mean, mean - lowest)

    def centred(chunk: Chunk) -> list[Array]:
        columns = (np.log(chunk.column(name) + shift) for name in names)
        # A gap becomes zero, which adds nothing to any sum.
        return [np.where(np.isnan(t), 0, t - m) for t, m in zip(columns, mean, strict=True)]

    def separately(powers: Array) -> likelihood.Criterion:
        def sums(chunk: Chunk) -> Array:
            return np.array(
                list(map(likelihood.separate_sums, centred(chunk), powers, reach, strict=True))
            )

        return likelihood.separately(rows.total(sums) / n[:, None])

    def jointly(powers: Array) -> likelihood.Criterion:
        def of(chunk: Chunk) -> Moments:
            parts = zip(
                *map(likelihood.transformed, centred(chunk), powers, reach, strict=True),
                strict=True,
            )
            return Moments.of(np.concatenate(list(parts)).T)

        moments = rows.reduce(of, Moments.merge)
        require_invertible(moments.subset(range(len(names))), names)
        return likelihood.jointly(moments.covariance)

    found = likelihood.minimise(separately, np.zeros(len(names)), sd, reach)
    if options.joint:
        found = likelihood.minimise(jointly, found.powers, sd, reach)
    typical = found.powers * mean
    safe = (np.log(SMALLEST_TYPICAL) < typical) & (typical < np.log(LARGEST_TYPICAL))
    values = {
        "power": found.powers,
        "se": np.sqrt(2 * found.flatness / n),
        "divisor": np.where(safe, 1, np.exp(mean)),
    }
    caption = "Each x becomes (((x + shift)/divisor)^power − 1)/power, or its logarithm at 0."
    table = Table({"variable": list(names)}, values, caption, prominent=True)
    return Result(state={"powers": table, "converged": found.converged})


def _apply(frame: pl.DataFrame, model: Model[BoxCoxOptions], counts: Any) -> pl.DataFrame:
    table, options, columns = model.result.state["powers"], model.options, []
    learnt = dict(zip(table.labels["variable"], table.array, strict=True))
    for name in options.columns:
        power, _, divisor = learnt[name]
        logs = np.log(shifted(frame, name, options.shift).to_numpy() / divisor)
        with np.errstate(over="ignore"):
            values = np.expm1(power * logs) / power if power else logs
        columns.append(pl.Series(name, values, nan_to_null=True))
    return frame.with_columns(columns)


def _describe(model: Model[BoxCoxOptions], counts: Any) -> Result:
    options, state = model.options, model.result.state
    table = state["powers"]
    powers = [
        f"{name} ({p:z.2f})" for name, p in zip(table["variable"], table["power"], strict=True)
    ]
    divided = table["variable"][table["divisor"] != 1]
    result = Result(
        tables={"powers": table},
        summary={"converged": state["converged"]},
        finding=f"Raised {listed(powers, 6)} to their Box-Cox powers.",
        methods=f"We applied Box-Cox transformations to {counted(len(table), 'variable')}"
        f"{f', after adding {options.shift:g}' * bool(options.shift)}, with the powers chosen by "
        f"maximum likelihood for {'joint' if options.joint else 'marginal'} normality.",
        cautions=[] if state["converged"] else ["The search for the powers did not converge."],
    )
    note = f"Divided {listed(divided)} by the geometric mean first, to keep every digit."
    return replace(result, notes=[note]) if len(divided) else result


def _inputs(view: View[BoxCoxOptions]) -> dict[str, Any]:
    options = view.options
    return {"x": view.rows.array(options.columns) + options.shift, "joint": options.joint}


def _check(view: View[BoxCoxOptions], r: Mapping[str, Any]) -> list[Check]:
    powers = view.model.result.state["powers"]["power"]
    note = "Against stats::optim on the project's own R code for the joint likelihood."
    # A column that hardly varies says little about its power, whose scale is 1/sd(ln x).
    scale = np.maximum(1, 1 / np.asarray(r["sd"]))
    return [
        compare(
            "powers: power",
            powers,
            r["powers"],
            TOLERANCE,
            scale=scale,
            note=note * view.options.joint,
        )
    ]


BOXCOX = Step(
    title="Box-Cox transformation",
    options=BoxCoxOptions,
    learn=_learn,
    apply=_apply,
    describe=_describe,
    narrow=narrow_columns,
    reference=Reference(
        Path(__file__).with_suffix(".R"), "MASS::boxcox", _inputs, _check, ["MASS"]
    ),
    citations=[
        "Box, G. E. P. and Cox, D. R. (1964). An analysis of transformations. Journal of the Royal "
        "Statistical Society B 26, 211–252."
    ],
)
