"""A bounded random sample of rows, so that drawing costs the same at any size."""

from __future__ import annotations

import numpy as np

from eigenspec.engine.chunk import Array, Chunk
from eigenspec.engine.dataset import InMemory
from eigenspec.engine.rows import Rows

SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 2_000_000
# All the chunks together offer about this many times the sample, which bounds what workers send.
OFFERED = 8

# Chunks, each with its rows' random ranks, and the rank from which rows are no longer kept.
Reservoir = tuple[list[tuple[Chunk, Array]], float]


def row_ranks(row_numbers: Array, seed: int) -> Array:
    """A number in [0, 1) for each row that depends on its position and the seed alone.

    This is the SplitMix64 generator, whose n-th output can be computed without the earlier ones.
    """
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    state = start + row_numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((state ^ (state >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def sample_rows(rows: Rows) -> tuple[InMemory, bool]:
    """The rows, or a random sample of them in their order, and whether it is a sample."""
    most = max(2000, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(rows.columns))))
    chunk, limit = _sample(rows, most, min(1.0, OFFERED * most / max(1, rows.size_hint)))
    if limit < 1 and chunk.size < most / OFFERED:
        # A filter left far fewer rows than the files hold.
        chunk, limit = _sample(rows, most, 1.0)
    return InMemory([chunk], rows.dataset.kinds, rows.dataset.keys), limit < 1


def _sample(rows: Rows, most: int, share: float) -> tuple[Chunk, float]:
    seed, names = rows.seed, rows.columns[:20]

    def of(chunk: Chunk) -> Reservoir:
        # Row numbers would cost another pass, so the chunk's first row seeds its ranks.
        first = repr(chunk.take(slice(1)).frame(names).rows()).encode()
        generator = np.random.default_rng([seed, chunk.size, *first[:200]])
        return _below([(chunk, generator.random(chunk.size))], share), share

    def merge(held: Reservoir, more: Reservoir) -> Reservoir:
        limit = min(held[1], more[1])
        merged = (held[0] + _below(more[0], limit), limit)
        crowded = sum(len(ranks) for _, ranks in merged[0]) > 2 * most
        return _thinned(merged, most) if crowded else merged

    kept, limit = _thinned(rows.reduce(of, merge), most)
    return Chunk.concat([chunk for chunk, _ in kept]), limit


def _below(parts: list[tuple[Chunk, Array]], limit: float) -> list[tuple[Chunk, Array]]:
    if limit == 1:
        return parts
    return [(chunk.take(ranks < limit), ranks[ranks < limit]) for chunk, ranks in parts]


def _thinned(reservoir: Reservoir, most: int) -> Reservoir:
    parts, limit = reservoir
    ranks = np.concatenate([ranks for _, ranks in parts])
    if len(ranks) > most:
        limit = min(limit, float(np.partition(ranks, most)[most]))
    return _below(parts, limit), limit
