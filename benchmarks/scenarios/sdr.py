"""SIR, SAVE, pHd, partial SIR, additive models and Box-Cox, on a table the size of a census file.

Our times include every dimension and coordinate test. dr is asked only for its default of four
dimension tests.
"""

from typing import Any

import numpy as np

from benchmarks.floors import fourth_moment_arithmetic
from benchmarks.scenario import Peer, RPeer, Scenario

# The small size divides evenly into the slices, so that statsmodels cuts the same ones.
SIZES = {"small": 3_006, "usual": 209_006, "tenfold": 2_090_060}
COLUMNS = [f"x{number}" for number in range(1, 16)]
TERMS = COLUMNS[:6]
SLICES, LEADING = 18, 2


def simulate(rows: int, grouped: bool = False) -> dict[str, Any]:
    generator = np.random.default_rng(0)
    x = generator.standard_normal((len(COLUMNS), rows)) + 0.5 * generator.standard_normal(rows)
    y = np.exp(0.4 * (x[0] + x[1])) + 0.5 * x[2] ** 2 + np.sin(x[3] + x[4])
    table = dict(zip(COLUMNS, x.round(5), strict=True))
    table["y"] = y + 0.5 * generator.standard_normal(rows)
    return table | ({"division": generator.integers(1, 10, rows)} if grouped else {})


def simulate_grouped(rows: int) -> dict[str, Any]:
    return simulate(rows, grouped=True)


def simulate_positive(rows: int) -> dict[str, Any]:
    table = simulate(rows)
    powers = np.linspace(0.5, 4, len(COLUMNS))
    return {
        n: ((10 + table[n]) ** power).round(4) for n, power in zip(COLUMNS, powers, strict=True)
    }


def statsmodels_sir(table: Any) -> Any:
    from statsmodels.regression.dimred import SlicedInverseReg

    model = SlicedInverseReg(table[:, -1], table[:, :-1])
    return model.fit(slice_n=len(table) // SLICES).eigs[:LEADING]


def statsmodels_save(table: Any) -> Any:
    from statsmodels.regression.dimred import SAVE

    fit = SAVE(table[:, -1], table[:, :-1]).fit(slice_n=len(table) // SLICES)
    # It weights slices by their rows, not by their shares.
    return fit.eigs[:LEADING] * SLICES / len(table)


def statsmodels_phd(table: Any) -> Any:
    from statsmodels.regression.dimred import PHD

    return PHD(table[:, -1], table[:, :-1]).fit(resid=True).eigs[:LEADING]


def scipy_boxcox(table: Any) -> Any:
    from scipy.stats import boxcox
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    columns, powers = zip(*(boxcox(np.ascontiguousarray(x)) for x in table.T), strict=True)
    PCA(copy=False).fit(StandardScaler().fit_transform(np.transpose(columns)))
    return powers


# Each method's options here and its arguments in dr, which adds the nine levels' kernels.
METHODS = {
    "sir": ({"method": "sir"}, "method = 'sir'"),
    "save": ({"method": "save"}, "method = 'save'"),
    "phd": ({"method": "phd"}, "method = 'phdres'"),
    "phd_response": ({"method": "phd", "variant": "response"}, "method = 'phdy'"),
    "partial_sir": (
        {"method": "partial_sir", "group": "division", "group_weights": "equal"},
        f"group = d$division, pool = TRUE, nslices = {SLICES}",
    ),
}


def in_dr(ids: list[str], more: str = "") -> str:
    fits = ", ".join(f"leading({METHODS[id][1]}){' / 9' * (id == 'partial_sir')}" for id in ids)
    return f"""function(d) {{
      x <- as.matrix(d[paste0("x", 1:{len(COLUMNS)})])
      leading <- function(...) {{
        fit <- dr::dr.compute(x, d$y, rep(1, nrow(x)), ...)
        tests <- dr::dr.test(fit, numdir = 4)
        {more}
        fit$evalues[1:{LEADING}]
      }}
      c({fits})
    }}"""


# dr.test leaves out the general test for the response, but dr's routine for residuals gives it.
GENERAL_TEST = RPeer(
    "R: dr with the general test",
    in_dr(["phd_response"], "dr:::dr.test2.phdres(fit, tests[, 1])"),
    50,
)


FOURTH_MOMENTS = Peer(
    "arithmetic of the fourth moments alone",
    fourth_moment_arithmetic,
    "numpy",
    floor=True,
    sizes=["usual"],
)


def reduction(name: str, ids: list[str], target: float, *peers: Peer | RPeer) -> Scenario:
    common = {"columns": COLUMNS, "response": "y"}
    return Scenario(
        name,
        SIZES,
        simulate_grouped if "partial_sir" in ids else simulate,
        {"analyses": [{"id": id, **METHODS[id][0], **common} for id in ids]},
        lambda table: np.ravel([table(id, "eigenvalues")["eigenvalue"][:LEADING] for id in ids]),
        [*peers, RPeer("R: dr", in_dr(ids), target)],
        # statsmodels cuts its slices a few rows from where dr and we do.
        tolerance=0.03
        if any(isinstance(peer, Peer) and not peer.floor for peer in peers)
        else 1e-6,
    )


def mgcv(call: str, arguments: str) -> str:
    formula = " + ".join(f"s({name}, bs = 'cr', k = 10)" for name in TERMS)
    return f"""function(d) {{
      fit <- mgcv::{call}(y ~ {formula}, data = d, {arguments})
      c(summary(fit)$r.sq, sqrt(fit$sig2))
    }}"""


def additive_fit(table: Any) -> list[float]:
    summary = table("additive", "summary").set_index("statistic")["value"]
    return [float(summary[name]) for name in ("adjusted_r2", "residual_sd")]


BOXCOX_IN_R = """function(d) {
  best <- function(x) {
    model <- lm(x ~ 1, y = TRUE)
    profile <- function(power) MASS::boxcox(model, power, plotit = FALSE, interp = FALSE)$y
    optimize(profile, c(-3, 5), maximum = TRUE)$maximum
  }
  powers <- vapply(d, best, 1)
  prcomp(mapply(function(x, power) (x^power - 1) / power, d, powers), scale. = TRUE, retx = FALSE)
  powers
}"""

SCENARIOS = [
    reduction("sir", ["sir"], 50, Peer("statsmodels", statsmodels_sir, "numpy", target=4)),
    reduction("save", ["save"], 50, Peer("statsmodels (no tests)", statsmodels_save, "numpy")),
    reduction("phd", ["phd"], 50, Peer("statsmodels (no tests)", statsmodels_phd, "numpy")),
    reduction("phd of the response", ["phd_response"], 50, GENERAL_TEST, FOURTH_MOMENTS),
    reduction("partial_sir", ["partial_sir"], 50),
    reduction("five reductions", list(METHODS), 200),
    Scenario(
        "additive",
        SIZES,
        simulate,
        {"analyses": [{"method": "additive", "columns": TERMS, "response": "y"}]},
        additive_fit,
        [
            RPeer("R: mgcv::gam", mgcv("gam", "method = 'REML'"), 10),
            RPeer("R: mgcv::bam", mgcv("bam", "method = 'fREML'"), 1),
            # This rounds each predictor to at most 1,000 values.
            RPeer("R: mgcv::bam, discretised", mgcv("bam", "discrete = TRUE"), 1, tolerance=1e-2),
        ],
        # bam places its knots from a subsample, so it fits a slightly different model.
        tolerance=1e-3,
    ),
    Scenario(
        "boxcox, then pca",
        SIZES,
        simulate_positive,
        {"prepare": [{"method": "boxcox", "columns": COLUMNS}], "analyses": [{"method": "pca"}]},
        lambda table: table("boxcox", "powers")["power"],
        [
            Peer("SciPy + scikit-learn", scipy_boxcox, "numpy", sizes=("small", "usual")),
            RPeer("R: MASS", BOXCOX_IN_R),
        ],
        # R's optimize stops at its default of about 1e-4.
        tolerance=1e-4,
    ),
]
