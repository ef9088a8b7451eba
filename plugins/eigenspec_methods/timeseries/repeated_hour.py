"""Which pass of a repeated hour a row is in, where only the order of the rows can say."""

from __future__ import annotations

import polars as pl

from eigenspec.plugin import Array

# A series is in order if this share of its steps go one way. It may span several files.
NEARLY_ALL = 0.9


def second_passes(
    clock: pl.Series, twofold: pl.Series, series: Array, moved: bool
) -> tuple[pl.Series, int]:
    """Marks those of the `twofold` times that came second, and counts the hours that are guesses.

    The second pass begins where a series turns back. If no single turn shows, as when the rows are
    sorted by their stamps, it holds the second of each stamp. A lone stamp reads the same in
    either pass, unless it is to be `moved`.
    """
    rows = pl.DataFrame({"series": series, "clock": clock, "twofold": twofold}).with_row_index()
    step, inside = pl.col("clock").to_physical().diff(), pl.col("twofold")
    outer = step.filter((step != 0) & ~(inside & inside.shift()))
    rows = rows.with_columns(back=(outer < 0).mean().over("series").fill_null(0.5)).filter(inside)
    newest_first, index = pl.col("back") >= NEARLY_ALL, pl.col("index").cast(pl.Int64)
    ordered = newest_first | (1 - pl.col("back") >= NEARLY_ALL)
    rows = rows.sort(pl.when(newest_first).then(-index).otherwise(index))

    hour, stamp = pl.struct("series", pl.col("clock").dt.date()), pl.struct("series", "clock")
    rows = rows.with_columns(turns=(step <= 0).fill_null(False).cum_sum().over(hour))
    turned = ordered & (pl.col("turns").max().over(hour) == 1)
    again = pl.when(turned).then(pl.col("turns") == 1).otherwise(~stamp.is_first_distinct())
    guessed = pl.when(stamp.is_duplicated()).then(~ordered).otherwise(~turned & moved)
    marks = pl.repeat(False, len(clock), eager=True).scatter(rows.filter(again)["index"], True)
    return marks, rows.select(hour.filter(guessed).n_unique()).item()
