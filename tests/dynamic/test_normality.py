import numpy as np
import pandas as pd
import pytest
from scipy import stats

import eigenspec
from eigenspec_methods.dynamic import diagnostics, gaussian, normality

WINDOWS = {"time": "time", "window": "20d", "cycle": "hour"}


def sample(n, p, seed=0):
    generator = np.random.default_rng(seed)
    return generator.standard_t(12, (n, p)) @ generator.standard_normal((p, p))


@pytest.mark.parametrize(("n", "p"), [(12, 2), (45, 5), (700, 3)])
def test_henze_zirkler_is_pingouins(n, p):
    from pingouin import multivariate_normality

    ours = eigenspec.fit("normality", sample(n, p)).tables["tests"].loc["henze_zirkler"]
    theirs = multivariate_normality(sample(n, p))
    np.testing.assert_allclose(ours[["statistic", "p_value"]], [theirs.hz, theirs.pval], rtol=1e-9)


@pytest.mark.parametrize("n", [12, 45, 2000])
def test_roystons_test_of_one_variable_is_shapiro_wilk(n):
    ours = eigenspec.fit("normality", sample(n, 1)).summary["royston_p"]
    assert ours == pytest.approx(stats.shapiro(sample(n, 1)[:, 0]).pvalue, rel=1e-5)


def test_mardias_moments_follow_their_definition():
    x = sample(60, 3)
    products = (x - x.mean(0)) @ np.linalg.inv(np.cov(x.T, bias=True)) @ (x - x.mean(0)).T
    skewness, kurtosis = gaussian.mardia_moments(gaussian.whitened(x[None])[0])
    np.testing.assert_allclose(
        [*skewness, *kurtosis], [(products**3).mean(), (products.diagonal() ** 2).mean()]
    )


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_normal_samples_are_rejected_about_as_often_as_alpha_says(correlation):
    x = np.random.default_rng(0).standard_normal((8000, 45, 6))
    x = np.sqrt(1 - correlation) * x[..., 1:] + np.sqrt(correlation) * x[..., :1] * [
        1,
        1,
        -1,
        1,
        -1,
    ]
    found = diagnostics._diagnose(0.975, (x.reshape(-1, 5), np.arange(0, 8000 * 45, 45), 45))
    rejected = (found[:, 4:8] < 0.05).mean(axis=0)
    assert ((rejected > 0.035) & (rejected < 0.075)).all(), rejected
    assert found[:, 8].mean() / 45 == pytest.approx(0.025, abs=0.001)


def test_mardias_statistics_have_the_moments_that_they_are_scaled_to_even_at_seven_rows():
    z = gaussian.whitened(np.random.default_rng(0).standard_normal((30_000, 7, 4)))[0]
    skewness, kurtosis = gaussian.mardia(*gaussian.mardia_moments(z), 7, 4)
    assert skewness.statistic.mean() == pytest.approx(skewness.df, rel=0.005)
    assert (kurtosis.statistic.mean(), kurtosis.statistic.std()) == pytest.approx((0, 1), abs=0.02)


def test_psychs_kurtosis_test_rejects_too_many_normal_samples(r, folder):
    (folder / "size.R").write_text(
        "reference <- function(inputs) list(p = apply(inputs$x, 1, "
        "function(x) psych::mardia(x, plot = FALSE)$p.kurt))"
    )
    x = np.random.default_rng(0).standard_normal((600, 20, 5))
    assert (r.call(folder / "size.R", {"x": x}, ["psych"]).value["p"] < 0.05).mean() > 0.28
    _, ours = gaussian.mardia(*gaussian.mardia_moments(gaussian.whitened(x)[0]), 20, 5)
    assert (ours.p_value < 0.05).mean() < 0.07


def test_units_signs_and_order_change_nothing():
    x = sample(80, 3) @ [[1, 0.9, 0.9], [0, 0.2, 0], [0, 0, 0.2]]
    first, second = (
        eigenspec.fit("normality", data).tables["tests"]
        for data in (x, (x * [1e-6, -1, 1e6] + [0, 1e4, 0])[::-1, ::-1])
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-8)


def test_windows_give_what_their_rows_give_alone(hourly, window):
    tables = eigenspec.fit("normality", hourly, **WINDOWS).tables
    for end in tables["p_values"].dropna().index[::90]:
        x = window(hourly, end, pd.Timedelta(days=20), "hour")
        alone = eigenspec.fit("normality", x)
        lower, upper = np.quantile(x, [0.25, 0.75], axis=0)
        fenced = (np.abs(x - (lower + upper) / 2) > 2 * (upper - lower)).sum(axis=0)
        expected = {
            "p_values": [len(x), *alone.tables["tests"]["p_value"]],
            "statistics": alone.tables["tests"]["statistic"],
            "outliers": [alone.summary["outliers"], *fenced],
            "rolling_means": x.mean(axis=0),
            "rolling_sds": x.std(axis=0, ddof=1),
            "rolling_correlations": np.corrcoef(x.T)[np.triu_indices(4, 1)],
        }
        for name, values in expected.items():
            np.testing.assert_allclose(tables[name].loc[end], values, atol=1e-10, err_msg=name)
    p_values = tables["p_values"].dropna().drop(columns="rows")
    rejected = (p_values < 0.05).groupby(p_values.index.hour).mean()
    np.testing.assert_allclose(tables["rejections"][p_values.columns], rejected)


def test_a_constant_stretch_is_counted(hourly):
    hourly.loc[hourly["time"].between("2024-02-20", "2024-02-23"), "c"] = 0.1
    fit = eigenspec.fit("normality", hourly, time="time", window="2d")
    flat = fit.tables["rolling_sds"]["c"] == 0
    assert fit.summary["windows_singular"] == flat.sum() > 20
    assert fit.tables["p_values"]["henze_zirkler"][flat].isna().all()
    assert fit.tables["rolling_correlations"][flat].isna().sum(axis=1).eq(3).all()


def test_long_windows_are_thinned_and_the_report_says_so(hourly, monkeypatch):
    monkeypatch.setattr(normality, "MOST_PAIRS", 5e5)
    fit = eigenspec.fit("normality", hourly, time="time", window="2d")
    assert "One window in 3 was tested" in fit.models[0].result.methods
    assert fit.summary["windows_tested"] == -(-fit.tables["rolling_means"]["a"].count() // 3)


def test_the_comparison_prefers_the_right_transformation(hourly):
    data = hourly.assign(raw_a=np.exp(hourly["a"]), raw_b=np.exp(hourly["b"] / 5))
    analyses = [
        {"method": "normality", "id": name, "columns": columns, **WINDOWS}
        for name, columns in {"raw": "raw_*", "logs": ["a", "b"]}.items()
    ]
    table = eigenspec.run({"analyses": analyses}, data=data).comparisons["normality_side_by_side"]
    assert table.shape == (2, 5) and (table.loc["raw"] > table.loc["logs"]).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"window": "9d"}, "both `time` and `window`"),
        ({}, {"cycle": "hour"}, "need `time` and `window`"),
        ({}, {**WINDOWS, "window": "5d"}, "at most 5 rows, and 6 are needed"),
        ({"c": 0.1}, {}, "'c' is constant"),
        ({"e": lambda t: t["a"] - t["b"]}, {}, "collinear"),
        ({"c": lambda t: t["time"].dt.hour}, WINDOWS, "every window has a constant column"),
    ],
)
def test_refusals(hourly, change, options, message):
    with pytest.raises(eigenspec.InputError, match=message):
        eigenspec.fit("normality", hourly.assign(**change), **options)


def verdicts(data, **options):
    return eigenspec.fit("normality", data, **options).validate().droplevel(0)["verdict"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"columns": "a"},
        {"time": "time", "window": "1d", "every": 3},
        {"time": "time", "window": 10},
    ],
)
def test_r_agrees_but_for_psychs_large_sample_p_values(r, hourly, options):
    data = hourly.sort_values("time")[:120].round(dict.fromkeys("abcd", 1))
    found = verdicts(data, **options).drop("rejections", errors="ignore")
    psych = found.index.str.endswith("psych's p-values")
    assert set(found[psych]) == {"known difference"} and set(found[~psych]) == {"agrees"}


def test_r_agrees_where_tests_take_a_sample(r):
    assert set(verdicts(np.exp(sample(5200, 2) / 9))) == {"agrees"}


def test_a_slightly_wrong_kurtosis_is_no_known_difference(r, monkeypatch):
    right = gaussian.mardia_moments
    monkeypatch.setattr(gaussian, "mardia_moments", lambda z: np.array(right(z)) * [[1], [1.00001]])
    found = verdicts(sample(50, 3))
    assert set(found[["tests: statistics", "tests: psych's p-values"]]) == {"differs"}


def test_r_agrees_on_columns_with_huge_means(r):
    data = pd.DataFrame(sample(150, 3) + 1e9).add_prefix("x").assign(time=np.arange(150))
    verdicts = eigenspec.fit("normality", data, time="time", window=40).validate()["verdict"]
    assert "differs" not in set(verdicts)
