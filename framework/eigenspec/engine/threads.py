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

_this_thread = threading.local()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def thread_count() -> int:
    return min(cores(), MOST_THREADS)


@cache
def blas() -> Any:
    return ThreadpoolController()


def own_pool(threads: int) -> ThreadPoolExecutor:
    """The calling thread's, so that a job may wait for jobs of its own.

    It is kept, because pyarrow and Polars give a new thread new memory, which is slow to touch.
    """
    # A forked process has none of its parent's threads.
    pools, key = vars(_this_thread), f"{threads} threads in {os.getpid()}"
    if key not in pools:
        pools[key] = ThreadPoolExecutor(threads, "eigenspec")
    return pools[key]


def in_threads[Item, T](function: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
    """`map` on all cores, in order, reading only a few items ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    threads = thread_count()
    if len(first) < 2 or threads == 1:
        yield from map(function, chain(first, items))
        return
    running: deque[Future[T]] = deque()
    pool = own_pool(threads)
    # BLAS threads on top of these would only compete with them.
    with blas().limit(limits=1, user_api="blas"):
        try:
            for item in chain(first, items):
                running.append(pool.submit(function, item))
                if len(running) > 2 * threads:
                    yield _oldest(running)
            while running:
                yield _oldest(running)
        except Exception, KeyboardInterrupt:
            # Not on being closed: the garbage collector may do that while a job needs its thread.
            wait(running)
            raise


def _oldest[T](running: deque[Future[T]]) -> T:
    # It stays in the queue until it ends, so that Ctrl-C too leaves no job at work.
    running[0].exception()
    return running.popleft().result()
