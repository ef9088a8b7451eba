"""A method with options and data to check it on, and how two of its fits are compared."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eigenspec.api.fits import Fit
from eigenspec.api.runs import Run
from eigenspec.contract.options import named_columns
from eigenspec.engine.chunk import Array
from eigenspec.engine.executor import Executor
from eigenspec.registry import registry
from eigenspec.running.files import Files
from eigenspec.running.session import Session
from eigenspec.spec.loader import load_spec

# Numbers this small beside the largest in their table are rounding noise.
NOISE = 1e-13
# A summary statistic nearer to zero than this is compared as if it were this large.
SMALL = 1e-4


def example_data(rows: int = 240, seed: int = 0) -> pd.DataFrame:
    """Simulated rows with a few gaps.

    `a` to `f` are correlated and in different units, and `y` depends on two combinations of them.
    `site` is text with three levels, each of which shifts `y`, and `time` is hourly.
    """
    generator = np.random.default_rng(seed)
    pattern = np.array([[0.9, 0.8, 0.7, 0.1, 0.2, 0.0], [0.1, 0.0, 0.3, 0.9, 0.7, 0.6]])
    z = generator.standard_normal((rows, 2)) @ pattern + 0.6 * generator.standard_normal((rows, 6))
    table = pd.DataFrame(z * [1, 2, 3, 0.5, 5, 10] + [50, 0, -20, 5, 1000, 0], columns=[*"abcdef"])
    table["y"] = z[:, 0] - z[:, 2] + 0.5 * z[:, 3] ** 2 + 0.3 * generator.standard_normal(rows)
    table["y"] += np.resize([-0.3, 0, 0.3], rows)
    table["site"] = np.resize(["north", "south", "west"], rows)
    table["time"] = pd.date_range("2024-01-01", periods=rows, freq="h")
    table.loc[7::101, "b"] = np.nan
    return table


class Case:
    """A method, its options as in a spec, and a pandas frame.

    Without `data`, it is `example_data()`, and `columns` defaults to `a` to `f`. `rtol` is
    how far two fits of the same rows may differ, relative to a column's largest magnitude.
    """

    def __init__(
        self,
        method: str,
        data: pd.DataFrame | None = None,
        *,
        rtol: float = 1e-8,
        **options: Any,
    ) -> None:
        self.method, self.rtol, self._given = method, rtol, options
        self.data = example_data() if data is None else data.reset_index(drop=True)
        self.options = {"columns": [*"abcdef"], **options} if data is None else options

    def __repr__(self) -> str:
        options = ",".join(f"{key}={value}" for key, value in self._given.items())
        return f"{self.method}({options})"

    @property
    def declared(self) -> Any:
        return registry().load("method", self.method)

    def run(self, data: Any = None, executor: Executor | None = None, **options: Any) -> Run:
        """A new fit, with other data or options if given."""
        analysis = {"method": self.method, **self.options, **options}
        spec = load_spec({"analyses": [analysis]})
        files = Files(executor or Executor(), spec.seed, spec.data)
        session = Session(spec, self.data if data is None else data, files)
        return Run(session.fit(), session)

    def refit(self, data: Any = None, executor: Executor | None = None, **options: Any) -> Fit:
        return self.run(data, executor, **options)[self.method]

    @cached_property
    def baseline(self) -> Run:
        return self.run()

    @cached_property
    def fit(self) -> Fit:
        return self.baseline[self.method]

    @property
    def used_columns(self) -> list[str]:
        """Every column that the options name."""
        return list(named_columns(self.fit.models[0].options))

    def assert_same(self, other: Mapping[str, pd.DataFrame], change: str) -> None:
        """The tables are the baseline's, whatever the order of their lines and columns."""
        tables = self.fit.tables
        require({*tables} == {*other}, f"{change} gives the tables {[*other]}, not {[*tables]}")
        for name in tables:
            self.assert_same_table(tables[name], other[name], f"{change} changes `{name}`")

    def assert_same_table(self, ours: pd.DataFrame, other: pd.DataFrame, problem: str) -> None:
        same_shape = ours.shape == other.shape and {*ours.columns} == {*other.columns}
        require(same_shape, f"{problem}: {_outline(other)} in place of {_outline(ours)}")
        ours, other = ours.sort_index(kind="stable"), other.sort_index(kind="stable")
        require(ours.index.tolist() == other.index.tolist(), f"{problem}: its labels differ")
        sizes = {column: np.abs(_numbers(ours[column])) for column in ours}
        largest = {
            column: size.max(initial=0, where=np.isfinite(size)) for column, size in sizes.items()
        }
        noise = NOISE * max(largest.values(), default=0)
        for column in ours:
            mine, theirs = ours[column], other[column]
            # A column of mixed statistics, as in the summary, has no scale in common.
            mixed = mine.dtype == object
            scale = np.maximum(sizes[column], SMALL) if mixed else largest[column]
            margin = np.nan_to_num(self.rtol * scale + noise * (not mixed), posinf=0)
            close = np.isclose(_numbers(mine), _numbers(theirs), rtol=0, atol=margin)
            wrong = ~(close | (mine == theirs) | (mine.isna() & theirs.isna())).to_numpy()
            if wrong.any():
                at = wrong.argmax()
                raise AssertionError(
                    f"{problem}: {column} at {ours.index[at]} is {theirs.iloc[at]}, "
                    f"not {mine.iloc[at]}"
                )


def _numbers(column: pd.Series) -> Array:
    """NaN for text and times, which must be equal and not just close."""
    if column.dtype.kind in "Mm":
        return np.full(len(column), np.nan)
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def _outline(table: pd.DataFrame) -> str:
    return f"{len(table)} lines of {list(table.columns)}"


def require(holds: object, problem: str) -> None:
    """An assertion that `python -O` keeps."""
    if not holds:
        raise AssertionError(problem)
