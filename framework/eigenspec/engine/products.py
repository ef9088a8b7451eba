"""Cross-products of long, narrow arrays, on which most passes spend their time."""

from __future__ import annotations

from functools import cache

import numpy as np

from eigenspec.engine.chunk import Array
from eigenspec.engine.threads import blas

# Up to this many multiplications, OpenBLAS on these processors works on its operands without
# first copying them. On narrow arrays that copy costs more than the arithmetic.
AVX_512 = ("SkylakeX", "Cooperlake", "SapphireRapids")
UNCOPIED_PRODUCT = 1_000_000
NARROW = 32
FEWEST_ROWS = 256


@cache
def _blocks_pay() -> bool:
    return any(library.get("architecture") in AVX_512 for library in blas().info())


def cross_products(x: Array, y: Array | None = None) -> Array:
    """xᵀy, or the exactly symmetric xᵀx."""
    if y is None:
        return _symmetric(x)
    length = UNCOPIED_PRODUCT // max(1, x.shape[1] * y.shape[1])
    if not (FEWEST_ROWS <= length < len(x) and _blocks_pay()):
        return x.T @ y
    whole = len(x) - len(x) % length
    left, right = (part[:whole].reshape(-1, length, part.shape[1]) for part in (x, y))
    return (left.mT @ right).sum(axis=0) + x[whole:].T @ y[whole:]


def _symmetric(x: Array) -> Array:
    rows, width = x.shape
    if not (1 < width <= NARROW and rows >= 8 * FEWEST_ROWS and _blocks_pay()):
        return x.T @ x
    # With the first column left out, NumPy does not pick the symmetric routine, which copies.
    products = np.empty((width, width))
    products[1:] = cross_products(x[:, 1:], x)
    products[0, 0], products[0, 1:] = x[:, 0] @ x[:, 0], products[1:, 0]
    return (products + products.T) / 2
