"""The additive model: identities, mgcv, messages and the side-by-side table."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid
from scipy.interpolate import CubicSpline

import eigenspec
from eigenspec import InputError
from eigenspec.engine import dataset
from eigenspec_methods.additive import curves, reml, splines

COLUMNS = ["wave", "line", "idle"]


def table(rows=400):
    generator = np.random.default_rng(4)
    wave, line, idle, noise = generator.standard_normal((4, rows))
    steps, site = generator.integers(0, 5, rows), generator.integers(0, 3, rows)
    signal = np.sin(2 * wave) + 0.1 * np.exp(line) + 0.3 * site + 0.2 * (steps == 3)
    return pd.DataFrame({
        "wave": wave, "line": 1e3 * np.exp(line) + 1e6, "idle": idle, "steps": steps,
        "flag": steps % 2, "site": np.array(["n", "s", "w"])[site],
        "y": 50 + signal + noise / 2,
        "noise": generator.standard_normal(rows), "times": generator.integers(0, 3, rows),
        "w": generator.lognormal(0, 0.5, rows),
    })  # fmt: skip


def fit(data=None, **options):
    options = {"columns": COLUMNS, "response": "y", **options}
    return eigenspec.fit("additive", table() if data is None else data, **options)


def test_splines_are_natural_and_their_penalty_is_the_integrated_curvature():
    knots, values = np.array([-2, -1.5, 0, 0.2, 3, 9]), np.array([1, 0, 2, 2.5, -1, 4])
    theirs = CubicSpline(knots, values, bc_type="natural")
    ours, x = splines.Splines(knots, values[:, None]), np.linspace(-2, 9, 11001)
    np.testing.assert_allclose(ours(x)[0], theirs(x), atol=1e-12)
    beyond = [1 - 3 * theirs(-2, 1), 4 + 11 * theirs(9, 1)]
    np.testing.assert_allclose(ours(np.array([-5.0, 20]))[0], beyond)
    penalty = np.sum((splines.curvature(knots)[1] @ values) ** 2)
    assert penalty == pytest.approx(trapezoid(theirs(x, 2) ** 2, x), rel=1e-4)


def test_values_that_differ_by_rounding_are_one_knot():
    assert len(splines.place_knots(np.array([0.3, 0.1 + 0.2, 1, 2]), 10)) == 3


def test_reml_has_the_right_derivatives():
    generator = np.random.default_rng(0)
    x, y = np.split(generator.standard_normal((50, 7)) / 7, [6], axis=1)
    parts = np.array([[3, 0.5, 0, 0, 0, 0], [0, 0, 0, 2, 0.1, 0]])
    problem = reml.Problem(
        x.T @ x, x.T @ y[:, 0] / np.linalg.norm(y), np.split(parts.sum(0), 2), 50
    )
    logs = np.array([0.3, -1])
    _, gradient, hessian = problem._criterion(logs, parts)
    for at, step in enumerate(1e-5 * np.eye(2)):
        up, down = problem._criterion(logs + step, parts), problem._criterion(logs - step, parts)
        assert gradient[at] == pytest.approx((up[0] - down[0]) / 2e-5, rel=1e-6)
        np.testing.assert_allclose(hessian[at], (up[1] - down[1]) / 2e-5, rtol=1e-5)


def test_the_search_ends_at_the_optimum_whatever_the_rounding():
    generator = np.random.default_rng(2)
    x = generator.standard_normal((3000, 4))
    y = np.sin(x[:, 0]) + x[:, 1] + generator.standard_normal(3000)
    data = pd.DataFrame(x, columns=list("abcd")).assign(y=y)
    first, second = (fit(rows, columns=list("abcd")).tables["terms"] for rows in (data, data[::-1]))
    pd.testing.assert_frame_equal(first, second, rtol=1e-11, atol=1e-11)


def test_the_tables_describe_one_fit():
    data, found = table(), fit(regions="site")
    rows, summary = found.tables["residuals"], found.summary
    np.testing.assert_allclose(rows["fitted"] + rows["residual"], data["y"])
    np.testing.assert_allclose(found.transform(data[COLUMNS])["predicted"], rows["fitted"])
    means = rows["residual"].groupby(data["site"]).mean()
    np.testing.assert_allclose(found.tables["regions"]["mean_residual"], means)
    squares, edf = (rows["residual"] ** 2).sum(), found.tables["terms"]["edf"].sum() + 1
    assert summary["adjusted_r2"] == pytest.approx(1 - squares / (400 - edf) / data["y"].var())
    likelihood = -200 * (np.log(2 * np.pi * squares / 400) + 1)
    assert summary["bic"] == pytest.approx(np.log(400) * (edf + 1) - 2 * likelihood)


def test_order_chunks_and_frequencies_change_nothing(monkeypatch):
    options = {"regions": "site", "weights": "w"}
    data = table()
    counted = fit(data, **options, frequencies="times")
    monkeypatch.setattr(dataset, "CHUNK_CELLS", 1)
    monkeypatch.setattr(dataset, "FEWEST_CHUNK_ROWS", 70)
    shuffled = data.loc[data.index.repeat(data["times"])].sample(frac=1, random_state=0)
    repeated = fit(shuffled.assign(w=shuffled["w"] * 9), **options, columns=COLUMNS[::-1])
    for name in ("terms", "regions"):
        pd.testing.assert_frame_equal(repeated.tables[name].sort_index(),
                                      counted.tables[name].sort_index(), rtol=1e-5)  # fmt: skip
    assert repeated.summary["bic"] == pytest.approx(counted.summary["bic"])


def test_dropping_refits_without_the_term():
    dropped, smaller = fit(drop_above=0.01), fit(columns=["wave", "line"])
    assert dropped.tables["dropped"].index.tolist() == ["idle"]
    pd.testing.assert_frame_equal(dropped.tables["terms"], smaller.tables["terms"], rtol=1e-6)
    empty = fit(response="noise", drop_above=1e-6)
    assert empty.summary["terms"] == 0 and empty.summary["adjusted_r2"] == pytest.approx(0)
    np.testing.assert_allclose(empty.tables["residuals"]["fitted"], table()["noise"].mean())


@pytest.mark.parametrize("formula", ["2 * wave - idle", "wave ** 2"])
def test_a_response_without_noise_is_fitted(formula):
    found = fit(table().eval(f"y = {formula}"))
    assert found.summary["adjusted_r2"] > 0.999 and found.summary["converged"]


def test_running_out_of_steps_is_said(monkeypatch):
    monkeypatch.setattr(reml, "MOST_STEPS", 1)
    found = fit()
    assert found.summary["converged"] is False and "did not converge" in found.cautions[0]


def test_partial_residuals_scatter_about_each_term():
    found = fit()
    axes = found.figure("partial_residuals").axes[0]
    x, partial = axes.collections[0].get_offsets().T
    line = np.interp(x, *axes.lines[0].get_data())
    np.testing.assert_allclose(partial - line, found.tables["residuals"]["residual"], atol=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"regions": "site"},
        {"knots": 3},
        {"knots": 16, "drop_above": 0.01},
        {"columns": ["flag", "wave", "steps"]},
        {"response": "noise", "drop_above": 1e-6},
        {"frequencies": "times", "regions": "site"},
        {"weights": "w", "regions": "site", "drop_above": 0.01},
    ],
    ids=str,
)
def test_agrees_with_mgcv(r, options):
    verdicts = fit(**options).validate().droplevel("step")["verdict"]
    assert "differs" not in set(verdicts), verdicts
    assert verdicts["terms: df"] == verdicts["residuals"] == "agrees"
    assert set(verdicts.index[verdicts == "known difference"]) <= {"summary: bic"}


def test_the_band_has_mgcvs_standard_errors(r, tmp_path):
    script = tmp_path / "band.R"
    script.write_text("""reference <- function(d) {
      fit <- mgcv::gam(y ~ s(wave, bs = "cr"), data = data.frame(d), method = "REML")
      predict(fit, data.frame(wave = -5:5), type = "terms", se.fit = TRUE)$se.fit
    }""")
    theirs = r.call(script, {name: table()[name].to_numpy() for name in ("y", "wave")}, ["mgcv"])
    curve = fit(columns="wave").models[0].result.state["curves"]["wave"]
    np.testing.assert_allclose(
        curves.standard_error(curve, np.arange(-5.0, 6)), theirs.value[:, 0], 1e-4
    )


def test_slightly_wrong_smoothness_differs(r, monkeypatch):
    right = reml.Problem._optimum
    monkeypatch.setattr(reml.Problem, "_optimum", lambda *a: (right(*a)[0] + 0.02, True))
    verdicts = fit().validate().droplevel("step")["verdict"]
    assert verdicts["terms: df"] == verdicts["residuals"] == "differs"


def test_a_better_optimum_than_mgcvs_is_explained_and_a_wrong_fit_is_not(r, monkeypatch):
    generator = np.random.default_rng(17)
    x = np.exp(generator.standard_normal((80, 1)) + 0.4 * generator.standard_normal((80, 2)))
    data = np.column_stack(
        [x, np.log(x[:, 0]) + np.sin(3 * x[:, 1]) + generator.standard_normal(80)]
    )
    first = eigenspec.fit("additive", data, response="x3").validate().iloc[0]
    assert first["verdict"] == "known difference" and "local optimum" in first["note"]
    right = reml.Problem._optimum
    monkeypatch.setattr(reml.Problem, "_optimum", lambda *a: (right(*a)[0] + 0.1, True))
    assert eigenspec.fit("additive", data, response="x3").validate()["verdict"].iloc[0] == "differs"


def test_a_slightly_wrong_bic_is_no_known_difference(r):
    found = fit()
    found.models[0].result.summary["bic"] += 0.1
    assert found.validate().droplevel("step")["verdict"]["summary: bic"] == "differs"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.assign(idle=3 * d.wave), {}, "'wave' and 'idle' are collinear"),
        (lambda d: d.assign(idle=1), {}, "'idle' is constant"),
        (lambda d: d.assign(y=0.1), {}, "the response 'y' is constant"),
        (lambda d: d.head(25), {}, "28 coefficients but only 25 complete rows"),
        (None, {"response": "wave"}, "both `response` and a predictor"),
        (None, {"map": "m.geojson"}, "`map` needs `regions`"),
    ],
)
def test_messages(change, options, message):
    with pytest.raises(InputError, match=message):
        fit(change(table()) if change else None, **options)


def test_the_side_by_side_table_pairs_each_response_with_its_reduction(folder):
    each = {"for_each": {"response": ["y", "steps"]}}
    analyses = [
        {"method": "pca", "columns": COLUMNS, "components": 2},
        {"method": "sir", "columns": COLUMNS, "components": 1, **each},
        {"method": "save", "columns": COLUMNS, "components": 3, "response": "y"},
        {"id": "on_pca", "method": "additive", "input": "pca", **each},
        {"id": "on_sir", "method": "additive", "input": "sir", **each},
    ]
    run = eigenspec.run({"analyses": analyses}, data=table(), out="out", report=False)
    lines = pd.read_csv("out/comparisons/side_by_side.csv", index_col=["response", "reduction"])
    assert lines["components"].to_dict() == {
        ("y", "pca"): 2, ("y", "sir"): 1, ("y", "save"): 3, ("steps", "pca"): 2, ("steps", "sir"): 1
    }  # fmt: skip
    for response, reduction in lines.dropna().index:
        summary = run[f"on_{reduction}"][response].summary
        for name in ("adjusted_r2", "bic"):
            assert lines.loc[(response, reduction), name] == pytest.approx(summary[name])
    assert len(lines.dropna()) == 4
    saved = eigenspec.load("out")["on_sir"]["y"].transform(table()[COLUMNS])["predicted"]
    np.testing.assert_allclose(saved, run["on_sir"]["y"].tables["residuals"]["fitted"])


def test_weights_and_optimism_show_side_by_side(folder):
    analyses = [
        {"method": "pca", "columns": COLUMNS, "components": 2},
        {"method": "sir", "columns": COLUMNS, "components": 1, "response": "y"},
        {"id": "on_pca", "method": "additive", "input": "pca", "response": "y"},
        {"id": "on_sir", "method": "additive", "input": "sir", "response": "y", "weights": "w"},
        {"id": "other", "method": "additive", "input": "sir", "response": "noise"},
    ]
    run = eigenspec.run({"analyses": analyses}, data=table(), report=False)
    lines = run.fitted.comparisons["side_by_side"]
    assert lines["weights"].tolist() == ["none", "w", "none"] and "frequencies" not in lines.values
    assert "with the same weights" in lines.caption
    assert "optimistic for on_sir, whose" in lines.caption
    assert "optimistic, since y chose" in run["on_sir"].models[0].result.notes[0]
    assert not run["on_pca"].models[0].result.notes


@pytest.mark.parametrize(("unit", "fault"), [(1e100, "large"), (1e140, "large"), (1e-140, "small")])
def test_units_whose_cubes_overflow_are_refused(unit, fault):
    with pytest.raises(InputError, match=f"'wave' are too {fault} for a spline"):
        fit(table().assign(wave=lambda d: unit * d.wave))


@pytest.mark.parametrize("unit", [1e94, 1e-93])
def test_units_just_short_of_that_change_nothing(unit):
    scaled = fit(table().assign(wave=lambda d: unit * d.wave))
    assert scaled.summary["bic"] == pytest.approx(fit().summary["bic"])


def test_an_exact_fit_is_cautioned_and_explained_unless_it_is_wrong(r):
    found = fit(table().assign(y=lambda d: d.wave))
    assert "give y exactly" in found.cautions[0]
    assert set(found.validate()["verdict"]) == {"agrees", "known difference"}
    found.models[0].result.state["curves"]["wave"]["values"] *= 1.001
    assert found.validate().droplevel("step")["verdict"]["residuals"] == "differs"
