"""Work that eigenspec cannot avoid, done as fast as its libraries allow, on every core."""

import math
import os
from collections.abc import Callable, Iterable
from functools import cache
from glob import glob
from typing import Any

import numpy as np

CORES = os.cpu_count() or 1


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _on_every_core(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    from concurrent.futures import ThreadPoolExecutor

    with _libraries().limit(limits=1), ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


def fourth_moment_arithmetic(table: np.ndarray) -> None:
    """One multiply-add for each row and distinct fourth moment, on numbers that stay in the
    cache. It reads no data, and forms none of the products that the sums need. The last column is
    the response.
    """
    rows, moments = len(table), math.comb(table.shape[1] + 2, 4)
    # The shape that OpenBLAS multiplied fastest, of those tried.
    width, length = 32, 320
    left, right = np.ones((moments // width, length)), np.ones((length, width))
    blocks = rows // length // CORES
    stacked = np.broadcast_to(left, (16, *left.shape))

    def multiply(core: int) -> None:
        out = np.empty((len(stacked), len(left), width))
        for _ in range(blocks // len(stacked)):
            np.matmul(stacked, right, out=out)

    _on_every_core(multiply, range(CORES))


def parsing(columns: list[str], pattern: str) -> None:
    """pyarrow parses these columns of the files."""
    from pyarrow import csv

    def parse(path: str) -> int:
        reading, converting = (
            csv.ReadOptions(use_threads=False),
            csv.ConvertOptions(include_columns=columns),
        )
        return csv.read_csv(path, reading, None, converting).num_rows

    _on_every_core(parse, glob(pattern))  # noqa: PTH207
