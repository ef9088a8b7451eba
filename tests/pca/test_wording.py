"""What findings and cautions say of the variables."""

import numpy as np
import pytest

import eigenspec
from eigenspec_methods.pca.wording import make_up
from pca.support import COLUMNS, contradictory


@pytest.mark.parametrize(
    ("method", "clause"),
    [("pca", " PC1 loads most on "), ("factor", " F1 loads most on d, f and e; F2 on a, b and c.")],
)
def test_the_finding_names_the_leading_variables(measures, method, clause):
    assert clause in eigenspec.fit(method, measures, components=2).models[0].result.finding


def test_leading_variables_are_few_large_signed_and_tied_by_name():
    loadings = np.array([[1, 1, 1, 1 - 1e-12], [0.9, -0.6, 0.4, 0], [0, 0, 0, -1], [1, 0, 0, 0]]).T
    assert make_up(loadings, list("dcba"), ["F1", "F2", "F3", "F4"]) == (
        "F1 loads most on a, b and c; F2 on d, against c; F3 on a."
    )


@pytest.mark.parametrize("scale", [True, False])
def test_columns_that_determine_one_another_are_named(measures, scale):
    data = measures.assign(g=1e6 * (measures["a"] - measures["d"]))
    assert eigenspec.fit("pca", data, scale=scale).cautions == [
        "The 7 variables have only 6 components: a, d and g determine one another exactly."
    ]


def test_so_are_constant_ones(measures):
    [caution] = eigenspec.fit("pca", measures.assign(g=0.1, h=measures["b"]), scale=False).cautions
    assert caution.endswith("b and h determine one another exactly, and g is constant.")


def test_a_rank_that_few_rows_or_smoothing_explain_blames_no_column(measures):
    assert not eigenspec.fit("pca", measures[COLUMNS].head(6)).cautions
    [caution] = eigenspec.fit("pca", contradictory(), incomplete="pairwise", smooth=True).cautions
    assert "smoothed" in caution


def test_columns_lost_to_rounding_are_not_called_collinear():
    x = np.random.default_rng(0).standard_normal((500, 3)) * [1e13, 1, 1e-4]
    [caution] = eigenspec.fit("pca", x, scale=False).models[0].result.cautions
    assert "spreads differ too widely" in caution
