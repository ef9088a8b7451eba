"""Cuts the response into slices with exact edges, never splitting a tie.

One pass brings back the response column and the predictors' moments, and nothing else.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise

import numpy as np

from eigenspec.plugin import (
    Array,
    Chunk,
    InputError,
    Moments,
    Rows,
    Table,
    counted,
    in_label_order,
    listed,
    require_memory,
)
from eigenspec_methods.sdr.observations import Variables, Whitened, counting

FEWEST_ROWS = 2
# Up to this many edges, comparing with each is faster than a binary search.
FEW_EDGES = 48


def cut(ordered: Array, wanted: int, repeats: Array | None = None) -> tuple[Array, Array]:
    """Where each slice ends in the sorted response, and how many rows it holds."""
    reached = None if repeats is None else np.cumsum(repeats)
    n = len(ordered) if reached is None else int(reached[-1])

    def walk(step: int, stragglers: int, most: int) -> tuple[list[int], list[int]]:
        ends: list[int] = []
        taken = [0]
        while taken[-1] < n and len(ends) <= most:
            goal = min(n, taken[-1] + step)
            last = goal - 1 if reached is None else reached.searchsorted(goal)
            end = int(ordered.searchsorted(ordered[last], "right"))
            count = end if reached is None else int(reached[end - 1])
            ends.append(end if n - count > stragglers else len(ordered))
            taken.append(count if n - count > stragglers else n)
        return ends, taken

    ends, taken = walk(1, 0, wanted)
    if len(ends) > wanted:
        ends, taken = walk(n // wanted, 2, n)
    return np.array(ends), np.diff(taken)


def place(y: Array, highest: Array) -> Array:
    """The slice of each response, given each slice's highest value."""
    if len(highest) > FEW_EDGES:
        return highest[:-1].searchsorted(y)
    above = np.ascontiguousarray(y) > highest[:-1, None]
    return above.view(np.uint8).sum(axis=0, dtype=np.uint8)


@dataclass
class _Stratum:
    """What the first pass learns about one level."""

    moments: Moments
    # Doubles. A bytearray grows in place, so the column is held once.
    responses: bytearray
    repeats: bytearray

    def cut(self, wanted: int) -> tuple[Array, Array, Array]:
        """Each slice's lowest and highest response, and its rows."""
        ordered = np.frombuffer(self.responses)
        repeats = np.frombuffer(self.repeats)[np.argsort(ordered)] if self.repeats else None
        ordered.sort()
        ends, sizes = cut(ordered, wanted, repeats)
        return ordered[[0, *ends[:-1]]], ordered[ends - 1], sizes


def _strata(variables: Variables, chunk: Chunk) -> dict[str, _Stratum]:
    weighting = variables.weighting
    chunk, _ = counting(chunk, weighting)
    numbers = [*variables.columns, *filter(None, [weighting.weights, weighting.frequencies])]
    y, strata = variables.y(chunk), {}
    labels = chunk.frame([variables.group]) if variables.group else None
    numeric = Chunk(chunk.matrix(numbers), numbers, labels)
    parts = numeric.split(variables.group) if variables.group else {"": (slice(None), numeric)}
    for level, (at, part) in parts.items() if chunk.size else ():
        moments = weighting.moments(part, part.matrix(variables.columns))
        repeats = weighting.repeats(part).tobytes() if weighting.frequencies else b""
        strata[level] = _Stratum(moments, bytearray(y[at].tobytes()), bytearray(repeats))
    return strata


def _merged(strata: dict[str, _Stratum], more: dict[str, _Stratum]) -> dict[str, _Stratum]:
    for level, new in more.items():
        if (held := strata.setdefault(level, new)) is not new:
            held.moments = held.moments.merge(new.moments)
            held.responses += new.responses
            held.repeats += new.repeats
    mend = "Put a `filter` or `sample` step first."
    rows = sum(len(part.responses) // 8 for part in strata.values())
    require_memory(rows, "slicing the response", mend)
    return strata


@dataclass(frozen=True)
class Slices:
    """The slices of every level of the group, numbered through from 0."""

    variables: Variables
    # Each level's slices.
    spans: dict[str, slice]
    lowest: Array
    highest: Array
    sizes: Array

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def levels(self) -> Array:
        """The position of each slice's level."""
        counts = [span.stop - span.start for span in self.spans.values()]
        return np.repeat(np.arange(len(counts)), counts)

    def of(self, chunk: Chunk) -> Array:
        """Each row's slice."""
        y, slices = self.variables.y(chunk), np.empty(chunk.size, np.intp)
        for level, at in self.variables.strata(chunk).items():
            span = self.spans[level]
            slices[at] = np.add(place(y[at], self.highest[span]), span.start, dtype=np.intp)
        return slices

    def table(self) -> Table:
        names, categories = list(self.spans), self.variables.categories
        numbers = np.concatenate([np.arange(s.stop - s.start) + 1 for s in self.spans.values()])
        groups = {"group": [names[at] for at in self.levels]} if self.variables.group else {}
        extent = (
            {"category": [categories[int(code)] for code in self.lowest]}
            if categories
            else {"lowest": self.lowest, "highest": self.highest}
        )
        caption = "The rows in each slice, and the values of the response that it holds."
        return Table({**groups, "slice": numbers}, {"rows": self.sizes, **extent}, caption)


def slice_and_whiten(rows: Rows, variables: Variables, wanted: int) -> tuple[Slices, Whitened]:
    found = rows.reduce(partial(_strata, variables), _merged)
    if not found:
        raise InputError("every row has a weight of zero. Check `weights` and `frequencies`.")
    strata = {level: found[level] for level in in_label_order(found)}
    cuts = [stratum.cut(len(variables.categories) or wanted) for stratum in strata.values()]
    ends = np.cumsum([0, *(len(sizes) for _, _, sizes in cuts)]).tolist()
    spans = {name: slice(*span) for name, span in zip(strata, pairwise(ends), strict=False)}
    slices = Slices(variables, spans, *map(np.concatenate, zip(*cuts, strict=True)))

    parts = [stratum.moments for stratum in strata.values()]
    pooled = replace(reduce(Moments.merge, parts), scatter=np.sum([m.scatter for m in parts], 0))
    means = np.array([part.mean for part in parts])[slices.levels]
    try:
        whitened = Whitened.of(rows, variables, pooled, lambda chunk: means[slices.of(chunk)])
    except InputError as error:
        if not variables.group:
            raise
        raise InputError(f"within the levels of {variables.group!r}, {error}", "columns") from None
    _require_usable(slices)
    return slices, whitened


def _require_usable(slices: Slices) -> None:
    variables, response = slices.variables, slices.variables.response
    small = np.flatnonzero(slices.sizes < FEWEST_ROWS)
    if small.size and variables.group:
        spans = list(slices.spans.items())
        named = [
            f"{level!r} ({counted(slices.sizes[span].sum(), 'row')})"
            for level, span in (spans[at] for at in np.unique(slices.levels[small]))
        ]
        raise InputError(
            f"a slice of {response!r} needs at least {FEWEST_ROWS} rows, and one has a single row "
            f"where {variables.group!r} is {listed(named)}. Use fewer `slices`, merge small "
            "levels with `derive`, or filter them out.",
            "group",
        )
    if small.size:
        categories = variables.categories
        values = [
            repr(categories[int(y)]) if categories else f"{y:g}" for y in slices.lowest[small]
        ]
        mend = "Merge rare categories with `derive`" if categories else "Use fewer `slices`"
        raise InputError(
            f"a slice needs at least {FEWEST_ROWS} rows, but has only one where {response!r} is "
            f"{listed(values)}. {mend}, or filter such rows out.",
            "response" if categories else "slices",
        )
    if len(slices) > len(slices.spans):
        return
    if (slices.lowest < slices.highest).any():
        raise InputError(
            f"{response!r} is so heavily tied that it falls in one slice. Ask for more `slices`.",
            "slices",
        )
    raise constant_response(response, variables.group)


def constant_response(response: str, group: str | None = None) -> InputError:
    where = f"within every level of {group!r}" if group else "in the rows used"
    return InputError(
        f"the response {response!r} is constant {where}, so there is nothing to explain. "
        "Choose another `response`.",
        "response",
    )
