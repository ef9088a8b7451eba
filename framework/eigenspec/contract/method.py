"""What a plugin declares: a method, a preparation step or a file reader."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

lazy import polars as pl
lazy from matplotlib.figure import Figure as Canvas

from eigenspec.contract.checks import Check
from eigenspec.contract.options import DataFile, Options
from eigenspec.contract.result import Model, Result, Table
from eigenspec.engine.chunk import Chunk, Kind
from eigenspec.engine.rows import Rows


class View[OptionsT: Options](Protocol):
    """A fitted model with its data, as figures and R references see it."""

    @property
    def model(self) -> Model[OptionsT]: ...

    @property
    def options(self) -> OptionsT: ...

    @property
    def result(self) -> Result: ...

    @property
    def rows(self) -> Rows:
        """All the rows that were fitted. Each call on it is a pass: figures use `sample`."""

    @property
    def sample(self) -> Rows:
        """Those rows in memory, or a random sample of at most 50,000 of them."""

    @property
    def sample_note(self) -> str:
        """A sentence for the caption if `sample` is not all the rows, else empty."""

    def row_table(self, name: str, beside: Sequence[str] = ()) -> pl.DataFrame:
        """A per-row table for a sample of its rows, with the data's columns `beside` it."""


def always(model: Model[Any]) -> bool:
    return True


@dataclass(frozen=True)
class Figure[OptionsT: Options]:
    """`draw` fills a Matplotlib figure and returns its caption, which is also its alt text."""

    name: str
    draw: Callable[[Canvas, View[OptionsT]], str]
    # Whether the report shows it without being asked.
    default: bool = True
    needs_rows: bool = False
    when: Callable[[Model[OptionsT]], bool] = always


@dataclass(frozen=True)
class RowTable[OptionsT: Options]:
    """A table with a line per row. It is streamed when asked for and never stored in the fit.

    `compute` gives its columns for a chunk, which may have no rows.
    """

    name: str
    compute: Callable[[Model[OptionsT], Chunk], Mapping[str, Any]]
    # The columns that it needs. Rows that lack one of `required` (default: all) get no line.
    reads: Callable[[Model[OptionsT]], Sequence[str]]
    required: Callable[[Model[OptionsT]], Sequence[str]] | None = None
    when: Callable[[Model[OptionsT]], bool] = always
    # A `DataFile` option whose rows it describes, with their preparation replayed, in place of
    # the fitted rows. If that option is not set, the table exists only for new data.
    source: str | None = None
    # Whether `apply` and `transform` give it for new data. `transform` returns the first such.
    on_new_data: bool = True
    # Columns of the data to show after the keys and ids, such as a time.
    carries: Callable[[Model[OptionsT]], Sequence[str]] = lambda model: ()
    # Its numeric columns. With them, a table called `scores` can be a later analysis's `input`.
    names: Callable[[Model[OptionsT]], Sequence[str]] = lambda model: ()


@dataclass(frozen=True)
class Reference[OptionsT: Options]:
    """How R computes the same thing.

    `script` defines `reference <- function(inputs)`, which returns a named list of numbers,
    text, matrices and such lists. `inputs` gives that function's argument, and `check` compares
    what came back. A table that no check names gets the verdict `no reference`.
    """

    script: Path
    # What the report credits, such as `stats::prcomp`.
    call: str
    inputs: Callable[[View[OptionsT]], Mapping[str, Any]]
    check: Callable[[View[OptionsT], Mapping[str, Any]], Sequence[Check]]
    packages: Sequence[str] = ()
    when: Callable[[Model[OptionsT]], bool] = always


@dataclass(frozen=True)
class Comparison:
    """Sets analyses side by side. Both functions get every fitted model of the run.

    `table` returns None when there is nothing to compare.
    """

    name: str
    table: Callable[[Sequence[Model[Any]]], Table | None]
    draw: Callable[[Canvas, Sequence[Model[Any]]], str] | None = None


@dataclass(frozen=True, kw_only=True)
class Declared[OptionsT: Options]:
    """What methods and steps have in common."""

    title: str
    options: type[OptionsT]
    figures: Sequence[Figure[OptionsT]] = ()
    reference: Reference[OptionsT] | None = None
    # A function gives the sources that only some fits use.
    citations: Sequence[str | Callable[[Model[OptionsT]], Sequence[str]]] = ()

    def cited(self, model: Model[OptionsT]) -> list[str]:
        groups = ([entry] if isinstance(entry, str) else entry(model) for entry in self.citations)
        return [text for group in groups for text in group]


@dataclass(frozen=True, kw_only=True)
class Method[OptionsT: Options](Declared[OptionsT]):
    fit: Callable[[Rows, OptionsT], Result]
    # Beyond `scores`, which comes from the result's projection unless one here has that name.
    row_tables: Sequence[RowTable[OptionsT]] = ()
    comparisons: Sequence[Comparison] = ()


@dataclass(frozen=True)
class Changes:
    """What a step does to the table's columns, known before any row is read."""

    # Columns that it adds or overwrites.
    writes: Mapping[str, Kind] = field(default_factory=dict)
    # Columns that it uses beyond those its options name. Numbers that are also ids come as text.
    reads: Sequence[str] = ()
    # Columns that it matches as labels, such as join keys.
    labels: Sequence[str] = ()
    # The only columns that survive, besides `writes`. None keeps all.
    keeps: Sequence[str] | None = None
    # What identifies a row from here on, if the step reshapes the table.
    keys: Sequence[str] | None = None
    # Whether more columns come from the data, as in a pivot. Needs `whole_table`.
    open_ended: bool = False
    # Whether it needs the column `ROW`.
    numbered: bool = False


def rewrites_columns(rows: Rows, options: Any) -> Changes:
    return Changes(writes=dict.fromkeys(options.columns, "number"))


def narrow_columns(model: Model[Any], needed: Set[str]) -> Any:
    """The `narrow` of a step that rewrites each of its `columns` by itself."""
    columns = tuple(name for name in model.options.columns if name in needed)
    return model.options.model_copy(update={"columns": columns})


@dataclass(frozen=True, kw_only=True)
class Step[OptionsT: Options](Declared[OptionsT]):
    """A preparation step.

    `apply` changes a frame, and passes on any column that it does not know. It may count things
    in its third argument; `describe` gets the totals and returns the result to report, whose
    state must stay that of `learn`.
    """

    apply: Callable[[pl.DataFrame, Model[OptionsT], Counter[Hashable]], pl.DataFrame]
    describe: Callable[[Model[OptionsT], Counter[Hashable]], Result]
    changes: Callable[[Rows, OptionsT], Changes] = rewrites_columns
    # Learns from the rows, none of which are dropped for gaps, what `apply` needs on new data too.
    learn: Callable[[Rows, OptionsT], Result] | None = None
    # Whether `apply` needs all the rows at once, instead of a chunk at a time.
    whole_table: bool = False
    # Options that write only the given columns, so that new data may lack what the rest needs.
    narrow: Callable[[Model[OptionsT], Set[str]], OptionsT] | None = None
    # Whether it must run on new data even if it writes no column that is needed, as a filter must.
    selects_rows: Callable[[OptionsT], bool] = lambda options: False


@dataclass(frozen=True)
class Reader:
    """Reads one file whole, as a typed frame or as UTF-8 CSV, and says how it did.

    CSV goes through the same search for the header and the same number parsing as a CSV file.
    A column with value labels is a struct of `code` and `label`.
    """

    read: Callable[[Path, DataFile], tuple[pl.DataFrame | bytes, Sequence[str]]]
