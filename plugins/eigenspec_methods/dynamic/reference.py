"""What the references of dpca and normality share: which windows R gets, and how it finds them."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenspec.plugin import Array, View
from eigenspec_methods.timeseries.series import timeline
from eigenspec_methods.timeseries.spans import Span, commonest_step


def sampled(view: View[Any], total: int, most: int) -> Array:
    """The windows that R checks: all, or a seeded sample."""
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(view.model.seed).choice(total, most, replace=False))


def sample_note(checked: int, total: int) -> str:
    if checked == total:
        return f"On all {total:,} windows."
    return f"On a seeded sample of {checked:,} of the {total:,} windows."


def window_inputs(view: View[Any], times: Array) -> dict[str, Any]:
    """The whole series, from which R picks the rows of the windows that end at `times`."""
    options = view.options
    frame = view.rows.requiring([options.time]).frame([options.time, *options.columns])
    line = timeline(frame, options.time)
    step = Span.of(options.step) if options.step else commonest_step(line.ticks)
    span = None if isinstance(options.window, int) else Span.of(options.window)
    return {
        "x": np.column_stack([frame[name].cast(float) for name in options.columns])[line.rows],
        "ticks": line.ticks,
        "ends": times.view(np.int64),
        "cycle": options.cycle or "",
        "min_coverage": options.min_coverage,
        "window_rows": None if span else options.window,
        "window": span and span._asdict(),
        "step": step._asdict(),
    }
