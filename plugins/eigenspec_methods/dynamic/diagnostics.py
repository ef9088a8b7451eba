"""The normality tests, outlier counts and rolling statistics of many windows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from eigenspec.plugin import Array, Rows, require_memory
from eigenspec_methods.dynamic import gaussian, sliding
from eigenspec_methods.dynamic.windows import Windows
from eigenspec_methods.timeseries.series import runs_of

TESTS = {
    "henze_zirkler": "Henze-Zirkler",
    "mardia_skewness": "Mardia's skewness",
    "mardia_kurtosis": "Mardia's kurtosis",
    "royston": "Royston",
}
# Beyond this, the whole data's Henze-Zirkler test is of a sample: its work grows with n².
MOST_PAIRED_ROWS = 5000
BATCH_PAIRS = 1 << 19


def fewest_rows(p: int) -> int:
    return max(4, p + 2)


def tested_rows(n: int, seed: int) -> dict[str, Array]:
    """The rows of the whole data that each test gets, where it cannot take them all."""
    limits = {"henze_zirkler": MOST_PAIRED_ROWS, "royston": gaussian.ROYSTON_ROWS[-1]}
    drawn = np.random.default_rng(seed).choice(n, min(n, MOST_PAIRED_ROWS), replace=False)
    return {test: np.sort(drawn[:most]) for test, most in limits.items()}


def pair_names(names: tuple[str, ...]) -> list[str]:
    return [" & ".join(sorted(pair)) for pair in combinations(names, 2)]


def _diagnose(quantile: float, job: tuple[Array, Array, int]) -> Array:
    """For windows of n rows: the statistics, the p-values, then the outlier counts."""
    x, starts, n = job
    samples = np.lib.stride_tricks.sliding_window_view(np.ascontiguousarray(x), n, axis=0)
    samples, p = samples.transpose(0, 2, 1)[starts], x.shape[1]
    z, correlation, usable = gaussian.whitened(samples)
    z, ordered = z[usable], gaussian.sorted_columns(samples[usable])
    outcomes = [
        gaussian.henze_zirkler(z),
        *gaussian.mardia(*gaussian.mardia_moments(z), n, p),
        gaussian.royston(ordered, correlation[usable]),
    ]
    far = gaussian.distances(z) > gaussian.distance_quantiles(quantile, n, p)
    found = np.full((len(starts), 2 * len(TESTS) + 1 + p), np.nan)
    found[usable] = np.column_stack(
        [
            *(outcome.statistic for outcome in outcomes),
            *(outcome.p_value for outcome in outcomes),
            far.sum(axis=1),
            gaussian.beyond_fences(ordered),
        ]
    )
    return found


def _equal_sized(windows: Windows, used: Array) -> Iterator[Array]:
    sizes = windows.rows
    used = used[np.argsort(sizes[used], kind="stable")]
    for run in runs_of(sizes[used]):
        most = max(1, BATCH_PAIRS // int(sizes[used[run.start]]) ** 2)
        yield from np.split(used[run], range(most, run.stop - run.start, most))


def diagnose(
    rows: Rows, windows: Windows, used: Array, quantile: float
) -> tuple[Array, Array, Array]:
    """Every window's statistics, p-values and outlier counts; NaN for those not `used`."""
    groups, jobs = list(_equal_sized(windows, used)), []
    for group in groups:
        start, stop = windows.start[group], windows.stop[group]
        jobs.append((windows.x[start.min() : stop.max()], start - start.min(), stop[0] - start[0]))
    parts = np.concatenate(rows.map(partial(_diagnose, quantile), jobs, "Testing windows"))
    found = np.full((len(windows.order), parts.shape[1]), np.nan)
    found[np.concatenate(groups)] = parts
    statistics, p_values, outliers = np.split(found, [len(TESTS), 2 * len(TESTS)], axis=1)
    return statistics, p_values, outliers


def _rolling(batch: sliding.Batch) -> Array:
    rows = batch.stop - batch.start
    means, scatter = sliding.moments(batch)
    spread, (i, j) = sliding.deviations(means, scatter, rows), np.triu_indices(len(means), 1)
    divisor = np.where(spread > 0, spread, np.nan)
    return np.concatenate([means, spread, scatter[i, j] / (rows - 1) / divisor[i] / divisor[j]])


def rolling(rows: Rows, windows: Windows, used: Array) -> list[Array]:
    """Every window's means, standard deviations and correlations, with windows on the last axis."""
    p = windows.x.shape[1]
    shape = (p * (p + 3) // 2, len(windows.order))
    require_memory(shape[0] * shape[1], "every window's correlations", "Use fewer columns.")
    batches = list(sliding.batches(windows.x, windows.start[used], windows.stop[used]))
    found = np.full(shape, np.nan)
    for part in rows.imap(_rolling, batches, "Windows"):
        at, used = np.split(used, [part.shape[1]])
        found[:, at] = part
    return np.split(found, [p, 2 * p])
