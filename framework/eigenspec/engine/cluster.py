"""The executor for a Dask cluster. No other module knows Dask, and this is imported on demand.

A worker reads its own part of a file and sends back one merged statistic. Results are joined in
row order, so they equal those of one process to rounding.
"""

from __future__ import annotations

import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
lazy from concurrent.futures import CancelledError

from eigenspec.engine.chunk import Chunk
from eigenspec.engine.dataset import Part, add_ledger
from eigenspec.engine.executor import Executor, Partial, run_piece
from eigenspec.engine.threads import cores
from eigenspec.errors import InputError
from eigenspec.wording import listed
lazy from eigenspec.engine.shipping import dumps

CONNECT_SECONDS = 5
# Results wait on the workers until they are taken in order, so only a few tasks run ahead.
TASKS_AHEAD_PER_THREAD = 2


@contextmanager
def connected(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    """A client of a new cluster on this machine, or of the scheduler at an address."""
    if workers is not None and scheduler is not None:
        raise InputError("give `--workers` or `--scheduler`, not both.")
    if workers is not None and not 0 < workers <= 4 * cores():
        raise InputError(f"`--workers` must be from 1 to {4 * cores()} on this machine.")
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("a cluster needs Dask: `pip install 'dask[distributed]'`.") from None
    with ExitStack() as stack:
        address = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=max(1, cores() // (workers or 1)),
                host="127.0.0.1",
                scheduler_port=0,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {scheduler} ({error}). Check the address, and "
                "that `dask scheduler` is running there."
            ) from None
        yield stack.enter_context(client)


class ClusterExecutor(Executor):
    distributed = True

    def __init__(self, client: Any, needs: Callable[[], Sequence[str]]) -> None:
        """`needs` runs on every worker, and returns what that worker lacks."""
        self.client = client
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError("the Dask scheduler has no workers. Start `dask worker`.") from None
        self.ahead = TASKS_AHEAD_PER_THREAD * sum(client.nthreads().values())
        # Sent as bytes, so that a worker without eigenspec fails in the call and not in Dask.
        answers = client.run(
            lambda job: pickle.loads(job)(), pickle.dumps(needs), on_error="return"
        )
        for worker, lacks in answers.items():
            if lacks:
                what = f"eigenspec ({lacks})" if isinstance(lacks, Exception) else listed(lacks)
                raise InputError(
                    f"the Dask worker {worker} lacks {what}. Every worker needs the same eigenspec "
                    "and plugins as this machine, and the data at the same path."
                )

    def _partials[T](
        self,
        parts: list[Part],
        work: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        portable: bool,
    ) -> Iterator[Partial[T]]:
        # Rows that are already in this process cost more to send than to reduce.
        if not portable:
            return super()._partials(parts, work, merge, portable)
        return self._submitted(partial(_run_part, work, merge), parts)

    def _mapped[Item, T](self, function: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
        return self._submitted(function, items) if len(items) > 1 else map(function, items)

    def _submitted[Item, T](
        self, function: Callable[[Item], T], items: Iterable[Item]
    ) -> Iterator[T]:
        # One task holds the function for all the others. Unlike scattered data, Dask can make it
        # again if its worker dies.
        shared = self.client.submit(bytes, dumps(function), pure=False)
        running: deque[Any] = deque()
        try:
            for item in items:
                running.append(self.client.submit(_call, shared, dumps(item), pure=False))
                if len(running) > self.ahead:
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())
        finally:
            for future in (shared, *running):
                future.release()

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            value = self._awaited(future)
        except (KilledWorker, CancelledError, OSError) as error:
            raise InputError(
                f"the Dask cluster failed: {error}. Check its workers' logs and memory."
            ) from None
        if isinstance(value, InputError):
            raise value
        return value

    def _awaited(self, future: Any) -> Any:
        # A nanny needs a moment to replace a worker that died.
        waits_alone = 0
        while waits_alone <= 2:
            try:
                return future.result(timeout=CONNECT_SECONDS)
            except TimeoutError:
                waits_alone = 0 if self.client.nthreads() else waits_alone + 1
        raise OSError("no worker is left")


def _call(function: bytes, item: bytes) -> Any:
    try:
        return pickle.loads(function)(pickle.loads(item))
    except InputError as error:
        # Returned, since Dask would log a raised one as a traceback.
        return error


def _run_part[T](work: Callable[[Chunk], T], merge: Callable[[T, T], T], part: Part) -> Partial[T]:
    results = map(partial(run_piece, work), part())
    total = next(results)
    for more in results:
        total = Partial(
            merge(total.value, more.value),
            add_ledger(total.ledger, more.ledger),
            total.rows + more.rows,
        )
    return total
