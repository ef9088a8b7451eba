"""Identities, invariances and messages of SIR, SAVE, pHd and partial SIR."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import eigenspec
from eigenspec import InputError
from eigenspec.engine import dataset
from eigenspec_methods.sdr import inference, permutation, slicing
from sdr.sdr_inputs import COLUMNS, table

METHODS = {
    "sir": {"method": "sir"},
    "save": {"method": "save"},
    "phd": {"method": "phd"},
    "phd of the response": {"method": "phd", "variant": "response"},
    "partial_sir": {"method": "partial_sir", "group": "site"},
}
every_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


def fit(data=None, method="sir", **options):
    options = {"columns": COLUMNS, "response": "y", "components": 2, **options}
    return eigenspec.fit(method, table() if data is None else data, **options)


def assert_same(one, other, names=None, tolerance=1e-8):
    for name in names or one.models[0].result.tables:
        first, second = (found.tables[name].sort_index() for found in (one, other))
        pd.testing.assert_frame_equal(first, second, rtol=tolerance, atol=tolerance / 100)


@every_method
def test_row_order_column_order_and_chunks_change_nothing_with_a_tied_response(
    options, monkeypatch
):
    options = {**options, "response": "tied"} | (
        {} if "phd" in options["method"] else {"slices": 4}
    )
    whole = fit(**options)
    monkeypatch.setattr(dataset, "CHUNK_CELLS", 1)
    monkeypatch.setattr(dataset, "FEWEST_CHUNK_ROWS", 61)
    for data in (table().sample(frac=1, random_state=0), table().sort_values(["site", "tied"])):
        assert_same(whole, fit(data, **options, columns=COLUMNS[::-1]))


@every_method
def test_frequencies_are_repeated_rows(options):
    data = table()
    repeated = data.loc[data.index.repeat(data["times"])]
    options = {**options, "weights": "w", "permutations": 10}
    assert_same(fit(data, **options, frequencies="times"), fit(repeated, **options))


@every_method
def test_sampling_weights_have_no_scale_and_tests_use_kishs_n(options):
    assert_same(fit(table().assign(w=7.0), **options, weights="w"), fit(**options))
    weighted, w = fit(**options, weights="w"), table()["w"]
    assert_same(weighted, fit(table().assign(w=w * 1e3), **options, weights="w"))
    assert weighted.summary["effective_n"] == pytest.approx(w.sum() ** 2 / (w**2).sum())


@pytest.mark.parametrize("method", ["save", "phd"])
def test_fourth_moments_are_weighted_like_repeated_rows(method):
    """Whole sampling weights differ from frequencies only in n."""
    options = {"method": method, "response": "high"}
    weighted, repeated = fit(**options, weights="times"), fit(**options, frequencies="times")
    assert_same(weighted, repeated, ["eigenvalues", "directions"])
    ratio = weighted.summary["effective_n"] / repeated.summary["effective_n"]
    first, second = (
        found.tables["coordinate_tests"]["statistic"] for found in (weighted, repeated)
    )
    np.testing.assert_allclose(first, second * ratio, rtol=5e-3)


@every_method
def test_an_ill_conditioned_change_of_basis_keeps_the_scores(options):
    data = table()
    mixed = data.assign(b=data["a"] + 1e-6 * data["b"], c=data["c"] + 1e5)
    plain, hard = fit(data, **options), fit(mixed, **options)
    assert_same(plain, hard, ["eigenvalues", "tests"], 1e-7)
    scores = [found.tables["scores"]["Dir1"] for found in (plain, hard)]
    assert abs(np.corrcoef(*scores)[0, 1]) == pytest.approx(1, abs=1e-12)


def test_sir_of_two_categories_is_least_squares():
    data = table()
    found = fit(response="high", components=1)
    x, y = data[COLUMNS] - data[COLUMNS].mean(), (data["high"] == "yes").to_numpy(float)
    slopes = np.linalg.lstsq(x, y)[0]
    assert abs(found.tables["directions"]["Dir1"] @ slopes) == pytest.approx(np.linalg.norm(slopes))
    assert found.tables["eigenvalues"].iloc[0, 0] == pytest.approx(
        (x @ slopes).var(ddof=0) / y.var()
    )
    assert found.tables["slices"]["category"].tolist() == ["no", "yes"]


def test_partial_sir_ignores_shifts_between_levels_and_is_sir_on_one():
    data = table()
    west = data["site"] == "west"
    moved = data.assign(a=data["a"] + 1e3 * west, y=data["y"] * np.where(west, 9, 1))
    options, names = METHODS["partial_sir"], ["eigenvalues", "directions", "tests"]
    assert_same(fit(moved, **options), fit(**options), names)
    assert_same(fit(data[west], **options), fit(data[west]), [*names, "coordinate_tests"])
    assert_same(fit(**options, group_weights="equal"), fit(**options), ["tests"])


@given(st.lists(st.integers(0, 25), min_size=20, max_size=80), st.integers(2, 9))
def test_slices_take_their_share_and_the_rest_of_a_tie(values, wanted):
    y = np.sort(values).astype(float)
    ends, sizes = slicing.cut(y, wanted)
    distinct, counts = np.unique(y, return_counts=True)
    assert np.bincount(slicing.place(y, y[ends - 1])).tolist() == sizes.tolist()
    assert slicing.cut(distinct, wanted, counts)[1].tolist() == sizes.tolist()
    if len(distinct) <= wanted:
        assert sizes.tolist() == counts.tolist()
        return
    share = len(y) // wanted
    assert sizes[-1] > 2
    for end, size in zip(ends[:-1], sizes, strict=False):
        assert size >= share and y[end - size + share - 1] == y[end - 1] < y[end]


def test_hundreds_of_slices_are_placed_as_few_are():
    found = fit(table(1200), slices=300)
    edges = found.tables["slices"]["highest"].to_numpy()
    slices = slicing.place(table(1200)["y"].to_numpy(), edges)
    assert np.bincount(slices).tolist() == found.tables["slices"]["rows"].tolist() == [4] * 300


def test_memory_beyond_the_response_column_is_flat(monkeypatch):
    monkeypatch.setattr(dataset, "CHUNK_CELLS", 1 << 13)
    data = np.random.default_rng(0).standard_normal((300_000, 9))
    eigenspec.fit("sir", data[:100], response="x9")
    tracemalloc.start()
    eigenspec.fit("sir", data, response="x9")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * data[:, -1].nbytes


@pytest.mark.parametrize("detrended", [True, False])
def test_the_phd_coordinate_test_has_the_covariance_of_its_estimate(detrended):
    """Against many samples, with a skewed idle predictor and a response that has a trend."""
    generator, n = np.random.default_rng(0), 1000

    def draw(n):
        x = 3 * generator.random((3, n)) ** 3
        y = 2 * x[0] + x[0] * x[1] + generator.standard_normal(n)
        x, y = x - x.mean(axis=1, keepdims=True), y - y.mean()
        matrix = np.linalg.cholesky(np.linalg.inv(x @ x.T / n))
        z, axes = matrix.T @ x, matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
        r = y - (z @ y / n) @ z * detrended
        return z, r, (z * r) @ z.T / n, axes

    squares = [n * np.sum((m @ axes[2]) ** 2) / r.var() for _, r, m, axes in map(draw, [n] * 1000)]
    z, r, kernel, axes = draw(big := 200_000)
    values, vectors = np.linalg.eigh(kernel)
    z, axes = vectors.T @ z, axes @ vectors
    products, cubes = inference.phd_influence_sums(z, r, None, values, z @ r / big, axes)
    covariance = inference.phd_covariances(products / big, cubes / big * detrended, axes)[2]
    assert np.trace(covariance) / r.var() == pytest.approx(np.mean(squares), rel=0.1)


@pytest.mark.parametrize("variant", ["residuals", "response"])
def test_the_phd_coordinate_p_value_follows_its_influence_function(variant):
    data = table()
    x = data[COLUMNS].to_numpy()
    z = np.linalg.qr(x - x.mean(axis=0))[0] * np.sqrt(n := len(x))
    r = data["y"].to_numpy() - data["y"].mean()
    r = r - z @ (z.T @ r) / n * (variant == "residuals")
    # The last column of a QR factor is what the other predictors leave of the last.
    u, kernel = z[:, -1], (z.T * r) @ z / n
    influence = u[:, None] * (r[:, None] * z - z @ kernel - r @ z / n)
    influence[:, -1] -= r * (1 + u * np.mean(u**3) * (variant == "residuals"))
    omega = np.linalg.eigvalsh(influence.T @ influence / n)
    nu = omega.sum() ** 2 / (omega @ omega)
    expected = stats.chi2.sf(n * kernel[-1] @ kernel[-1] * nu / omega.sum(), nu)
    found = fit(method="phd", variant=variant).tables["coordinate_tests"]["p_value"]
    assert found["d"] == pytest.approx(expected)


def test_permutations_stay_within_levels():
    levels, seen = np.tile([0, 1], 20), []
    scores = np.random.default_rng(0).standard_normal((2, 40))
    scores = permutation.within_levels(scores, levels, None)
    shuffler = permutation.Shuffler(scores, levels, None, lambda z: seen.append(z) or [0], 0)
    shuffler.exceedances(np.zeros(1), range(5))
    np.testing.assert_allclose(np.array(seen)[:, :, ::2].sum(axis=2), 0, atol=1e-12)
    assert not np.allclose(seen[0], seen[1])


def test_the_dimension_is_the_first_not_rejected():
    for method, column in (("sir", "p_value"), ("save", "p_value_general")):
        p_values = fit(method=method).tables["tests"][column]
        for alpha in (1e-30, 0.05, 1 - 1e-12):
            kept = fit(method=method, components="test", alpha=alpha).summary["components"]
            assert kept == next((d for d, p in p_values.items() if p >= alpha), 4)


def test_permutations_follow_the_seed_and_can_choose():
    options = {"permutations": 39, "components": "permutation"}
    first, again, other = (fit(**options, seed=seed) for seed in (1, 1, 2))
    p_values = [found.tables["tests"]["p_value_permutation"] for found in (first, again, other)]
    assert p_values[0].equals(p_values[1]) and not p_values[0].equals(p_values[2])
    assert first.summary["components"] == (p_values[0] >= 0.05).idxmax() > 0


def test_no_dimension_is_said_and_skips_what_depends_on_it():
    analyses = [
        {"method": "sir", "columns": COLUMNS, "response": "noise"},
        {"method": "additive", "input": "sir", "response": "noise"},
    ]
    run = eigenspec.run({"analyses": analyses}, data=table())
    assert run["sir"].summary["components"] == 0 and "No direction" in run["sir"].cautions[0]
    assert "Skipped" in run["additive"].cautions[0]
    assert run["sir"].figures == ["eigenvalues"]


@pytest.mark.parametrize("response", ["y", "kind", "tied"])
def test_figures_show_each_direction(response):
    found = fit(response=response, weights="times")
    canvas = found.figure("response")
    assert [axes.get_xlabel() for axes in canvas.axes] == ["Dir1 score", "Dir2 score"]
    if response != "y":
        ticks = [label.get_text() for label in canvas.axes[0].get_yticklabels()]
        assert ticks[:3] == {"kind": ["high", "low", "middle"], "tied": ["-1", "0", "1"]}[response]
    heights = [bar.get_height() for bar in found.figure("eigenvalues").axes[0].patches]
    assert heights == found.tables["eigenvalues"]["eigenvalue"].tolist()
    assert found.figure("directions").axes[0].images[0].get_array().shape == (4, 2)


def first_row(name, value):
    return lambda d: d.assign(**{name: d[name].where(d.index > 0, value)})


@every_method
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(d=d.a - 2 * d.c), "'a', 'c' and 'd' are collinear"),
        (lambda d: d.assign(b=0.1), "'b' is constant"),
        (lambda d: d.assign(y=0.1), "the response 'y' is constant"),
        (lambda d: d.assign(y="same"), "the response 'y' is constant"),
        (lambda d: d.head(4), "4 variables but only 4 complete rows"),
    ],
)
def test_data_that_cannot_be_reduced_is_named(options, change, message):
    with pytest.raises(InputError, match=message):
        fit(change(table()), **options)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (first_row("kind", "odd"), {"response": "kind"}, "only one where 'kind' is 'odd'"),
        (None, {"slices": 400}, "at least 2 rows.*fewer `slices`"),
        (first_row("site", "isle"), METHODS["partial_sir"], r"'site' is 'isle' \(1 row\)"),
        (lambda d: d.assign(a=d.site.str.len()), METHODS["partial_sir"], "levels of 'site', 'a'"),
        (lambda d: d.assign(y=np.minimum(d.index, 20)), {}, "falls in one slice"),
        (None, {"response": "high"}, "at most 1 direction"),
        (None, {"method": "phd", "response": "kind"}, "two categories. Use `sir` or `save`"),
        (lambda d: d.assign(y=d.a - d.b), {"method": "phd"}, "exact linear combination"),
        (None, {"response": "a"}, "'a' is both `response` and a predictor"),
        (None, {"columns": ["a"]}, "at least two predictors"),
        (None, {"components": "permutation", "permutations": 19}, "at least 20 `permutations`"),
        (lambda d: d.assign(w=0), {"weights": "w"}, "weight of zero"),
        (lambda d: d.assign(w=0), {"weights": "w", "method": "phd"}, "weight|0 complete rows"),
        (None, {"frequencies": "w"}, "whole numbers"),
    ],
)
def test_messages(change, options, message):
    with pytest.raises(InputError, match=message):
        fit(change(table()) if change else None, **options)


def test_a_column_made_constant_by_gaps_says_how_many_rows_are_left(measures):
    measures = measures.assign(
        male=np.arange(300) % 2, a=measures["a"].mask(np.arange(300) % 2 > 0)
    )
    with pytest.raises(InputError, match=r"'male' is constant.*left 150 of 300 rows.*a \(150\)"):
        eigenspec.fit("sir", measures, response="f")


def test_the_tests_that_the_finding_cites_are_open():
    assert fit().models[0].result.tables["coordinate_tests"].prominent
