"""How well the factors reproduce the correlations."""

from __future__ import annotations

import numpy as np
lazy from scipy.special import chndtrinc

from eigenspec.plugin import Array
from eigenspec_methods.adequacy.measures import chi_square_tail
from eigenspec_methods.factor.extraction import degrees_of_freedom


def residual_fit(correlation: Array, residuals: Array, n: float) -> dict[str, float]:
    """Each distinct pair of variables counts once."""
    pairs = np.triu_indices(len(correlation), 1)
    error, total = float(np.sum(residuals[pairs] ** 2)), float(np.sum(correlation[pairs] ** 2))
    return {
        "rmsr": float(np.sqrt(error / len(pairs[0]))),
        "fit_off_diagonal": 1 - error / total if total > 1e-24 else np.nan,
        "empirical_chisq": n * error,
    }


def likelihood_fit(discrepancy: float, eigenvalues: Array, k: int, n: float) -> dict[str, float]:
    """The test that k factors suffice, with Bartlett's correction, and the indices made from it."""
    p = len(eigenvalues)
    freedom, multiplier = degrees_of_freedom(p, k), n - 1 - (2 * p + 5) / 6 - 2 * k / 3
    chisq = multiplier * discrepancy if multiplier > 0 else np.nan
    found = {"chisq": chisq, "df": freedom}
    indices = ("p_value", "rmsea", "rmsea_lower", "rmsea_upper", "tli", "bic")
    if not (freedom and multiplier > 0):
        return found | dict.fromkeys(indices, np.nan)
    excess = [max(chisq - freedom, 0), *(_noncentrality(chisq, freedom, at) for at in (0.95, 0.05))]
    null = -np.sum(np.log(eigenvalues)) / degrees_of_freedom(p, 0)
    values = (
        chi_square_tail(chisq, freedom),
        *np.sqrt(np.array(excess) / (freedom * (n - 1))),
        (null - discrepancy / freedom) / (null - 1 / multiplier),
        chisq - freedom * np.log(n),
    )
    return found | dict(zip(indices, map(float, values), strict=True))


def _noncentrality(chisq: float, freedom: int, probability: float) -> float:
    """The noncentrality that puts `probability` below the statistic, or 0 if none does."""
    if 1 - chi_square_tail(chisq, freedom) <= probability:
        return 0.0
    return float(chndtrinc(chisq, freedom, probability))
