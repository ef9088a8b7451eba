from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.interpolate import PchipInterpolator

import eigenspec
from eigenspec_methods.timeseries.medians import group_medians
from eigenspec_methods.timeseries.pchip import fill_short_gaps

NAN = np.nan


def step(method, **options):
    return {"method": method, "columns": "x", "time": "time", **options}


def series(times, values, **more):
    return pd.DataFrame({"time": times, "x": np.array(values, float), **more})


def hours(count, start="2024-02-27"):
    return pd.date_range(start, periods=count, freq="h")


def by_scipy(values, longest):
    known, filled = np.flatnonzero(~np.isnan(values)), values.copy()
    for left, right in pairwise(known):
        if 1 < right - left <= longest + 1:
            inside = np.arange(left + 1, right)
            filled[inside] = PchipInterpolator(known, values[known])(inside)
    return filled


@pytest.fixture
def monitors():
    """Three sites over a leap day, shuffled, with absent hours and empty cells."""
    generator = np.random.default_rng(0)
    table = pd.concat(
        series(hours(120), generator.gamma(2, 9, 120).round(), site=site) for site in "cab"
    )
    table["x"] = table["x"].mask(generator.random(360) < 0.25)
    return table.sample(frac=0.8, random_state=1).reset_index(drop=True)


@given(
    st.lists(
        st.lists(st.none() | st.integers(-3, 20), min_size=1, max_size=14), min_size=1, max_size=4
    ),
    st.integers(0, 4),
)
@example([[0, None, 2, -20], [-20, 2, None, 0], [0, None, -2, 20], [0, None, 1, 20]], 1)
def test_interpolation_is_scipys_within_each_series(pieces, longest):
    pieces = [np.array(piece, float) for piece in pieces]
    values = np.concatenate(pieces)
    codes = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
    at, filling = fill_short_gaps(
        pl.Series(values, nan_to_null=True), np.flatnonzero(np.isnan(values)), codes, longest
    )
    values[at] = filling
    expected = np.concatenate([by_scipy(piece, longest) for piece in pieces])
    np.testing.assert_allclose(values, expected, atol=1e-12)


def test_filling_works_by_time_and_reports_each_site(prepare, monitors):
    frame, result = prepare(monitors, step("fill_gaps", by="site", max_gap=2))
    gaps = result.tables["gaps"].to_pandas()
    for site, rows in monitors.groupby("site"):
        regular = rows.set_index("time")["x"].sort_index().asfreq("h")
        expected, ours = by_scipy(regular.to_numpy(), 2), frame.filter(site=site)
        assert ours["time"].to_list() == list(regular.index)
        np.testing.assert_allclose(ours["x"], expected)
        missing, remaining = regular.isna().sum(), np.isnan(expected).sum()
        assert 0 < remaining < missing
        counts = [len(regular), missing, missing - remaining, remaining]
        assert gaps.loc[site, "x"].tolist()[:4] == counts
    assert result.summary["rows_used"] + result.summary["rows_added"] == frame.height


def test_long_and_wide_layouts_agree(prepare, monitors):
    wide = monitors.assign(x2=monitors["x"][::-1].to_numpy())
    long = wide.melt(["time", "site"], var_name="variable", value_name="x_value")
    chain = [step("fill_gaps"), step("difference", lag="1d")]
    first, _ = prepare(wide, *({**one, "columns": "x*", "by": "site"} for one in chain))
    options = {"columns": "x_value", "by": ["variable", "site"]}
    second, _ = prepare(long, *(one | options for one in chain))
    np.testing.assert_array_equal(second["x_value"], np.r_[first["x"], first["x2"]])


def test_each_series_keeps_its_own_spacing(prepare):
    days = pd.date_range("2024-01-01", periods=20).delete(5)
    data = pd.concat([series(hours(90), range(90), kind="gas"), series(days, range(19), kind="pm")])
    frame, result = prepare(data, step("fill_gaps", by="kind"))
    assert frame.filter(kind="pm").height == 20
    assert result.summary["filled"] == 1
    assert "1h and 1d" in result.methods


@pytest.mark.parametrize("freq", ["MS", "ME", "QS", "YS", "15min", "7D"])
def test_calendar_grids(prepare, freq):
    stamps = pd.date_range("2023-11-01", periods=8, freq=freq)
    frame, _ = prepare(series(stamps, range(8)).drop([2, 3]), step("fill_gaps"))
    assert frame["time"].to_list() == list(stamps)
    np.testing.assert_allclose(frame["x"], range(8))


def test_numbers_and_iso_text_serve_as_times(prepare):
    frame, _ = prepare("time,x\n2010,4\n1990,0\n1995,1\n2005,3\n", step("fill_gaps"))
    assert frame.select("time", "x").rows() == [(1990 + 5 * at, at) for at in range(5)]
    text = "time,x\n2024-03-01,3\n2024-02-28,1\n2024-02-27,0\n"
    assert prepare(text, step("fill_gaps"))[0]["x"].to_list() == [0, 1, 2, 3]
    assert prepare(text, step("difference", lag="2d"))[0]["x"].to_list() == [2, None, None]


def test_rows_without_a_time_or_site_are_counted(prepare):
    data = series([*hours(3), None], range(4), site=["a", "a", None, "a"])
    frame, result = prepare(data, step("fill_gaps", by="site"))
    assert (frame.height, result.summary["rows_dropped"]) == (2, 2)


@pytest.mark.parametrize("statistic", ["median", "mean", "max", "min"])
def test_aggregate_uses_the_values_present(prepare, monitors, statistic):
    options = {"columns": "x", "by": "time", "statistic": statistic}
    frame, result = prepare(monitors, {"method": "aggregate", **options})
    expected = monitors.groupby("time")["x"].agg(statistic)
    assert frame["time"].to_list() == list(expected.index)
    np.testing.assert_allclose(frame["x"], expected)
    assert result.tables["coverage"]["empty_groups"] == expected.isna().sum() > 0


def test_differences_and_lags_go_by_the_clock(prepare, monitors):
    values = monitors.set_index(["site", "time"])["x"]

    def earlier(lag):
        keys = [monitors["site"], monitors["time"] - pd.Timedelta(hours=lag)]
        return values.reindex(pd.MultiIndex.from_arrays(keys)).to_numpy()

    frame, _ = prepare(monitors, step("difference", by="site", lag="1d"))
    np.testing.assert_array_equal(frame["x"], monitors["x"] - earlier(24))
    frame, result = prepare(monitors, step("lag", by="site", lag=["1h", "2d"]))
    np.testing.assert_array_equal(frame["x_lag_1h"], earlier(1))
    np.testing.assert_array_equal(frame["x_lag_2d"], earlier(48))
    assert result.tables["coverage"]["missing"][1] == np.isnan(earlier(48)).sum()


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
def test_a_day_before_is_the_same_clock_time_across_a_clock_change(prepare, start):
    stamps = pd.date_range(start, periods=96, freq="h", tz="Europe/London")
    data = series(stamps, stamps.day * 100 + stamps.hour)
    change = prepare(data, step("difference", lag="1d"))[0]["x"]
    assert set(change.drop_nulls()) <= {100, -3000}
    # One hour has no partner: the day after the skipped one, or the second of the repeated.
    assert change.null_count() == 24 + 1


def test_months_and_years_follow_the_calendar(prepare):
    ends = series(pd.date_range("2023-12", periods=5, freq="ME"), range(5))
    assert prepare(ends, step("difference", lag="1mo"))[0]["x"].to_list() == [None, 1, 1, 1, 1]
    days = pd.to_datetime(["2023-02-28", "2023-03-01", "2024-02-29", "2024-03-01"])
    frame, _ = prepare(series(days, range(4)), step("lag", lag="1y"))
    assert frame["x_lag_1y"].to_list() == [None, None, 0, 1]


def test_a_lag_that_meets_no_row_is_a_caution(prepare):
    _, result = prepare(series(hours(9), range(9)), step("difference", lag="90min"))
    assert "exactly 90min before" in result.cautions[0]


@pytest.mark.parametrize(
    "one", [step("fill_gaps"), step("difference", lag="1h"), step("lag", lag="1h")]
)
def test_repeated_stamps_say_what_to_add(refused, monitors, one):
    message = refused(monitors, one)
    assert "more than one row has the time 2024-02-27" in message
    assert all(mend in message for mend in ("`by`", "`aggregate`", "`zone`"))


@pytest.mark.parametrize(
    ("times", "one", "message"),
    [
        ([*hours(5), pd.Timestamp("2024-02-27 02:07")], step("fill_gaps"), "02:07:00 is off"),
        (hours(6), step("fill_gaps", step="2h"), "off its series' grid of 2h"),
        (hours(6), step("difference", lag=1), "needs a unit, as in 1h or 1d"),
        (hours(6), step("difference", lag="1m"), "in ms, s, min, h, d, w, mo or y"),
        (hours(6), step("difference", lag="9999999y"), "at most 1000 years"),
        (hours(6), step("difference", lag="1h", by="time"), "must be different columns"),
        (range(6), step("lag", lag="1d"), "holds plain numbers"),
        (np.arange(6) / 2, step("lag", lag=1), "times or whole numbers"),
        (["01/02/2024"] * 6, step("fill_gaps"), "add a `timestamp` step"),
        ([0, 1, 2, 3, 4, 10**15], step("fill_gaps"), "a stray time"),
        (hours(6), {"method": "aggregate", "columns": "x", "by": "x"}, "in both"),
    ],
)
def test_refusals(refused, times, one, message):
    assert message in refused(series(times, range(6)), one)


def test_a_saved_run_replays_the_chain_on_data_that_lack_unused_columns(folder, monitors):
    both = {"columns": ["x", "unused"], "time": "time"}
    spec = {
        "prepare": [
            {"method": "fill_gaps", **both, "by": "site"},
            {"method": "aggregate", "columns": both["columns"], "by": "time"},
            {"method": "difference", **both, "lag": "1h"},
            {"method": "lag", **both, "lag": ["1h", "2h"]},
        ],
        "analyses": [{"method": "pca", "columns": "x*"}],
    }
    run = eigenspec.run(spec, data=monitors.assign(unused=1.0), out="out", report=False)
    again = eigenspec.load("out")["pca"].transform(pl.from_pandas(monitors))
    assert again.shape[0] > 100 and again.shape[1] == 3
    pd.testing.assert_frame_equal(again, run["pca"].tables["scores"])


@pytest.mark.parametrize("method", ["lag", "difference"])
def test_after_a_filter_that_leaves_nothing_no_rows_are_left(folder, method):
    (folder / "d.csv").write_text("time,x,y\n2024-01-01,1,2\n2024-01-02,2,5\n")
    steps = [{"method": "filter", "where": "x > 5"}, step(method, lag="1d")]
    with pytest.raises(eigenspec.InputError, match="no rows are left"):
        eigenspec.run({"data": "d.csv", "prepare": steps, "analyses": [{"method": "pca"}]})


def test_the_shortest_table_of_gaps_is_the_open_one(prepare):
    data = series(hours(4), [1, NAN, 3, 4], site="a")
    alone, by_site = (prepare(data, step("fill_gaps", **by))[1] for by in ({}, {"by": "site"}))
    assert alone.tables["gaps"].prominent
    assert by_site.tables["totals"].prominent and not by_site.tables["gaps"].prominent


@given(
    st.lists(
        st.lists(st.sampled_from([np.nan, -3.0, 0.5, 2.0, 7.25, 40.0]), min_size=1, max_size=20),
        max_size=8,
    ),
    st.randoms(use_true_random=False),
)
def test_group_medians_are_those_of_each_group_alone(groups, random):
    flat = np.array([value for group in groups for value in group])
    rows = np.array(random.sample(range(len(flat)), len(flat)), np.intp)
    column = np.empty(len(flat))
    column[rows] = flat
    found = group_medians(rows, np.array([len(group) for group in groups], np.intp))(column)
    np.testing.assert_array_equal(found, [pd.Series(group).median() for group in groups])


def test_medians_of_long_ordered_series_that_start_and_end_apart(prepare):
    generator, hours = np.random.default_rng(0), pd.date_range("2024-01-01", periods=4000, freq="h")
    times = np.concatenate([hours[500:], hours[:2500], hours[::2]])
    values = np.where(generator.random(len(times)) < 0.3, np.nan, generator.random(len(times)))
    table = pd.DataFrame({"time": times, "x": values})
    frame, _ = prepare(table, {"method": "aggregate", "columns": "x", "by": "time"})
    expected = table.groupby("time")["x"].median()
    assert frame["time"].to_list() == list(expected.index)
    np.testing.assert_array_equal(frame["x"], expected)


def test_filling_leaves_the_callers_frame_alone(prepare):
    values = np.array([1, np.nan, 3, 4])
    table = pl.DataFrame({"time": range(4), "x": pl.Series(values, nan_to_null=True)})
    frame, _ = prepare(table, step("fill_gaps"))
    assert frame["x"].to_list() == [1, 2, 3, 4]
    assert table["x"][1] is None
    assert np.isnan(values[1])
