"""Threads are kept between jobs, and none of that shows in what the jobs give."""

import gc
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from eigenspec.engine import threads
from eigenspec.plugin import in_threads


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)


def both_threads():
    meeting = threading.Barrier(2, timeout=20)
    return set(in_threads(lambda _: (meeting.wait(), threading.current_thread())[1], range(2)))


def test_the_next_job_has_the_same_threads():
    first = both_threads()
    assert len(first) == 2
    assert both_threads() == first


def test_a_job_may_use_threads_itself():
    sums = in_threads(lambda n: sum(in_threads(abs, range(-n, 0))), range(2, 12))
    assert list(sums) == [n * (n + 1) // 2 for n in range(2, 12)]


def test_a_job_may_reach_threads_through_one_of_its_own():
    def job(n):
        helper = ThreadPoolExecutor(1)
        return helper.submit(lambda: sum(in_threads(abs, range(n)))).result(20)

    assert list(in_threads(job, range(2, 6))) == [1, 3, 6, 10]


def test_a_thread_takes_its_pool_with_it():
    with ThreadPoolExecutor(1) as caller:
        workers = caller.submit(both_threads).result()
    for worker in workers:
        worker.join(20)
    assert [worker.is_alive() for worker in workers] == [False, False]


def test_an_error_leaves_no_job_at_work():
    begun, ended = set(), set()

    def job(number):
        if not number:
            raise ValueError("the first")
        begun.add(number)
        time.sleep(0.05)
        ended.add(number)

    with pytest.raises(ValueError, match="the first"):
        list(in_threads(job, range(20)))
    assert begun == ended == {1, 2, 3, 4}


def test_threads_outlive_a_caller_that_was_collected():
    cycle = [in_threads(abs, range(20))]
    next(cycle[0])
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert len(both_threads()) == 2


def test_a_job_may_close_the_map_that_it_runs_in():
    suspended, closed = threading.Event(), threading.Event()

    def job(number):
        if number and suspended.wait(20):
            results.close()
            closed.set()

    results = in_threads(job, range(2))
    next(results)
    suspended.set()
    assert closed.wait(20)


FORKING = """
import multiprocessing
from eigenspec.engine import threads

def total(n):
    return sum(threads.in_threads(abs, range(n)))

threads.cores = lambda: 2
total(100)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(total, [10]).get(20))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_process_starts_threads_of_its_own():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True)
    assert done.stdout == "45\n"
