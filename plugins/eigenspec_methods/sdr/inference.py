"""General-theory dimension tests, and coordinate tests of single predictors.

A coordinate test looks along `axes[j]`: the unit vector, in the whitened space, of the part of
predictor j that the other predictors do not explain.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
lazy from scipy.special import chdtrc

from eigenspec.plugin import Array, cross_products
from eigenspec_methods.sdr.kernels import corner_sums, pairs_left, weighted

# Products of this many numbers stay in the cache until they are multiplied.
BLOCK_CELLS = 1 << 19
FEWEST_BLOCK_ROWS = 512


def chi_square_p(statistics: Array, df: Array) -> Array:
    return chdtrc(df, statistics)


def bentler_xie_p(statistics: Array, weight_sums: Array, weight_squares: Array) -> Array:
    """P-values under Σ ω χ²(1), from Σω and Σω². Where nothing varies, nothing is rejected."""
    varies = weight_sums > 1e-12
    scale = np.where(varies, weight_squares, 1) / np.where(varies, weight_sums, 1)
    return np.where(varies, chi_square_p(statistics / scale, weight_sums / scale), 1.0)


def _pair_products(w: Array) -> Iterator[tuple[slice, Array]]:
    """Blocks of rows, each with its upper triangle of wwᵀ. The next block overwrites it."""
    p, size = w.shape
    left = pairs_left(p)
    length = max(FEWEST_BLOCK_ROWS, BLOCK_CELLS // left[0])
    buffer = np.empty((left[0], min(size, length)))
    for first in range(0, size, length):
        block = w[:, first : first + length]
        products = buffer[:, : block.shape[1]]
        for i, start in enumerate((left[0] - left).tolist()):
            np.multiply(block[i:], block[i], out=products[start : start + p - i])
        yield slice(first, first + length), products


def fourth_moments(w: Array, weights: Array | None) -> Array:
    """The weighted sum of ggᵀ, where g is the upper triangle of wwᵀ − I, row by row."""
    left = pairs_left(len(w))
    total, diagonal = np.zeros((left[0], left[0])), left[0] - left
    root = None if weights is None else np.sqrt(weights)
    for rows, products in _pair_products(w if root is None else w * np.sqrt(root)):
        products[diagonal] -= 1 if root is None else root[rows]
        total += products @ products.T
    return total


def _packed(matrices: Array) -> Array:
    """Upper triangles with the entries off the diagonal times √2, which preserves norms."""
    i, j = np.triu_indices(matrices.shape[-1])
    return matrices[..., i, j] * np.where(i == j, 1, np.sqrt(2))


def product_covariance(mean_products: Array, means: Array) -> Array:
    """The covariance of the packed products, from `fourth_moments` over n and their mean matrix."""
    scale, mean = _packed(np.ones_like(means)), _packed(means)
    return mean_products * np.outer(scale, scale) - np.outer(mean, mean)


def general_p(statistics: Array, covariance: Array, copies: int) -> Array:
    """Dimension d's weights are `copies` of the eigenvalues of the block without the first d."""
    starts = len(covariance) - pairs_left(len(statistics))
    traces = np.cumsum(covariance.diagonal()[::-1])[::-1]
    squares = corner_sums(covariance**2)
    return bentler_xie_p(statistics, copies * traces[starts], copies * squares[starts])


def sir_coordinates(
    root: Array, values: Array, levels: int, axes: Array, n: float
) -> tuple[Array, Array]:
    """The weights are 1 − λ for all H − K contrasts of slices, where λ is zero past the rank."""
    statistics = n * ((root @ axes.T) ** 2).sum(axis=0)
    weights = 1 - np.pad(values, (0, len(root) - levels - len(values)))
    return statistics, bentler_xie_p(statistics, weights.sum(), weights @ weights)


def save_coordinates(
    root: Array, covariance: Array, vectors: Array, axes: Array, n: float
) -> tuple[Array, Array]:
    """`covariance` is that of the products of the scores along `vectors`, over n."""
    statistics = n / 2 * (((axes @ root) * axes).sum(axis=2) ** 2).sum(axis=0)
    turned = axes @ vectors
    squares = _packed(turned[:, :, None] * turned[:, None, :])
    weight, copies = ((squares @ covariance) * squares).sum(axis=1) / 2, len(root) - 1
    return statistics, bentler_xie_p(statistics, copies * weight, copies * weight**2)


def phd_influence_sums(
    z: Array, r: Array, weights: Array | None, values: Array, trend: Array, axes: Array
) -> tuple[Array, Array]:
    """For each u = axis·z, the cross-products of (u(rz − Mz − E rz), r, ru), and the sum of u³.

    The kernel M is diagonal, with the entries `values`.
    """
    p, along = len(z), axes @ z
    rest = np.empty((p + 1, len(r)))
    np.subtract(r, values[:, None], out=rest[:p])
    rest[:p] *= z
    rest[:p] -= trend[:, None]
    rest[p] = r
    shares = weighted(along, weights)
    squares = shares * along
    packed = sum(squares[:, rows] @ pairs.T for rows, pairs in _pair_products(rest))
    # The terms with a factor u are all but the last but one, which is r alone.
    with_u, (i, j) = np.array([*range(p), p + 1]), np.triu_indices(p + 1)
    products = np.empty((p, p + 2, p + 2))
    products[:, with_u[i], with_u[j]] = products[:, with_u[j], with_u[i]] = packed
    products[:, p, with_u] = products[:, with_u, p] = cross_products((shares * r).T, rest.T)
    products[:, p, p] = weighted(r, weights) @ r
    return products, np.vecdot(squares, along)


def phd_covariances(products: Array, skewness: Array, axes: Array) -> Array:
    """For each axis, n times the covariance of the estimate of M·axis, if that is truly zero.

    Its influence function is u(rz − Mz − E rz) − r(1 + u·E u³)·axis. The last term comes from
    fitting the linear trend, so `skewness` is zero when r is the response itself.
    """
    p = len(axes)
    identity, ends = np.broadcast_to(np.eye(p), (p, p, p)), axes[:, :, None]
    combine = np.concatenate([identity, -ends, -ends * skewness[:, None, None]], axis=2)
    return combine @ products @ combine.mT


def phd_coordinates(
    kernel: Array, covariances: Array, axes: Array, n: float
) -> tuple[Array, Array]:
    statistics = n * ((axes @ kernel) ** 2).sum(axis=1)
    sums, squares = np.linalg.trace(covariances), (covariances**2).sum(axis=(1, 2))
    return statistics, bentler_xie_p(statistics, sums, squares)
