"""The passes over the rows that each method makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from eigenspec.plugin import (
    Array,
    Chunk,
    InputError,
    Moments,
    Rows,
    cross_products,
    listed,
    require_memory,
)
from eigenspec_methods.common.overflow import require_finite_spread
from eigenspec_methods.sdr import inference, kernels
from eigenspec_methods.sdr.kernels import Solution, weighted
from eigenspec_methods.sdr.observations import Variables, Whitened, counting, in_memory
from eigenspec_methods.sdr.options import PhdOptions, SdrOptions, SlicedOptions
from eigenspec_methods.sdr.permutation import Shuffler, batches, within_levels
from eigenspec_methods.sdr.slicing import Slices, constant_response, slice_and_whiten

# A response with less than this share of its variance left by a linear fit has only rounding left.
LINEAR = 1e-18


@dataclass(frozen=True)
class Estimate:
    whitened: Whitened
    solution: Solution
    # Each predictor's statistic and p-value.
    coordinates: tuple[Array, Array]
    p_general: Array | None = None
    p_permutation: Array | None = None
    slices: Slices | None = None
    state: Mapping[str, Any] = field(default_factory=dict)


def estimate_sir(rows: Rows, options: SlicedOptions) -> Estimate:
    """SIR is partial SIR with one level."""
    variables = Variables.of(rows, options)
    slices, whitened = slice_and_whiten(rows, variables, options.slices_wanted)
    n, levels, count = whitened.moments.n, slices.levels, len(slices)

    def sums_of(chunk: Chunk) -> tuple[Array, Array]:
        chunk, weights = counting(chunk, variables.weighting)
        return kernels.slice_sums(whitened.centred(chunk), slices.of(chunk), count, weights)

    def statistics(z: Array, codes: Array, weights: Array | None) -> Array:
        root = kernels.sir_root(*kernels.slice_sums(z, codes, count, weights), levels)
        return kernels.sir(root, len(slices.spans), n).statistics

    totals, sums = rows.total(sums_of)
    root = kernels.sir_root(totals, sums @ whitened.matrix, levels)
    solution = kernels.sir(root, len(slices.spans), n)
    p_permutation = _permuted(rows, options, whitened, solution, slices.of, statistics, levels)
    coordinates = inference.sir_coordinates(
        root, solution.values, len(slices.spans), whitened.axes, n
    )
    state: dict[str, Any] = {"root": root, "levels": levels}
    if variables.group:
        equal = kernels.sir(kernels.equally_weighted(root, totals, levels), len(slices.spans), n)
        state |= {"equal_values": equal.values, "equal_directions": whitened.matrix @ equal.vectors}
        if getattr(options, "group_weights", None) == "equal":
            solution = replace(solution, values=equal.values, vectors=equal.vectors)
    return Estimate(whitened, solution, coordinates, None, p_permutation, slices, state)


def estimate_save(rows: Rows, options: SlicedOptions) -> Estimate:
    variables = Variables.of(rows, options)
    _require_room(len(options.columns))
    slices, whitened = slice_and_whiten(rows, variables, options.slices_wanted)
    n, count = whitened.moments.n, len(slices)
    require_memory(count * len(options.columns) ** 2, "a matrix per slice", "Use fewer `slices`.")

    def sums_of(chunk: Chunk) -> tuple[Array, Array, Array]:
        chunk, weights = counting(chunk, variables.weighting)
        return kernels.slice_moments(whitened.z(chunk), slices.of(chunk), count, weights)

    def statistics(z: Array, codes: Array, weights: Array | None) -> Array:
        root = kernels.save_root(*kernels.slice_moments(z, codes, count, weights))
        return kernels.save(root, n).statistics

    root = kernels.save_root(*rows.total(sums_of))
    solution = kernels.save(root, n)

    def fourth(chunk: Chunk) -> Array:
        chunk, weights = counting(chunk, variables.weighting)
        return inference.fourth_moments(whitened.z(chunk, solution.vectors), weights)

    products = rows.total(fourth) / whitened.moments.weight
    covariance = inference.product_covariance(products, np.zeros_like(solution.vectors))
    return Estimate(
        whitened,
        solution,
        inference.save_coordinates(root, covariance, solution.vectors, whitened.axes, n),
        inference.general_p(solution.statistics, covariance * n / (n - 1) / 2, count - 1),
        _permuted(rows, options, whitened, solution, slices.of, statistics),
        slices,
    )


def estimate_phd(rows: Rows, options: PhdOptions) -> Estimate:
    variables, p = Variables.of(rows, options), len(options.columns)
    _require_room(p)
    if len(variables.categories) > 2:
        raise InputError(
            f"{options.response!r} has the categories {listed(variables.categories, 5)}, but pHd "
            "needs numbers or two categories. Use `sir` or `save`.",
            "response",
        )

    def joint_moments(chunk: Chunk) -> Moments:
        both = np.vstack([chunk.matrix(variables.columns).T, variables.y(chunk)])
        return variables.weighting.moments(chunk, both.T)

    key = ("joint", tuple(variables.columns), options.response, variables.weighting)
    joint = rows.reduce(joint_moments, Moments.merge, key=key)
    require_finite_spread(joint.scatter.diagonal(), [*variables.columns, options.response])
    whitened = Whitened.of(rows, variables, joint.subset(range(p)))
    if joint.constant[p]:
        raise constant_response(options.response)
    n, detrended = joint.n, options.variant == "residuals"
    trend = whitened.matrix.T @ joint.scatter[:p, p] / joint.weight

    def centred(chunk: Chunk) -> Array:
        return variables.y(chunk) - joint.mean[p]

    def read(chunk: Chunk, basis: Array) -> tuple[Array, Array, Array | None]:
        chunk, weights = counting(chunk, variables.weighting)
        z = whitened.z(chunk, basis)
        return z, centred(chunk) - trend @ basis @ z if detrended else centred(chunk), weights

    def sums(z: Array, r: Array, weights: Array | None) -> tuple[Array, Any]:
        scaled = weighted(r, weights)
        return cross_products((z * scaled).T, z.T), scaled @ r

    def statistics(z: Array, y: Array, weights: Array | None) -> Array:
        r = y - (z @ weighted(y, weights) / joint.weight) @ z if detrended else y
        products, squares = sums(z, r, weights)
        return kernels.phd(products / joint.weight, squares / joint.divisor, n).statistics

    products, squares = rows.total(lambda chunk: sums(*read(chunk, np.eye(p))))
    if squares < LINEAR * joint.scatter[p, p]:
        raise InputError(
            f"{options.response!r} is an exact linear combination of the predictors, so it has no "
            "residuals. Leave out the columns that it is computed from.",
            "response",
        )
    variance = squares / joint.divisor
    solution = kernels.phd(products / joint.weight, variance, n)
    # From here on all is along the eigenvectors, where the kernel is diagonal.
    kernel, axes = np.diag(solution.values), whitened.axes @ solution.vectors
    left = trend @ solution.vectors * (not detrended)

    def fourth(chunk: Chunk) -> tuple[Array, Array, Array]:
        w, r, weights = read(chunk, solution.vectors)
        influence = inference.phd_influence_sums(w, r, weights, solution.values, left, axes)
        return inference.fourth_moments(w, weighted(r * r, weights)), *influence

    products, influence, skewness = (total / joint.weight for total in rows.total(fourth))
    covariance = inference.product_covariance(products, kernel)
    errors = inference.phd_covariances(influence, skewness * detrended, axes)
    return Estimate(
        whitened,
        solution,
        inference.phd_coordinates(kernel / np.sqrt(variance), errors / variance, axes, n),
        inference.general_p(solution.statistics, covariance / (2 * variance), 1),
        _permuted(rows, options, whitened, solution, centred, statistics),
    )


def _require_room(p: int) -> None:
    mend = "Use fewer columns, or the scores of a `pca` as `input`."
    require_memory(2 * (p * (p + 1) / 2) ** 2, f"the fourth moments of {p:,} predictors", mend)


def _permuted(
    rows: Rows,
    options: SdrOptions,
    whitened: Whitened,
    solution: Solution,
    target_of: Callable[[Chunk], Array],
    statistics: Callable[[Array, Array, Array | None], Array],
    slice_levels: Array | None = None,
) -> Array | None:
    """`target_of` gives each row's slice, or its response, as `statistics` takes it."""
    if not options.permutations:
        return None
    chunk, weights = in_memory(rows, options, [options.response, getattr(options, "group", None)])
    target = target_of(chunk)
    levels = np.zeros(chunk.size, int) if slice_levels is None else slice_levels[target]
    scores = within_levels(whitened.z(chunk, solution.vectors), levels, weights)
    shuffler = Shuffler(
        scores, levels, weights, lambda z: statistics(z, target, weights), rows.seed
    )
    job = partial(shuffler.exceedances, solution.statistics)
    counts = rows.map(job, batches(options.permutations), "Permuting")
    return (1 + np.sum(counts, axis=0)) / (1 + options.permutations)
