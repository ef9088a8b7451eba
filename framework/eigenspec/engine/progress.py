"""Shows long work on a terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

lazy from tqdm import tqdm

DELAY_SECONDS, TICK_SECONDS = 1, 0.2


@contextmanager
def progress(label: str, total: int = 0, unit: str = "") -> Iterator[Callable[..., None]]:
    """A bar that appears once the work has lasted a second. Without a `total`, just a clock.

    Yields a function that takes how much more is done, and optionally what is now under way.
    """
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, doing="": None
        return
    started, finished = time.time(), Event()
    count, under_way = 0, ""

    def advance(done: int, doing: str = "") -> None:
        nonlocal count, under_way
        count, under_way = count + done, doing or under_way

    def show() -> None:
        if finished.wait(DELAY_SECONDS):
            return
        form = None if total else "{desc}: {elapsed}"
        bar = tqdm(desc=label, total=total, unit=unit, unit_scale=total > 9999, delay=DELAY_SECONDS,
                   leave=False, miniters=0, smoothing=0, bar_format=form)  # fmt: skip
        with bar:
            bar.start_t = bar.last_print_t = started
            # One item, such as a fit in R, may take minutes. The clock shows that it is alive.
            while not finished.is_set():
                bar.set_postfix_str(under_way, refresh=False)
                bar.update(count - bar.n)
                finished.wait(TICK_SECONDS)

    clock = Thread(target=show, daemon=True)
    clock.start()
    try:
        yield advance
    finally:
        finished.set()
        # A traceback may keep a pass alive until exit, when the thread can no longer run.
        if not sys.is_finalizing():
            clock.join()
