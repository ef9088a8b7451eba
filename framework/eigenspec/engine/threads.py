"""This machine's cores, and the threads that keep them busy."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")
Item = TypeVar("Item")

# Each thread holds a chunk and has another queued, so memory grows with their number.
MOST_THREADS = 8


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def thread_count() -> int:
    return min(cores(), MOST_THREADS)


@cache
def blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _idle_pools(process: int, threads: int) -> list[ThreadPoolExecutor]:
    """By process, since a forked one has none of its parent's threads."""
    return []


@contextmanager
def borrowed_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that nobody else is adding to, so a job may borrow another and wait for it.

    Pools are kept, because pyarrow and Polars give a new thread new memory, which is slow to touch.
    """
    from concurrent.futures import ThreadPoolExecutor

    idle = _idle_pools(os.getpid(), threads)
    try:
        pool = idle.pop()
    except IndexError:
        pool = ThreadPoolExecutor(threads, "eigenspec")
    try:
        yield pool
    finally:
        idle.append(pool)


def in_threads(function: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """`map` on all cores, in order, reading only a few items ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    threads = thread_count()
    if len(first) < 2 or threads == 1:
        yield from map(function, chain(first, items))
        return
    from concurrent.futures import wait

    running: deque[Future[T]] = deque()
    # BLAS threads on top of these would only compete with them.
    with blas().limit(limits=1, user_api="blas"), borrowed_pool(threads) as pool:
        try:
            for item in chain(first, items):
                running.append(pool.submit(function, item))
                if len(running) > 2 * threads:
                    yield _oldest(running)
            while running:
                yield _oldest(running)
        finally:
            wait(running)


def _oldest(running: deque[Future[T]]) -> T:
    # It stays in the queue until it ends, so that Ctrl-C too leaves no job at work.
    running[0].exception()
    return running.popleft().result()
