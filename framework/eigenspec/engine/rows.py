"""The one way that a method reads its data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
lazy import polars as pl

from eigenspec.engine.chunk import ROW, Array, Chunk, Kind, joined_frames
from eigenspec.engine.dataset import Dataset, Part
from eigenspec.engine.labels import as_labels, in_label_order
from eigenspec.engine.moments import Moments, Weighting
from eigenspec.engine.passes import Answer, Passes, Request, Selection, Tally
from eigenspec.errors import InputError
from eigenspec.limits import require_memory
from eigenspec.wording import counted

UNWEIGHTED = Weighting()


class MatrixOnly(Dataset):
    """A correlation or covariance matrix that stands in for rows."""

    def __init__(self, names: Sequence[str], matrix: Array, rows: int, form: str) -> None:
        self.kinds, self.size_hint, self.form = dict.fromkeys(names, "number"), rows, form
        self.moments = Moments(rows, rows, np.zeros(len(names)), matrix * (rows - 1))

    def parts(self, columns: Sequence[str], grouped: bool = False) -> list[Part]:
        raise InputError(
            f"this needs the rows themselves, but `data` is a {self.form} matrix. "
            "Give the table of observations as `data`."
        )


@dataclass
class Usage:
    """The columns that a run uses: as labels, and in any other way."""

    labels: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    # Read by an expression, which converts whatever it is given.
    others: set[str] = field(default_factory=set)
    # Whether some analysis has `by`.
    grouped: bool = False
    # Whether more than one pass is certain.
    repeated: bool = False

    @property
    def wanted(self) -> set[str]:
        return self.labels | self.values | self.others


@dataclass
class Context:
    """What all the fits of a run share."""

    passes: Passes
    seed: int
    open: Callable[[Any], Dataset]
    usage: Usage
    ids: Sequence[str] = ()
    moments: dict[Hashable, list[tuple[tuple[str, ...], Selection, Answer]]] = field(
        default_factory=dict
    )


@dataclass(frozen=True)
class Rows:
    """The rows of one fit, which may be in memory, in files, or spread over a cluster.

    Rows that lack a value in any column that the options name are already dropped. Functions
    given to `reduce`, `total` and `map` run on other threads or machines: they may close over
    arrays and options, but not over this object.
    """

    dataset: Dataset
    context: Context
    # The dataset's columns that each chunk holds.
    columns: tuple[str, ...]
    selection: Selection = field(default_factory=Selection)
    # Columns that `selection.extend` adds.
    added: tuple[str, ...] = ()
    # The fitted `Model` that the spec's `input` names, whose scores those are.
    input: Any = None
    tallies: list[Tally] = field(default_factory=list)

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return self.dataset.kinds | dict.fromkeys(self.added, "number")

    @property
    def seed(self) -> int:
        """The spec's seed, which must drive every random choice."""
        return self.context.seed

    @property
    def size_hint(self) -> int:
        """About how many rows there are at most, without reading them."""
        return self.dataset.size_hint

    @property
    def matrix_form(self) -> str | None:
        """`correlation` or `covariance` when there are no rows and only `moments` works."""
        return self.dataset.form if isinstance(self.dataset, MatrixOnly) else None

    @property
    def ids(self) -> tuple[str, ...]:
        """The spec's `id` columns that the prepared data still has."""
        return tuple(name for name in self.context.ids if name in self.dataset.kinds)

    @property
    def wanted(self) -> frozenset[str]:
        """Every column that some step of the run uses."""
        return frozenset(self.context.usage.wanted)

    def requiring(self, columns: Iterable[str]) -> Rows:
        """The same data, dropping only the rows that lack one of `columns`."""
        return replace(self, selection=replace(self.selection, required=tuple(columns)))

    def open(self, file: Any) -> Rows:
        """The rows of another file, given by a `DataFile` option."""
        return Rows(self.context.open(file), self.context, ())

    def reduce[T](
        self,
        of: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        *,
        numbered: bool = False,
        key: Hashable | None = None,
    ) -> T:
        """One pass: `of` each chunk, joined in row order by `merge`, which may reuse its first
        argument. Fits that give an equal `key` on the same rows share the work.
        """
        columns = (*self.columns, ROW) if numbered else self.columns
        return self._accept(self._ask(columns, of, merge, key))

    def total[T](self, of: Callable[[Chunk], T], *, numbered: bool = False) -> T:
        """One pass that adds up an array, or a tuple of arrays, over the chunks."""
        return self.reduce(of, _add, numbered=numbered)

    def moments(self, columns: Sequence[str], weighting: Weighting = UNWEIGHTED) -> Moments:
        """Means and cross-products, computed once for all the fits on the same rows."""
        names = tuple(columns)
        if isinstance(self.dataset, MatrixOnly):
            self.tallies.append(Tally(self.size_hint, self.size_hint))
            return _subset(self.dataset.moments, tuple(self.dataset.kinds), names)
        require_memory(
            len(names) ** 2 * 4,
            f"a matrix of {len(names):,} by {len(names):,}",
            "Use fewer columns.",
        )
        required = set(self.selection.required)
        same_rows = (self.dataset, replace(self.selection, required=()), weighting)
        known = self.context.moments.setdefault(same_rows, [])
        for held, selection, (moments, tally) in known:
            # A wider set of columns kept the same rows if its extra columns had no gaps.
            if set(tally.missing) <= required <= set(selection.required) and {*names} <= {*held}:
                return _subset(self._accept((moments, tally)), held, names)
        of = partial(_moments, names, weighting)
        answer = self._ask(self.columns, of, Moments.merge, ("moments", names, weighting))
        known.append((names, self.selection, answer))
        return self._accept(answer)

    def count(self) -> int:
        return self.reduce(_size, _add, key="count")

    def levels(self, column: str) -> dict[str, int]:
        """The distinct values of a column as text, in order, with their numbers of rows."""
        answer = self._ask((*self.columns, column), partial(_levels, column), _add_counts, None)
        counts = self._accept(answer)
        return {level: counts[level] for level in in_label_order(counts)}

    def array(self, columns: Sequence[str]) -> Array:
        """All the rows as one float64 array, never to be written to. Refused if too large."""
        blocks = self._gather(columns, lambda chunk: chunk.matrix(columns))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def frame(self, columns: Sequence[str], *, numbered: bool = False) -> pl.DataFrame:
        """All the rows as one Polars frame. With `numbered`, it has the column `ROW` too."""
        names = list(dict.fromkeys([*columns, ROW] if numbered else columns))
        return joined_frames(self._gather(names, lambda chunk: chunk.frame(names))).rechunk()

    def map[Item, T](
        self, function: Callable[[Item], T], items: Sequence[Item], label: str
    ) -> list[T]:
        """Independent jobs, spread over threads or the cluster, with progress shown."""
        return list(self.imap(function, items, label))

    def imap[Item, T](
        self, function: Callable[[Item], T], items: Sequence[Item], label: str
    ) -> Iterator[T]:
        """`map`, giving each result in turn, so that they need not all be held at once."""
        return self.context.passes.executor.map(function, items, label)

    def _gather[T](self, columns: Sequence[str], part: Callable[[Chunk], T]) -> list[T]:
        def merge(held: tuple[int, list[T]], more: tuple[int, list[T]]) -> tuple[int, list[T]]:
            rows = held[0] + more[0]
            mend = "Put a `filter` or `sample` step first, or use fewer columns."
            require_memory(rows * len(columns), "holding all the rows at once", mend)
            return rows, held[1] + more[1]

        asked = (*self.columns, *(name for name in columns if name not in self.added))
        answer = self._ask(asked, lambda chunk: (chunk.size, [part(chunk)]), merge, None)
        return self._accept(answer)[1]

    def _ask[T](
        self,
        columns: tuple[str, ...],
        of: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        key: Hashable | None,
    ) -> Answer:
        shared = None if key is None else (self.selection, key)
        request = Request(self.selection, columns, of, merge, shared)
        return self.context.passes.answer(self.dataset, request)

    def _accept(self, answer: Answer) -> Any:
        value, tally = answer
        self.tallies.append(tally)
        if tally.used:
            return value
        if not tally.seen:
            raise InputError("no rows are left. Check the data and any `filter` step.")
        raise InputError(
            f"no rows are left: each of the {counted(tally.seen, 'row')} lacks a value that is "
            f"needed. Most often missing: {tally.worst(5)}. Leave such columns out."
        )


def _moments(names: tuple[str, ...], weighting: Weighting, chunk: Chunk) -> Moments:
    return weighting.moments(chunk, chunk.matrix(names))


def _subset(moments: Moments, held: tuple[str, ...], names: tuple[str, ...]) -> Moments:
    position = {name: at for at, name in enumerate(held)}
    return moments if held == names else moments.subset([position[name] for name in names])


def _size(chunk: Chunk) -> int:
    return chunk.size


def _levels(column: str, chunk: Chunk) -> Counter[str]:
    labels = as_labels(chunk.series(column)).alias("level").drop_nulls()
    return Counter(dict(labels.value_counts().iter_rows()))


def _add_counts(total: Counter[str], more: Counter[str]) -> Counter[str]:
    total.update(more)
    return total


def _add(a: Any, b: Any) -> Any:
    return tuple(map(_add, a, b, strict=True)) if isinstance(a, tuple) else a + b
