import numpy as np
import pytest

import eigenspec

pytestmark = pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered")

COLUMNS = {"columns": ["c", "b", "a"]}
RESPONSE = COLUMNS | {"response": "f"}
COVARIATES = COLUMNS | {"covariates": ["d", "e", "f"]}


@pytest.mark.parametrize(
    ("method", "options", "huge"),
    [
        ("pca", COLUMNS, "a"),
        ("pca", COLUMNS | {"incomplete": "pairwise"}, "a"),
        ("sir", RESPONSE, "a"),
        ("partial_sir", RESPONSE | {"group": "site"}, "a"),
        ("save", RESPONSE, "a"),
        ("phd", RESPONSE, "a"),
        ("phd", RESPONSE, "f"),
        ("additive", RESPONSE, "a"),
        ("additive", RESPONSE, "f"),
        ("normality", COLUMNS, "a"),
        ("predictive_pca", COVARIATES, "a"),
        ("adaptive_pca", COVARIATES, "f"),
    ],
)
def test_a_column_too_large_to_square_is_named(measures, method, options, huge):
    measures[huge] *= -1e200
    with pytest.raises(eigenspec.InputError, match=f"'{huge}' are too large to square"):
        eigenspec.fit(method, measures, **options)


@pytest.mark.parametrize("scale", [True, False])
def test_so_it_is_with_more_columns_than_rows(scale):
    x = np.random.default_rng(0).standard_normal((10, 300))
    x[:, 7] *= 1e200
    with pytest.raises(eigenspec.InputError, match="too large to square"):
        eigenspec.fit("pca", x, scale=scale)


@pytest.mark.parametrize("tiny", ["a", "f"])
def test_a_column_too_small_to_square_is_named(measures, tiny):
    measures[tiny] *= 1e-200
    with pytest.raises(eigenspec.InputError, match=f"'{tiny}' are too small to square"):
        eigenspec.fit("predictive_pca", measures, **COVARIATES)
