"""Shows long work on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

TICK_SECONDS = 0.5


@contextmanager
def progress(label: str, total: int = 0, unit: str = "") -> Iterator[Callable[..., None]]:
    """A bar that appears once the work has lasted a second. Without a `total`, just a clock.

    Yields a function that takes how much more is done, and optionally what is now under way.
    """
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, doing="": None
        return
    from tqdm import tqdm

    form = None if total else "{desc}: {elapsed}"
    bar = tqdm(desc=label, total=total, unit=unit, unit_scale=total > 9999, delay=1, leave=False,
               miniters=0, smoothing=0, bar_format=form)  # fmt: skip
    finished = Event()

    def advance(done: int, doing: str = "") -> None:
        with bar.get_lock():
            if doing:
                bar.set_postfix_str(doing, refresh=False)
            bar.update(done)

    def tick() -> None:
        # One item, such as a fit in R, may take minutes. The clock shows that it is alive.
        while not finished.wait(TICK_SECONDS):
            advance(0)

    clock = Thread(target=tick, daemon=True)
    with bar:
        clock.start()
        try:
            yield advance
        finally:
            finished.set()
            # Ctrl-C may have left the bar locked.
            clock.join(TICK_SECONDS)
