"""Which pass of a repeated hour a row is in, where only the order of the rows can say."""

from __future__ import annotations

import polars as pl

from eigenspec.plugin import Array

# A series is in order if this share of its steps go one way. It may span several files.
NEARLY_ALL = 0.9


def second_passes(
    clock: pl.Series, twofold: pl.Series, series: Array, moved: bool = False
) -> tuple[pl.Series, list[str]]:
    """Marks those of the `twofold` times that came second. Also gives the dates of any guesses.

    Where a series goes back once, over stamps that it has had, the second pass begins. Elsewhere
    it holds the second row with each stamp. An hour with no stamp twice keeps its place on the
    clock in either pass, so that is a guess only if its rows are to be `moved`.
    """
    rows = _oldest_first(clock, twofold, series)
    date, stamp = pl.col("clock").dt.date(), pl.struct("series", "clock")
    hour, step, twice = pl.struct("series", date), pl.col("step"), pl.col("twice")
    rows = rows.with_columns(
        step=pl.col("clock").to_physical().diff().over(hour).fill_null(1),
        twice=stamp.is_duplicated(),
    )
    goes_back, overlaps = (step < 0).any().over(hour), twice.any().over(hour)
    turns_once = pl.col("ordered") & goes_back & overlaps & ((step <= 0).sum().over(hour) == 1)
    after_turn = (step < 0).cum_sum().over(hour) > 0
    again = pl.when(turns_once).then(after_turn).otherwise(~stamp.is_first_distinct())
    in_pairs = pl.col("ordered") & ~goes_back & twice.all().over(hour)
    guessed = pl.when(overlaps).then(~turns_once & ~in_pairs).otherwise(moved)
    marks = pl.repeat(False, len(clock), eager=True).scatter(rows.filter(again)["index"], True)
    return marks, rows.filter(guessed).select(date.unique().cast(str)).to_series().to_list()


def _oldest_first(clock: pl.Series, twofold: pl.Series, series: Array) -> pl.DataFrame:
    """The twofold rows, with those of a newest-first series reversed."""
    rows = pl.DataFrame({"series": series, "clock": clock}).with_row_index()
    step, index = pl.col("clock").to_physical().diff(), pl.col("index").cast(pl.Int64)
    share_back = (step.filter(step != 0) < 0).mean().over("series").fill_null(0)
    rows = rows.with_columns(share_back=share_back).filter(twofold)
    falling, rising = pl.col("share_back") >= NEARLY_ALL, 1 - pl.col("share_back") >= NEARLY_ALL
    rows = rows.with_columns(ordered=falling | rising)
    return rows.sort(pl.when(falling).then(-index).otherwise(index))
