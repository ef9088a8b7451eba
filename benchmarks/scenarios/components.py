"""Adequacy, PCA and factor analysis on a table that is already in memory."""

from typing import Any

import numpy as np

from benchmarks.scenario import Peer, RPeer, Scenario

FACTORS = 5
LEADING = 10


def simulate(shape: tuple[int, int, int]) -> dict[str, Any]:
    """Rows, columns, and how many correlated factors drive them, each a block of the columns."""
    rows, columns, factors = shape
    generator = np.random.default_rng(0)
    sources = generator.standard_normal((factors, rows)) + 0.5 * generator.standard_normal(rows)
    strengths = generator.uniform(0.5, 1.5, columns)
    return {
        f"x{at + 1}": strength * sources[at % factors] + generator.standard_normal(rows) + 10
        for at, strength in enumerate(strengths)
    }


def scaled_pca(x: Any, components: int | None = None) -> Any:
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    fit = PCA(components, random_state=0).fit(StandardScaler().fit_transform(x))
    return fit.explained_variance_ratio_


def leading_pca(x: Any) -> Any:
    return scaled_pca(x, LEADING)


def numpy_adequacy(x: Any) -> Any:
    correlation = np.corrcoef(x.T)
    precision = np.linalg.inv(correlation)
    np.linalg.slogdet(correlation)
    partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    shared = np.sum(correlation**2, axis=0) - 1
    return shared / (shared + np.sum(partial**2, axis=0) - 1)


def statsmodels_factors(x: Any) -> Any:
    """Principal axes converge to the minres solution."""
    from statsmodels.multivariate.factor import Factor

    fit = Factor(x, FACTORS, method="pa").fit()
    fit.rotate("oblimin")
    return fit.communality


def numpy_parallel(x: Any) -> Any:
    """The usual script, with psych's 20 simulated tables."""
    generator = np.random.default_rng(0)
    null = [
        np.linalg.eigvalsh(np.corrcoef(generator.standard_normal(x.T.shape))) for _ in range(20)
    ]
    above = np.linalg.eigvalsh(np.corrcoef(x.T)) > np.percentile(null, 95, axis=0)
    return [np.cumprod(above[::-1]).sum()]


def analysis(method: str, **options: Any) -> dict[str, Any]:
    return {"analyses": [{"method": method, **options}]}


def proportions(table: Any) -> Any:
    return table("pca", "eigenvalues")["proportion"]


def prcomp(kept: str = "") -> RPeer:
    source = "function(d) { v <- prcomp(d, scale. = TRUE, retx = FALSE)$sdev^2; (v / sum(v))[%s] }"
    return RPeer("prcomp", source % kept)


SKLEARN = "scikit-learn StandardScaler + PCA"
IN_MEMORY: dict[str, Any] = {"takes": "numpy", "modes": ("memory",)}
SURVEY = {"small": (1000, 25, FACTORS), "usual": (10_000, 100, FACTORS),
          "tenfold": (100_000, 100, FACTORS)}  # fmt: skip

SCENARIOS = [
    Scenario(
        "pca tiny",
        {"small": (30, 4, 2), "usual": (150, 4, 2), "tenfold": (1500, 4, 2)},
        simulate,
        analysis("pca"),
        proportions,
        [Peer(SKLEARN, scaled_pca, "numpy", target=1), prcomp()],
        takes="numpy",
    ),
    Scenario(
        "pca tall",
        {"small": (10_000, 50, FACTORS), "usual": (1_000_000, 50, FACTORS),
         "tenfold": (10_000_000, 50, FACTORS)},
        simulate,
        analysis("pca"),
        proportions,
        [Peer(SKLEARN, scaled_pca, "numpy", target=3, sizes=("small", "usual")), prcomp()],
        **IN_MEMORY,
    ),
    Scenario(
        "pca wide",
        {"small": (200, 2000, LEADING), "usual": (1000, 20_000, LEADING),
         "tenfold": (2000, 100_000, LEADING)},
        simulate,
        analysis("pca", components=LEADING),
        lambda table: proportions(table)[:LEADING],
        [Peer(f"{SKLEARN} (randomised)", leading_pca, "numpy", target=2), prcomp(f"1:{LEADING}")],
        **IN_MEMORY,
    ),
    Scenario(
        "adequacy",
        SURVEY,
        simulate,
        analysis("adequacy"),
        lambda table: table("adequacy", "msa")["msa"],
        [
            Peer("NumPy by hand", numpy_adequacy, "numpy"),
            RPeer("psych::KMO", """function(d) {
                r <- cor(d); psych::cortest.bartlett(r, nrow(d)); psych::KMO(r)$MSAi }"""),
        ],
        takes="numpy",
    ),
    Scenario(
        "factor minres oblimin",
        SURVEY,
        simulate,
        analysis("factor", components=FACTORS, extraction="minres", rotation="oblimin",
                 normalize=False),
        lambda table: table("factor", "communalities")["h2"],
        [
            Peer("statsmodels Factor", statsmodels_factors, "numpy"),
            RPeer("psych::fa", f"function(d) psych::fa(d, {FACTORS})$communality", target=10),
        ],
        # psych stops its search here.
        tolerance=1e-4,
        takes="numpy",
    ),
    Scenario(
        "parallel analysis",
        SURVEY,
        simulate,
        analysis("pca", components="parallel"),
        lambda table: [table("pca", "loadings").shape[1] - 1],
        [
            Peer("NumPy by hand", numpy_parallel, "numpy"),
            RPeer("psych::fa.parallel", """function(d) {
                capture.output(found <- psych::fa.parallel(d, plot = FALSE)); found$ncomp }""",
                  target=10),
        ],
        takes="numpy",
    ),
]  # fmt: skip
