"""Refits on halves and on bootstrap resamples of the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenspec.plugin import Array, InputError, Rows, alignment, require_memory
from eigenspec_methods.pca.association import Recipe
from eigenspec_methods.pca.pairwise import Sample
from eigenspec_methods.pca.spectrum import Spectrum, decompose_sample

# Resamples go out in this many jobs, since each job carries the rows.
JOBS = 20


@dataclass(frozen=True)
class Refit:
    """How to get a method's loadings from other rows, and the loadings to line them up with."""

    recipe: Recipe
    solve: Callable[[Spectrum], Array]
    loadings: Array

    def __call__(self, sample: Sample) -> tuple[Array, Array]:
        """The leading eigenvalues, and loadings in the sign and order of the full fit's."""
        count = self.loadings.shape[1]
        spectrum = decompose_sample(sample, self.recipe)
        if spectrum.rank < count:
            raise InputError(f"the rows have rank {spectrum.rank}. Keep fewer components.")
        found = self.solve(spectrum)
        return spectrum.values[:count], found @ alignment(self.loadings, found)


def congruence(a: Array, b: Array) -> Array:
    """Tucker's coefficient for each pair of columns: the cosine of their angle."""
    return np.sum(a * b, axis=0) / (np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0))


def halves(repeats: Array, seed: int) -> list[Array]:
    """How often each row counts in each of two halves, which differ in size by at most one."""
    counts, generator = repeats.astype(np.int64), np.random.default_rng(seed)
    if counts.sum() < 10**9:
        first = generator.multivariate_hypergeometric(counts, int(counts.sum()) // 2)
    else:
        # NumPy's exact draw ends here, where tossing a coin for each is as good.
        first = generator.binomial(counts, 0.5)
    return [first, counts - first]


def resample(repeats: Array, seed: int, number: int) -> Array:
    """How often each row counts in one bootstrap resample."""
    generator, size = np.random.default_rng([seed, 1, number]), int(repeats.sum())
    if (repeats == 1).all():
        return np.bincount(generator.integers(size, size=size), minlength=size)
    return generator.multinomial(size, repeats / size)


def split_half(sample: Sample, refit: Refit, seed: int) -> Array:
    """For each component, its eigenvalue in each half and the congruence of its loadings."""
    try:
        first, second = (refit(sample.repeated(half)) for half in halves(sample.repeats, seed))
    except InputError as error:
        raise InputError(f"`split_half` failed on half of the rows: {error}", "extras") from error
    return np.column_stack([first[0], second[0], congruence(first[1], second[1])])


def bootstrap(
    rows: Rows, sample: Sample, refit: Refit, resamples: int
) -> tuple[Array, Array, list[str]]:
    """Eigenvalues and loadings, a resample to each row, and why any others could not be fitted."""
    require_memory(resamples * refit.loadings.size, "the bootstrap", "Keep fewer components.")
    batches = np.array_split(np.arange(resamples), JOBS)
    jobs = rows.map(partial(_refits, sample, refit, rows.seed), batches, "Bootstrap")
    outcomes = [outcome for job in jobs for outcome in job]
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    fits = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    if len(failures) > len(fits):
        raise InputError(
            f"{len(failures):,} of {resamples:,} resamples could not be fitted: {failures[0]}",
            "bootstrap",
        )
    return np.array([fit[0] for fit in fits]), np.array([fit[1] for fit in fits]), failures


def intervals(estimates: Array, resampled: Array, alpha: float) -> Array:
    """A line for each estimate: itself, its standard error, and its percentile interval."""
    flat = resampled.reshape(len(resampled), -1)
    limits = np.quantile(flat, [alpha / 2, 1 - alpha / 2], axis=0)
    return np.column_stack([estimates.ravel(), flat.std(axis=0, ddof=1), *limits])


def _refits(
    sample: Sample, refit: Refit, seed: int, numbers: Array
) -> list[tuple[Array, Array] | str]:
    outcomes: list[tuple[Array, Array] | str] = []
    for number in numbers:
        try:
            outcomes.append(refit(sample.repeated(resample(sample.repeats, seed, number))))
        except InputError as error:
            outcomes.append(str(error))
    return outcomes
