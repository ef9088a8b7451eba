"""Lets many fits share each pass over the rows.

Every fit runs as a coroutine. One that asks for a statistic is suspended until all the others
have asked too; then a single pass serves them all. A method stays straight-line code, and a
thousand groups cost no more reading than one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

from greenlet import getcurrent, greenlet

from eigenspec.engine.chunk import Chunk
from eigenspec.engine.dataset import Dataset
from eigenspec.engine.executor import Executor
from eigenspec.errors import InputError
from eigenspec.wording import listed


@dataclass(frozen=True)
class Selection:
    """Which rows a fit sees."""

    # Rows that lack one of these are dropped and counted.
    required: tuple[str, ...] = ()
    by: str | None = None
    level: str | None = None
    # Adds an earlier analysis's scores.
    extend: Callable[[Chunk], Chunk] | None = None

    def apply(self, chunk: Chunk) -> tuple[Chunk, Tally]:
        """Narrow a chunk that holds this level's rows only."""
        chunk = (self.extend(chunk) if self.extend else chunk).packed(self.required)
        complete, gaps = chunk.gaps(self.required)
        kept = chunk if complete is None else chunk.take(complete)
        return kept, Tally(chunk.size, kept.size, Counter(gaps))


@dataclass
class Tally:
    seen: int = 0
    used: int = 0
    missing: Counter[str] = field(default_factory=Counter)

    def worst(self, most: int) -> str:
        """The columns that are most often missing, with their counts."""
        return listed(f"{name} ({count:,})" for name, count in self.missing.most_common(most))

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.seen + other.seen, self.used + other.used, self.missing + other.missing)


class Request(NamedTuple):
    selection: Selection
    columns: tuple[str, ...]
    of: Callable[[Chunk], Any]
    merge: Callable[[Any, Any], Any]
    # Requests with equal keys have equal answers, so the work is done once.
    key: Hashable | None = None


# The statistic, which is None if no row was used, and the count of rows.
Answer = tuple[Any, Tally]


class _Task(greenlet):
    """Marks the coroutines that `Passes.together` drives."""


class Passes:
    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self.count = 0
        self.answers: dict[tuple[Dataset, Hashable], Answer] = {}

    def answer(self, dataset: Dataset, request: Request) -> Answer:
        if request.key is not None and (dataset, request.key) in self.answers:
            return self.answers[dataset, request.key]
        task = getcurrent()
        if isinstance(task, _Task) and task.parent is not None:
            return task.parent.switch(dataset, request)
        return self._run(dataset, [request])[0]

    def together[T](self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Run the jobs, serving all their waiting requests on a dataset with one pass."""
        if len(jobs) == 1:
            return [jobs[0]()]
        tasks = [_Task(job) for job in jobs]
        latest = {task: task.switch() for task in tasks}
        while waiting := [task for task in tasks if not task.dead]:
            dataset = latest[waiting[0]][0]
            served = [task for task in waiting if latest[task][0] is dataset]
            try:
                answers = self._run(dataset, [latest[task][1] for task in served])
            except InputError as error:
                # Raised inside the fit that asked, so that the message says which it was.
                served[getattr(error, "request", 0)].throw(error)
                raise
            for task, answer in zip(served, answers, strict=True):
                latest[task] = task.switch(answer)
        return [latest[task] for task in tasks]

    def _run(self, dataset: Dataset, requests: list[Request]) -> list[Answer]:
        first: dict[Hashable, int] = {}
        served_by = [
            at if request.key is None else first.setdefault(request.key, at)
            for at, request in enumerate(requests)
        ]
        distinct = {at: requests[at] for at in served_by}
        columns = dict.fromkeys(name for r in distinct.values() for name in r.columns)
        merge = partial(_merge, distinct)
        grouped = any(request.selection.by for request in requests)
        self.count += 1
        partials = self.executor.scan(
            dataset, list(columns), partial(_evaluate, distinct), merge, grouped=grouped
        )
        found = reduce(merge, partials)
        for key, at in first.items():
            self.answers[dataset, key] = found.setdefault(at, (None, Tally()))
        return [found.get(at, (None, Tally())) for at in served_by]


def _evaluate(requests: dict[int, Request], chunk: Chunk) -> dict[int, Answer]:
    splits = {by: chunk.split(by) for by in {r.selection.by for r in requests.values()} if by}
    answers: dict[int, Answer] = {}
    previous: Selection | None = None
    for at, request in requests.items():
        selection = request.selection
        if selection.by and selection.level not in splits[selection.by]:
            continue
        try:
            if selection != previous:
                level = splits[selection.by][selection.level or ""][1] if selection.by else chunk
                rows, tally = selection.apply(level)
                previous = selection
            answers[at] = (request.of(rows) if rows.size else None, tally)
        except InputError as error:
            vars(error)["request"] = at
            raise
    return answers


def _merge(
    requests: dict[int, Request], total: dict[int, Answer], more: dict[int, Answer]
) -> dict[int, Answer]:
    for at, (value, tally) in more.items():
        if at in total:
            earlier, earlier_tally = total[at]
            tally = earlier_tally + tally
            if earlier is not None:
                value = earlier if value is None else requests[at].merge(earlier, value)
        total[at] = (value, tally)
    return total
