import re
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenspec
from eigenspec.engine import threads
from eigenspec_methods.dynamic import components, scoring, sliding

DAYS = pd.Timedelta(days=1)


def dpca(data, **options):
    return eigenspec.fit(
        "dpca", data, **{"time": "time", "window": "15d", "cycle": "hour", **options}
    )


def numbered(x):
    return pd.DataFrame(x).add_prefix("x").assign(time=np.arange(len(x)))


def vectors(fit, name="PC1"):
    return fit.tables["directions"][name].unstack().dropna()


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 12)), min_size=1, max_size=80))
def test_sliding_moments_of_any_windows(steps):
    advances, lengths = np.transpose(steps)
    stop = 12 + np.cumsum(advances)
    x = np.random.default_rng(0).standard_normal((stop[-1], 3))
    found = [sliding.moments(batch) for batch in sliding.batches(x, stop - lengths, stop)]
    means, scatter = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
    for at, (end, length) in enumerate(zip(stop, lengths, strict=True)):
        rows = x[end - length : end]
        np.testing.assert_allclose(means[:, at], rows.mean(axis=0), atol=1e-13)
        np.testing.assert_allclose(scatter[..., at], np.cov(rows.T, bias=True) * length, atol=1e-12)


@pytest.mark.parametrize(
    ("written", "length", "cycle", "full"),
    [
        ("15d", 15 * DAYS, "hour", 15),
        ("36h", 1.5 * DAYS, None, 36),
        ("2w", 14 * DAYS, "weekday", 48),
        (10, 10, "hour", 10),
        (50, 50, None, 50),
    ],
)
def test_each_window_is_a_pca_of_its_own_rows(hourly, window, written, length, cycle, full):
    fit = dpca(hourly, window=written, cycle=cycle, min_coverage=0.9)
    explained, directions, scores = (
        fit.tables[name] for name in ("explained_variance", "directions", "scores")
    )
    assert list(explained.index) == sorted(hourly["time"])
    assert (explained["PC1"].notna() == (explained["rows"] >= 0.9 * full)).all()
    for end in explained.index[::37]:
        x = window(hourly, end, length, cycle)
        assert explained.loc[end, "rows"] == len(x)
        if len(x) >= 0.9 * full:
            v, shares = directions.loc[end].to_numpy(), explained.loc[end].to_numpy()[1:]
            np.testing.assert_allclose(v * (4 * shares) @ v.T, np.corrcoef(x.T), atol=1e-12)
            np.testing.assert_allclose(v.T @ v, np.eye(4), atol=1e-12)
            assert (np.diff(shares) < 0).all()
            row = hourly["time"] == end
            z = (hourly[row].to_numpy()[0, :4].astype(float) - x.mean(0)) / x.std(0, ddof=1)
            np.testing.assert_allclose(
                scores[row].drop(columns="time").to_numpy()[0], z @ v, atol=1e-10
            )


def test_an_incomplete_row_has_a_window_but_no_score(hourly):
    fit = dpca(hourly)
    late = hourly[hourly.isna().any(axis=1) & (hourly["time"] > "2024-03-01")]
    assert fit.tables["explained_variance"].loc[late["time"], "PC1"].notna().any()
    assert fit.tables["scores"].loc[late.index, "PC1"].isna().all()
    assert fit.summary["rows_dropped"] == hourly.isna().any(axis=1).sum()


def test_summaries_follow_from_the_windows(hourly):
    tables = dpca(hourly, components=3).tables
    shares = tables["explained_variance"].drop(columns="rows")
    means = shares.groupby(shares.index.hour).mean()
    np.testing.assert_allclose(tables["cycle_means"][shares.columns], means)
    np.testing.assert_allclose(tables["cycle_means"]["cumulative"], means.sum(axis=1))
    np.testing.assert_allclose(tables["cumulative_variance"], shares.cumsum(axis=1))
    overall = [shares.mean(), shares.mean().cumsum(), shares.min(), shares.max()]
    np.testing.assert_allclose(tables["overall"].T[:4], overall)
    flagged = tables["swaps"].groupby("component").size() / shares.count()
    np.testing.assert_allclose(tables["overall"]["flagged"], flagged)
    sizes = tables["directions"].abs()
    keys = [sizes.index.get_level_values(0).hour, "variable"]
    np.testing.assert_allclose(tables["mean_absolute_coefficients"], sizes.groupby(keys).mean())


@pytest.mark.parametrize("cycle", ["weekday", "month"])
def test_places_in_the_cycle_are_numbered_from_monday_and_january(hourly, cycle):
    tables = dpca(hourly, window=30, cycle=cycle).tables
    first = tables["explained_variance"]["PC1"]
    places = first.index.day_of_week + 1 if cycle == "weekday" else first.index.month
    assert tables["cycle_means"]["PC1"].to_dict() == pytest.approx(
        first.groupby(places).mean().to_dict()
    )


@pytest.mark.parametrize("align", ["previous", "anchor"])
def test_each_hour_is_signed_by_itself(hourly, align):
    noise = hourly.assign(
        **dict(zip("abcd", np.random.default_rng(0).random((4, 922)), strict=True))
    )
    whole = dpca(noise, align=align).tables["directions"]
    alone = dpca(noise[noise["time"].dt.hour == 9], align=align).tables["directions"]
    pd.testing.assert_frame_equal(whole.loc[alone.index], alone)


def test_sign_rules(hourly):
    previous, anchor = (dpca(hourly, align=rule) for rule in ("previous", "anchor"))
    for name in ("PC1", "PC3"):
        for _, own in vectors(previous, name).groupby(lambda time: time.hour):
            v = own.to_numpy()
            assert ((v[1:] * v[:-1]).sum(axis=1) > 0).all()
            assert v[0, np.abs(v[0]).argmax()] > 0
        for _, own in vectors(anchor, name).groupby(lambda time: time.hour):
            assert (own[own.abs().mean().idxmax()] > 0).all()
    assert not np.allclose(vectors(previous, "PC3"), vectors(anchor, "PC3"))


@pytest.mark.parametrize("columns", ["abcd", "ad"])
@pytest.mark.parametrize("align", ["previous", "anchor"])
def test_order_and_batch_size_change_nothing(hourly, monkeypatch, align, columns):
    first = dpca(hourly, align=align, columns=list(columns))
    monkeypatch.setattr(sliding, "BATCH_WORK", 1)
    second = dpca(hourly[::-1], align=align, columns=list(columns)[::-1])
    for name in ("directions", "swaps", "explained_variance"):
        pd.testing.assert_frame_equal(
            first.tables[name].sort_index(), second.tables[name].sort_index(), atol=1e-9
        )


@pytest.mark.parametrize("length", [20, 150])
def test_a_spike_or_a_level_shift_leaves_no_trace(monkeypatch, length):
    monkeypatch.setattr(sliding, "BATCH_WORK", 1)
    # In eighths, so that adding the shift rounds nothing.
    x = np.random.default_rng(0).normal(0, 80, (900, 3)).round() / 8
    upset = x.copy()
    upset[200, 0] = 1e15
    upset[500:, 1] += 1e12
    clean, spoilt = (
        dpca(numbered(data), window=length, cycle=None).tables["explained_variance"]
        for data in (x, upset)
    )
    untouched = np.r_[:200, 200 + length : 500, 499 + length : 900]
    np.testing.assert_allclose(spoilt.loc[untouched], clean.loc[untouched], atol=1e-13)


def test_a_constant_stretch_costs_only_its_own_windows():
    x = np.random.default_rng(0).standard_normal((200, 3))
    x[80:110, 1] = 0.1
    fit = dpca(numbered(x), window=20, cycle=None)
    first = fit.tables["explained_variance"]["PC1"]
    assert list(first.index[first.isna()]) == [*range(15), *range(99, 110)]
    counts = [
        fit.summary[f"windows_{key}"] for key in ("too_few_rows", "constant_column", "fitted")
    ]
    assert counts == [15, 11, 174]
    v = vectors(fit).to_numpy()
    assert ((v[1:] * v[:-1]).sum(axis=1) > 0).all()


def test_a_crossing_is_flagged_and_clear_stretches_are_not():
    # One pair's correlation fades past the other's.
    fading = np.column_stack([np.linspace(0.95, 0.05, 3000), np.full(3000, 0.5)])
    generator = np.random.default_rng(1)
    strength = np.repeat(fading, 2, axis=1)
    x = np.repeat(generator.standard_normal((3000, 2)), 2, axis=1) * np.sqrt(strength)
    x += generator.standard_normal((3000, 4)) * np.sqrt(1 - strength)
    fit = dpca(numbered(x), window=600, cycle=None, components=2)
    shares, swaps = fit.tables["explained_variance"], fit.tables["swaps"].xs("PC1", level=1)
    gap = 1 - shares["PC2"] / shares["PC1"]
    error = np.sqrt(2 / shares["rows"])
    overlap = shares["PC1"] * (1 - error) < shares["PC2"] * (1 + error)
    assert list(swaps.index) == list(gap.index[overlap])
    np.testing.assert_allclose(swaps["gap"], gap[swaps.index])
    assert 1000 < swaps.index.min() < 1800 < swaps.index.max() < 2700


def test_a_sudden_turn_is_flagged_even_where_eigenvalues_are_apart():
    x = np.random.default_rng(1).standard_normal((200, 3)) * [9, 3, 1]
    x[100, 2] = 900
    swaps = dpca(numbered(x), window=50, cycle=None, components=1, scale=False).tables["swaps"]
    assert list(swaps.index) == [(100, "PC1"), (150, "PC1")]
    assert (swaps["gap"] > swaps["limit"]).all()


def test_varimax_keeps_the_space_and_the_total(hourly):
    plain, rotated = (dpca(hourly, components=2, rotation=kind) for kind in ("none", "varimax"))
    np.testing.assert_allclose(
        plain.tables["cumulative_variance"]["PC2"], rotated.tables["cumulative_variance"]["F2"]
    )
    assert rotated.summary["converged"]
    row = hourly.dropna()["time"].idxmax()
    rebuilt = [
        fit.tables["directions"].loc[hourly["time"][row]].to_numpy()
        @ fit.tables["scores"].drop(columns="time").loc[row].to_numpy()
        for fit in (plain, rotated)
    ]
    np.testing.assert_allclose(*rebuilt)


def test_new_rows_are_scored_by_the_latest_window_at_their_hour(folder, hourly, window):
    spec = {"analyses": [{"method": "dpca", "time": "time", "window": "15d", "cycle": "hour"}]}
    fit = eigenspec.run(spec, data=hourly, out="out", report=False)["dpca"]
    saved = eigenspec.load("out")["dpca"]
    pd.testing.assert_frame_equal(saved.transform(hourly), fit.tables["scores"])
    end = hourly["time"][hourly["time"].dt.hour == 7].max()
    new = pd.DataFrame(41.0, range(3), list("abcd")).assign(
        time=end + DAYS * np.array([3, 16, -99])
    )
    scores, x = saved.transform(new).drop(columns="time"), window(hourly, end, 15 * DAYS, "hour")
    expected = (41 - x.mean(0)) / x.std(0, ddof=1) @ fit.tables["directions"].loc[end]
    np.testing.assert_allclose(scores.iloc[0], expected)
    assert scores[1:].isna().all(axis=None)
    with pytest.raises(eigenspec.InputError, match="held times in the fit"):
        saved.transform(new.assign(time=1))


@pytest.mark.parametrize(("rows", "variables"), [(26_280, 5), (262_800, 5), (2_400, 50)])
def test_memory_beyond_the_results_is_flat(monkeypatch, rows, variables):
    # Each thread holds a batch.
    monkeypatch.setattr(threads, "MOST_THREADS", 2)
    x = np.random.default_rng(0).standard_normal((rows, variables))
    data = pd.DataFrame(x).add_prefix("x")
    data["time"] = pd.date_range("2000-01-01", periods=rows, freq="h")
    options = {"time": "time", "window": "45d", "cycle": "hour"}
    eigenspec.fit("dpca", data[:1200], **options)
    tracemalloc.start()
    fit = eigenspec.fit("dpca", data, **options)
    held, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert fit.summary["windows"] == rows
    assert most - held < 16e6


@pytest.mark.parametrize("align", ["previous", "anchor"])
def test_signs_do_not_depend_on_how_many_are_settled_at_once(monkeypatch, align):
    x = np.random.default_rng(0).standard_normal((24 * 30, 3))
    data = pd.DataFrame(x).add_prefix("x")
    data["time"] = pd.date_range("2000-01-01", periods=len(x), freq="h")
    options = {"time": "time", "window": "10d", "cycle": "hour", "align": align}
    whole = eigenspec.fit("dpca", data, **options).tables
    monkeypatch.setattr(components, "ALIGNED_CELLS", 3 * 7)
    blocked = eigenspec.fit("dpca", data, **options).tables
    for name in ("directions", "mean_absolute_coefficients", "swaps"):
        pd.testing.assert_frame_equal(blocked[name], whole[name], rtol=1e-12)


def test_working_memory_does_not_grow_with_the_window():
    x = np.random.default_rng(0).standard_normal((3000, 50))

    def peak(length):
        stop = np.arange(2900, 3000)
        tracemalloc.start()
        for batch in sliding.batches(x, stop - length, stop):
            components.decompose(batch, 2, True, None)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    # A table of running cross-products over one long window would take 28 MB.
    assert max(peak(60), peak(2800)) < 6e6


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"window": "1d"}, "holds at most 1 row"),
        ({}, {"window": "1y"}, "no window has enough complete rows"),
        ({}, {"components": 5}, "only 4 variables"),
        ({}, {"columns": "a"}, "at least two columns"),
        ({}, {"draw_at": [24]}, "no window is fitted at place 24"),
        ({"c": 0.1}, {}, "a constant column, such as 'c'"),
        ({"c": np.inf}, {}, "holds inf"),
        ({"c": 1e200}, {}, "too large to square"),
        ({"time": lambda t: t["time"].dt.floor("D")}, {}, "more than one row has the time"),
        ({"time": lambda t: t.index}, {}, "`cycle` needs times"),
        ({"time": lambda t: t.index}, {"cycle": None}, "`window` must be one too"),
    ],
)
def test_refusals(hourly, change, options, message):
    with pytest.raises(eigenspec.InputError, match=message):
        dpca(hourly.assign(**change), **options)


def agrees(fit):
    verdicts = fit.validate()["verdict"]
    return set(verdicts) <= {"agrees", "no reference"} and (verdicts == "agrees").sum() >= 5


@pytest.mark.parametrize(
    ("freq", "options"),
    [
        ("6h", {"align": "anchor"}),
        ("30min", {"window": "5d", "components": 2, "scale": False}),
        ("D", {"window": "2mo", "cycle": None, "min_coverage": 0.9}),
        ("D", {"window": "100d", "cycle": "weekday"}),
        ("ME", {"window": "8y", "cycle": "month"}),
        ("MS", {"window": "18mo", "cycle": None}),
        ("h", {"window": 4, "cycle": None, "components": 2, "min_coverage": 0.5}),
        ("D", {"window": 200, "cycle": None, "components": 3, "rotation": "varimax"}),
    ],
)
def test_r_agrees(r, hourly, freq, options):
    position = (hourly["time"] - hourly["time"].min()) // pd.Timedelta(hours=1)
    data = hourly.assign(time=pd.date_range("2001", periods=960, freq=freq)[position])
    assert agrees(dpca(data[position < 240], **options))


def test_r_agrees_on_collinear_and_constant_columns(r, hourly):
    data = hourly.sort_values("time")[:150].assign(e=lambda t: t.a + t.b, f=lambda t: t.a - t.b)
    data.loc[data.index[60:100], "c"] = 0.1
    assert agrees(dpca(data, window="1d", cycle=None, components=6))


@pytest.mark.parametrize("rotation", ["none", "varimax"])
def test_r_notices_a_slightly_wrong_fit(r, hourly, monkeypatch, rotation):
    right = sliding.moments

    def wrong(batch):
        means, scatter = right(batch)
        scatter[[0, 1], [1, 0]] *= 1.001
        return means, scatter

    monkeypatch.setattr(sliding, "moments", wrong)
    data = hourly.sort_values("time")[:60]
    fit = dpca(data, window=40, cycle=None, components=2, rotation=rotation)
    verdicts = fit.validate().droplevel(0)["verdict"]
    assert set(verdicts[["explained_variance", "directions", "scores", "overall"]]) == {"differs"}


def test_wrong_scores_are_not_put_down_to_rs_varimax(r, hourly, monkeypatch):
    plain = partial(components.scores, rotated=False)
    monkeypatch.setattr(scoring, "scores", lambda z, directions, _: plain(z, directions))
    data = hourly.sort_values("time")[:60]
    verdicts = dpca(data, window=40, cycle=None, components=2, rotation="varimax").validate()
    assert verdicts.droplevel(0)["verdict"][["directions", "scores"]].tolist() == [
        "agrees",
        "differs",
    ]


def test_validation_says_when_it_sampled(r, hourly, monkeypatch):
    monkeypatch.setattr("eigenspec_methods.dynamic.dpca_reference.MOST_WINDOWS", 50)
    found = dpca(hourly).validate().droplevel(0)
    assert re.fullmatch(
        r"On a seeded sample of \d\d of the 922 windows.", found["note"]["directions"]
    )
    assert found["note"]["cycle_means"] == "At 1 of the 24 places in the cycle."
    assert found["verdict"][["cycle_means", "overall"]].tolist() == ["agrees", "no reference"]


def test_static_fits_are_set_beside_the_dynamic_one(hourly):
    light = "CASE WHEN EXTRACT(hour FROM time) BETWEEN 6 AND 17 THEN 'day' ELSE 'night' END"
    spec = {
        "prepare": [{"method": "derive", "columns": {"light": light}}],
        "analyses": [
            {"method": "dpca", "time": "time", "window": "5d"},
            {"method": "pca", "by": "light"},
            {"method": "pca", "id": "other_columns", "columns": ["a", "b"]},
        ],
    }
    run = eigenspec.run(spec, data=hourly)
    table = run.comparisons["static_and_dynamic"]
    assert list(table.index) == ["dpca", "pca (light = day)", "pca (light = night)"]
    day = hourly[hourly["time"].dt.hour.between(6, 17)].dropna()[list("abcd")]
    expected = [
        run["dpca"].tables["explained_variance"]["PC1"].mean(),
        np.linalg.eigvalsh(day.corr())[-1] / 4,
    ]
    np.testing.assert_allclose(table["PC1"][:2], expected)


def test_a_component_that_often_swaps_gets_a_caution():
    generator = np.random.default_rng(0)
    data = numbered(generator.standard_normal((300, 1)) + 0.3 * generator.standard_normal((300, 4)))
    options = {"window": 40, "cycle": None}
    [caution] = dpca(data, components=2, **options).cautions
    assert "PC2 (" in caution and "PC1" not in caution
    steady = dpca(data, components=1, **options)
    assert not steady.cautions
    assert steady.models[0].result.notes == [
        "31 windows of 300 have no result, because of too few complete rows."
    ]


@pytest.fixture
def on_scores(hourly):
    table = hourly.assign(y=np.sin(hourly["a"]) + np.random.default_rng(1).normal(size=len(hourly)))
    table.loc[5, "time"] = pd.NaT
    first = {"method": "dpca", "columns": list("abcd"), "time": "time", "window": "5d"}
    second = {"method": "additive", "input": "dpca", "response": "y", "knots": 5}
    return table, eigenspec.run({"analyses": [first | {"components": 2}, second]}, data=table)


def test_the_scores_can_be_another_analysis_s_input(on_scores):
    table, run = on_scores
    scores = run["dpca"].tables["scores"].reset_index()
    joined = scores.merge(table[["time", "y"]], on="time")[["PC1", "PC2", "y"]]
    by_hand = eigenspec.fit("additive", joined, response="y", knots=5)
    assert run["additive"].summary["rows_used"] == len(joined.dropna()) < len(table) - 90
    assert run["additive"].summary["bic"] == pytest.approx(by_hand.summary["bic"], rel=1e-9)


def test_a_saved_model_of_the_scores_predicts_and_counts_rows_without_them(on_scores, folder):
    table, run = on_scores
    run.save("out", report=False)
    outcomes = eigenspec.load("out").apply(table, "new")
    unscored = run["dpca"].tables["scores"]["PC1"].isna().sum()
    assert f"{unscored} of them without scores" in outcomes[Path("new/dpca/scores.csv")]
    predicted = pd.read_csv("new/additive/predictions.csv")
    assert len(predicted) == run["additive"].summary["rows_used"]


def test_rotated_and_plain_scores_both_count_as_scores(hourly, folder):
    analysis = {"method": "dpca", "time": "time", "window": "5d", "components": 2}
    spec = {"analyses": [analysis | {"for_each": {"rotation": ["none", "varimax"]}}]}
    run = eigenspec.run(spec, data=hourly)
    scores = run["dpca"].tables["scores"]
    unscored = (scores["PC1"].isna() & scores["F1"].isna()).sum()
    assert f" {unscored} of them without" in run.apply(hourly, "new")[Path("new/dpca/scores.csv")]


def test_rotated_factors_with_equal_shares_keep_one_order(hourly):
    fit = dpca(hourly, columns=["a", "c"], rotation="varimax")
    first = vectors(fit, "F1").abs()
    assert (first["a"] > first["c"]).all()
