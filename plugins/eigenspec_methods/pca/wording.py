"""What PCA and factor analysis say of their variables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eigenspec.plugin import TIE, Array, counted, listed
from eigenspec_methods.pca.spectrum import Spectrum

MOST_COMPONENTS = 3
MOST_VARIABLES = 3
# A variable is named if its loading is at least this share of the component's largest.
LEADING = 0.5
# A smaller part in an exact relation is rounding.
INVOLVED = 1e-5
# Past this ratio of variances, rounding alone can hide a column.
UNRESOLVED = 1e24


def make_up(loadings: Array, variables: Sequence[str], names: Sequence[str]) -> str:
    """`PC1 loads most on a and b; PC2 on c, against d.`"""
    clauses: list[str] = []
    for name, column in zip(names[:MOST_COMPONENTS], loadings.T, strict=False):
        if column.any():
            clauses.append(
                f"{name} {'on' if clauses else 'loads most on'} {_led(column, variables)}"
            )
    return f"{'; '.join(clauses)}." if clauses and len(variables) > 1 else ""


def _led(column: Array, variables: Sequence[str]) -> str:
    size = np.abs(column)
    size /= size.max()
    last = max(0, len(size) - MOST_VARIABLES)
    large = np.flatnonzero(size >= max(LEADING, np.partition(size, last)[last]) - TIE).tolist()
    # Names settle ties, so that the order of the columns does not.
    large.sort(key=lambda at: (-round(size.item(at) / TIE), variables[at]))
    sides: dict[bool, list[str]] = {}
    for at in large[:MOST_VARIABLES]:
        sides.setdefault(column.item(at) > 0, []).append(variables[at])
    return ", against ".join(map(listed, sides.values()))


def rank_cautions(spectrum: Spectrum, variables: Sequence[str]) -> list[str]:
    """Why there are fewer components than columns, unless too few rows or smoothing is why."""
    p, rank = len(variables), spectrum.rank
    if rank == p or spectrum.basis.shape != (p, p) or spectrum.n <= p:
        return []
    if spectrum.rows is not None or "smoothed_by" in spectrum.summary:
        return []
    names, varying = np.array(variables), spectrum.sd > 0
    # In standard units, so that a column's part in a relation does not depend on its own.
    null = (spectrum.basis[:, rank:] * np.sqrt(spectrum.variances)[:, None])[varying]
    relations = np.linalg.svd(null, full_matrices=False)[0][:, : varying.sum() - rank]
    dependent = names[varying][np.linalg.norm(relations, axis=1) > INVOLVED]
    causes = []
    variances = spectrum.variances[varying]
    if variances.max() > UNRESOLVED * variances.min():
        causes.append("their spreads differ too widely to tell why, without `scale: true`")
    elif len(dependent) > 1:
        causes.append(f"{listed(dependent)} determine one another exactly")
    if len(constant := names[~varying]):
        causes.append(f"{listed(constant)} {'is' if len(constant) == 1 else 'are'} constant")
    caution = (
        f"The {p:,} variables have only {counted(rank, 'component')}: {', and '.join(causes)}."
    )
    return [caution] * bool(causes)
