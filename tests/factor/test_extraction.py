import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import eigenspec
from eigenspec import InputError
from eigenspec.plugin import alignment
from eigenspec_methods.factor import extraction
from pca.support import (
    COLUMNS,
    assert_agrees,
    contradictory,
    in_r,
    orthonormal,
    surveyed,
    verdicts,
    with_correlation,
    with_table,
)

COMMON = ["minres", "ml", "paf"]
TRUE = np.array([[0.8, 0.7, 0.6, 0.5, 0.1, 0.0, 0.2], [0.1, 0.0, 0.3, 0.2, 0.7, 0.6, 0.5]]).T
# One factor would need a loading above 1 on the first variable.
IMPROPER = np.array(
    [[1, 0.8, 0.8, 0.5], [0.8, 1, 0.5, 0.3], [0.8, 0.5, 1, 0.3], [0.5, 0.3, 0.3, 1]]
)


@pytest.mark.parametrize("method", COMMON)
def test_an_exact_model_is_recovered(method):
    fitted = TRUE @ TRUE.T
    data = with_correlation(fitted + np.diag(1 - fitted.diagonal()))
    fit = eigenspec.fit("factor", data, components=2, extraction=method)
    assert_allclose(fit.tables["loadings"] @ fit.tables["loadings"].T, fitted, atol=1e-8)
    assert fit.summary["rmsr"] < 1e-8
    assert fit.summary["converged"] is True


@pytest.mark.parametrize("misfit", [extraction.least_squares, extraction.likelihood])
def test_the_derivatives_are_exact(measures, misfit):
    at = partial(misfit, measures[COLUMNS].corr().to_numpy(), 2)
    x = np.linspace(0.2, 0.6, 6) * (1 if misfit is extraction.least_squares else -2)
    above, below = ([at(x + sign * step) for step in 1e-6 * np.eye(6)] for sign in (1, -1))
    for name, exact in (("misfit", at(x).gradient), ("gradient", at(x).hessian())):
        rises = [getattr(a, name) - getattr(b, name) for a, b in zip(above, below, strict=True)]
        assert_allclose(np.array(rises) / 2e-6, exact, atol=1e-7)


@pytest.mark.parametrize("scores", ["regression", "bartlett"])
@pytest.mark.parametrize("method", ["principal", *COMMON])
def test_each_extraction_agrees_with_r(r, measures, method, scores):
    assert_agrees(eigenspec.fit("factor", measures, extraction=method, scores=scores))


@pytest.mark.parametrize(
    "options",
    [
        {"extraction": "ml", "rotation": "promax", "weights": "w", "bootstrap": 20},
        {"extraction": "minres", "rotation": "oblimin", "incomplete": "pairwise", "bootstrap": 20},
        {"correlation": "spearman", "frequencies": "count", "components": "map"},
    ],
)
def test_the_extras_agree_with_r(r, measures, options):
    extras = {"extras": ["retention", "split_half", "score_summary"], "supplementary": "other"}
    data = surveyed(measures, 0.02)
    assert_agrees(eigenspec.fit("factor", data, columns=COLUMNS, **extras, **options))


@pytest.mark.parametrize(
    ("scores", "name"), [("regression", "Thurstone"), ("bartlett", "Bartlett")]
)
def test_oblique_scores_are_those_of_psych(r, folder, measures, scores, name):
    options = {"extraction": "ml", "rotation": "oblimin", "scores": scores}
    tables = eigenspec.fit("factor", measures, **options).tables
    given = {"f": tables["loadings"].to_numpy(), "phi": tables["factor_correlations"].to_numpy()}
    code = f"psych::factor.scores(x, f, phi, method = '{name}')$scores"
    theirs = in_r(r, folder, code, x=measures[COLUMNS].to_numpy(), **given)
    assert_allclose(tables["scores"], theirs, atol=1e-8)


def test_the_test_and_indices_are_those_of_factanal_and_psych(r, folder, measures):
    summary = eigenspec.fit("factor", measures, components=1, extraction="ml").summary
    code = """a <- factanal(x, 1); b <- psych::fa(x, 1, fm = 'ml')
              c(a$STATISTIC, a$dof, a$PVAL, b$TLI, b$BIC, b$RMSEA[1:3])"""
    theirs = in_r(r, folder, code, x=measures[COLUMNS].to_numpy())
    assert_allclose(
        [summary[n] for n in ("chisq", "df", "p_value", "tli", "bic")], theirs[:5], 1e-5
    )
    # psych divides by n where we divide by n − 1.
    assert_allclose([summary[f"rmsea{end}"] for end in ("", "_lower", "_upper")], theirs[5:], 3e-3)


def test_minres_is_what_psych_gives_by_default(r, folder, measures):
    options = {"extraction": "minres", "rotation": "oblimin", "normalize": False}
    ours = eigenspec.fit("factor", measures, **options).tables["loadings"].to_numpy()
    theirs = in_r(r, folder, "unclass(psych::fa(x, 2)$loadings)", x=measures[COLUMNS].to_numpy())
    assert_allclose(ours, theirs @ alignment(ours, theirs), atol=1e-4)


@pytest.mark.parametrize("method", ["principal", *COMMON])
@pytest.mark.parametrize("table", ["loadings", "communalities", "unrotated"])
def test_a_slightly_wrong_table_differs(r, measures, method, table):
    fit = eigenspec.fit("factor", measures, components=2, extraction=method)
    assert with_table(fit, table, lambda values: values * 1.0003)[table] == "differs"


@pytest.mark.parametrize("method", COMMON)
def test_an_extraction_stopped_early_says_so_and_differs(r, monkeypatch, measures, method):
    monkeypatch.setattr(extraction, "MOST_STEPS", 1)
    monkeypatch.setattr(extraction, "MOST_AXIS_STEPS", 3)
    fit = eigenspec.fit("factor", measures, components=2, extraction=method)
    assert fit.summary["converged"] is False
    assert fit.cautions == ["The extraction did not converge."]
    assert verdicts(fit)["loadings"] == "differs"
    with pytest.raises(InputError, match="resamples could not be fitted: the factors did not"):
        eigenspec.fit("factor", measures, components=2, extraction=method, bootstrap=20)


@pytest.mark.parametrize("method", COMMON)
def test_a_heywood_case_is_named(r, method):
    options = {"components": 1, "extraction": method, "scores": "bartlett"}
    fit = eigenspec.fit("factor", with_correlation(IMPROPER), **options)
    [caution] = fit.cautions
    assert caution.startswith("Heywood case: the factors leave a no variance")
    assert fit.summary["converged"] is True
    # psych's principal axes go on past the bound.
    expected = "known difference" if method == "paf" else "agrees"
    loadings = fit.validate().droplevel("step").loc["loadings"]
    assert loadings["verdict"] == expected
    assert not re.search(r"[1-9]\d{5}", str(loadings["note"]))


def test_restarts_escape_a_local_minimum_that_validation_would_not_excuse(r, monkeypatch):
    x = np.random.default_rng(15).standard_normal((60, 9))
    best = eigenspec.fit("factor", x, components=2, extraction="ml")
    monkeypatch.setattr("eigenspec_methods.factor.solution.RANDOM_STARTS", 0)
    monkeypatch.setattr(extraction, "MOST_HEYWOOD_STARTS", 0)
    stuck = eigenspec.fit("factor", x, components=2, extraction="ml")
    assert stuck.summary["chisq"] > best.summary["chisq"] + 0.1
    assert verdicts(stuck)["loadings"] == "differs"


def test_bartlett_scores_are_unbiased(measures):
    options = {"extraction": "minres", "rotation": "promax", "scores": "bartlett"}
    tables = eigenspec.fit("factor", measures, **options).tables
    assert_allclose(tables["score_weights"].T @ tables["loadings"], np.eye(2), atol=1e-12)


def test_a_singular_matrix_suits_all_but_maximum_likelihood(r, measures):
    data = measures.assign(g=measures["a"] + measures["d"])
    for method in ("principal", "minres"):
        fit = eigenspec.fit("factor", data, components=2, extraction=method)
        assert set(verdicts(fit)) <= {"agrees", "known difference"}
    with pytest.raises(InputError, match="'a', 'd' and 'g' are collinear"):
        eigenspec.fit("factor", data, components=2, extraction="ml")
    smoothed = {"incomplete": "pairwise", "smooth": True, "components": 1}
    with pytest.raises(InputError, match="a smoothed matrix has none"):
        eigenspec.fit("factor", contradictory(), extraction="ml", **smoothed)


def test_no_more_common_factors_than_the_correlations_determine(measures):
    with pytest.raises(InputError, match="6 variables determine at most 3 common factors"):
        eigenspec.fit("factor", measures, components=4, extraction="minres")
    capped = eigenspec.fit("factor", measures, components={"variance": 0.99}, extraction="ml")
    assert capped.summary["components"] == 3
    assert capped.summary["df"] == 0
    assert any("The rule gives 6 factors" in caution for caution in capped.cautions)


@pytest.mark.parametrize("method", ["principal", "ml"])
def test_uncorrelated_columns_have_no_factor(method):
    fit = eigenspec.fit("factor", orthonormal(50, 5), extraction=method)
    assert fit.summary["components"] == 0
    assert "none was kept" in fit.cautions[0]


def test_the_published_study_is_reproduced_from_its_correlations():
    path = Path(__file__).parents[2] / "specs/data/air-factors/correlation.csv"
    fit = eigenspec.fit("factor", {"correlation": path, "rows": 10_000}, components=5)
    assert list(fit.tables["variance"]["ss_loadings"].round(2)) == [4.13, 3.41, 2.03, 1.51, 1.44]
    assert list(fit.tables["loadings"].loc["aqi"].round(2)) == [0.81, 0.23, 0.33, 0.02, 0.03]
    assert round(fit.tables["communalities"].loc["winddirec", "h2"], 3) == 0.248
    assert round(fit.summary["empirical_chisq"], 2) == 4933.69
    assert round(fit.summary["rmsr"], 4) == 0.0602
    assert round(fit.summary["fit_off_diagonal"], 4) == 0.9699
