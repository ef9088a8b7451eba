"""This machine's cores, and the threads that keep them busy."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any
lazy from concurrent.futures import Future, ThreadPoolExecutor, wait

lazy from threadpoolctl import ThreadpoolController

# Each thread holds a chunk and has another queued, so memory grows with their number.
MOST_THREADS = 8

# Its `depth` is how many pools lie between this thread and the user's.
_this_thread = threading.local()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def thread_count() -> int:
    return min(cores(), MOST_THREADS)


@cache
def blas() -> Any:
    return ThreadpoolController()


def shared_pool(threads: int) -> ThreadPoolExecutor:
    """Kept, because pyarrow and Polars give a new thread new memory, which is slow to touch.

    A job in one pool is given another, so it may wait for jobs of its own.
    """
    return _pool(threads, getattr(_this_thread, "depth", 0) + 1, os.getpid())


@cache
def _pool(threads: int, depth: int, process: int) -> ThreadPoolExecutor:
    """By process, since a forked one has none of its parent's threads."""
    return ThreadPoolExecutor(threads, "eigenspec", setattr, (_this_thread, "depth", depth))


def in_threads[Item, T](function: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """`map` on all cores, in order, reading only a few items ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    threads = thread_count()
    if len(first) < 2 or threads == 1:
        yield from map(function, chain(first, items))
        return
    running: deque[Future[T]] = deque()
    pool, caller = shared_pool(threads), threading.current_thread()
    # BLAS threads on top of these would only compete with them.
    with blas().limit(limits=1, user_api="blas"):
        try:
            for item in chain(first, items):
                running.append(pool.submit(function, item))
                if len(running) > 2 * threads:
                    yield _oldest(running)
            while running:
                yield _oldest(running)
        finally:
            # The garbage collector may close this in the very thread that runs one of the jobs.
            if threading.current_thread() is caller:
                wait(running)


def _oldest[T](running: deque[Future[T]]) -> T:
    # It stays in the queue until it ends, so that Ctrl-C too leaves no job at work.
    running[0].exception()
    return running.popleft().result()
