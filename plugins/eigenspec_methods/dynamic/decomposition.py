"""Decomposes every window of a series, and keeps nothing of its rows."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenspec.plugin import Array, InputError, Rows, require_memory
from eigenspec_methods.dynamic import components, sliding
from eigenspec_methods.dynamic.components import Components
from eigenspec_methods.dynamic.windows import Windows, windows_of

USUAL_COMPONENTS = 5


class Decomposed(NamedTuple):
    """One window for each stamp, in order of time. See `Windows` for the arrays."""

    components: Components
    times: Array
    rows: Array
    reach: Array
    position: Array
    # The windows that have a result, in order of cycle position and then time.
    fitted: Array
    # How many windows had enough complete rows.
    covered: int
    complete_rows: int
    repeated: int


def decomposed(rows: Rows, options: Any) -> Decomposed:
    windows = windows_of(rows, options)
    count = _count(options, windows)
    covered = windows.covered(options, max(3, count + 1), "keep fewer `components`")
    used = windows.order[covered[windows.order]]
    found = _components(rows, options, windows, used, count)
    fitted = used[~np.isnan(found.shares[used, 0])]
    if not len(fitted):
        fullest = windows.rows.argmax()
        flat = np.ptp(windows.x[windows.start[fullest] : windows.stop[fullest]], axis=0).argmin()
        raise InputError(
            f"every window has a constant column, such as {options.columns[flat]!r}. Leave it out "
            "of `columns`, or lengthen `window`.",
            "columns",
        )
    return Decomposed(
        found, windows.times, windows.rows, windows.reach, windows.position, fitted,
        len(used), len(windows.x), windows.line.repeated,
    )  # fmt: skip


def _count(options: Any, windows: Windows) -> int:
    p = len(options.columns)
    if p < 2:
        raise InputError("dpca needs at least two columns.", "columns")
    if (options.components or 0) > p:
        raise InputError(
            f"`components` is {options.components}, but there are only {p} variables.", "components"
        )
    fewest = int(np.ceil(options.min_coverage * windows.expected.max()))
    return options.components or max(1, min(p, USUAL_COMPONENTS, fewest - 1))


def _components(rows: Rows, options: Any, windows: Windows, used: Array, count: int) -> Components:
    """Those of the windows `used`, spread out over all of them."""
    total, p = len(windows.order), len(options.columns)
    require_memory(
        total * p * (count + 2), "the windows' directions", "Use fewer `components` or columns."
    )
    seed = rows.seed if options.rotation == "varimax" else None
    job = partial(components.decompose, count=count, scale=options.scale, seed=seed)
    batches = list(sliding.batches(windows.x, windows.start[used], windows.stop[used]))
    return components.spread_out(rows.imap(job, batches, "Windows"), used, (total, p, count))
