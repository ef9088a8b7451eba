"""What must not change a result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eigenspec.api.calls import load
from eigenspec.engine.chunk import Chunk
from eigenspec.engine.executor import Executor
from eigenspec.running.scoring import row_tables
from eigenspec.testing.cases import Case


class _Chopping(Executor):
    """Cuts each chunk into uneven ones, the first of a single row."""

    def scan(
        self,
        dataset: Any,
        columns: Any,
        work: Callable[[Chunk], Any],
        merge: Callable[[Any, Any], Any],
        *args: Any,
        **keywords: Any,
    ) -> Iterator[Any]:
        def in_pieces(chunk: Chunk) -> Any:
            if chunk.size < 4:
                return work(chunk)
            cuts = sorted({0, 1, 3, chunk.size // 3, chunk.size - 2, chunk.size})
            return reduce(merge, (work(chunk.take(slice(*ends))) for ends in pairwise(cuts)))

        return super().scan(dataset, columns, in_pieces, merge, *args, **keywords)


def chunking(case: Case) -> None:
    """Reading the rows in uneven chunks changes no table."""
    case.assert_same(case.refit(executor=_Chopping()).tables, "reading in chunks")


def row_order(case: Case) -> None:
    """Shuffling the rows changes no table."""
    shuffled = case.data.iloc[np.random.default_rng(0).permutation(len(case.data))]
    case.assert_same(case.refit(shuffled).tables, "shuffling the rows")


def column_order(case: Case) -> None:
    """Reversing the columns, in the data and in `columns`, changes no table."""
    backwards = list(case.fit.models[0].options.columns[::-1])
    fit = case.refit(case.data.iloc[:, ::-1], columns=backwards)
    case.assert_same(fit.tables, "reversing the columns")


def new_row_tables(case: Case) -> list[str]:
    tables = (table for model in case.fit.models for table in row_tables(model).values())
    return list(dict.fromkeys(table.name for table in tables if table.on_new_data))


def one_row(case: Case) -> None:
    """A row gets the same scores alone, among other rows, and as a fitted row."""
    fit, complete = case.fit, case.data.dropna(subset=case.used_columns)
    for name in new_row_tables(case):
        every = fit.transform(complete, name)
        alone = fit.transform(complete.iloc[[-1], ::-1], name)
        line = every[every.index.get_level_values(0) == complete.index[-1]]
        case.assert_same_table(line, alone, f"scoring one row alone changes `{name}`")
        if name in fit.tables and row_tables(fit.models[0])[name].source is None:
            fitted = fit.tables[name][every.columns]
            fitted = fitted[fitted.index.get_level_values(0).isin(complete.index)]
            case.assert_same_table(fitted, every, f"scoring the rows as new changes `{name}`")


def save_and_load(case: Case) -> None:
    """A saved fit has the same tables, and scores new rows in the same way."""
    with TemporaryDirectory() as folder:
        case.baseline.save(Path(folder, "results"), report=False)
        loaded = load(Path(folder, "results"))[case.method]
        stored = {"summary", *(name for model in case.fit.models for name in model.result.tables)}
        for name in stored:
            ours, theirs = case.fit.tables[name], loaded.tables[name]
            case.assert_same_table(ours, theirs, f"saving changes `{name}`")
        for name in new_row_tables(case):
            ours, theirs = (fit.transform(case.data, name) for fit in (case.fit, loaded))
            case.assert_same_table(ours, theirs, f"saving changes new rows' `{name}`")
