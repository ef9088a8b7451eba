"""With `ending`, each period starts where the one before it ended, however it is stamped."""

import numpy as np
import pandas as pd
import pytest

import eigenspec

CHICAGO = "America/Chicago"


def edges(zone, length, first="2024-01-01"):
    """A year of bounds between periods. Those longer than an hour keep to the zone's clock."""
    if length == "1h":
        return pd.date_range(first, "2025-01-01", freq="h", tz=zone)
    return pd.date_range(first, "2025-01-01", freq=length.replace("d", "D")).tz_localize(zone)


def starts(prepare, stamps, **options):
    data = pd.DataFrame({"t": stamps, "x": np.arange(len(stamps), dtype=float)})
    frame, _ = prepare(data, {"method": "timestamp", "columns": "t", **options})
    return dict(zip(frame["x"], frame["time"], strict=True))


def first_passes(instants, zone):
    clock = instants.tz_convert(zone).tz_localize(None)
    return pd.Series(clock).drop_duplicates().to_dict()


WRITINGS = {
    "offsets": lambda ends, zone: (ends.astype(str), {"zone": zone}),
    "clock": lambda ends, zone: (ends.strftime("%F %R"), {"zone": zone}),
    "zoned column": lambda ends, zone: (ends, {}),
    "Z": lambda ends, zone: (ends.tz_convert("UTC").strftime("%FT%RZ"), {"zone": zone}),
}


@pytest.mark.parametrize("writing", WRITINGS)
@pytest.mark.parametrize("length", ["1h", "3h", "12h", "1d", "7d"])
@pytest.mark.parametrize("zone", [CHICAGO, "Europe/London", "Australia/Adelaide"])
@pytest.mark.parametrize("to_zone", [None, "UTC"])
def test_periods_on_the_local_clock(prepare, zone, length, writing, to_zone):
    bounds = edges(zone, length)
    stamps, options = WRITINGS[writing](bounds[1:], zone)
    found = starts(prepare, stamps, ending=length, to_zone=to_zone, **options)
    assert found == first_passes(bounds[:-1], to_zone or zone)


@pytest.mark.parametrize("length", ["1h", "3h", "1d"])
@pytest.mark.parametrize("kept", [CHICAGO, "UTC"])
def test_stamps_in_utc_show_which_clock_they_keep(prepare, kept, length):
    bounds = edges(kept, length).tz_convert("UTC")
    for stamps, options in [(bounds[1:], {}), (bounds[1:].strftime("%F %R"), {"zone": "UTC"})]:
        found = starts(prepare, stamps, ending=length, to_zone=CHICAGO, **options)
        assert found == first_passes(bounds[:-1], CHICAGO)


@pytest.mark.parametrize("kept", [CHICAGO, "UTC"])
def test_only_the_first_day_spans_the_change(prepare, kept):
    bounds = edges(kept, "1d", "2024-03-10")[:5]
    found = starts(prepare, bounds[1:].tz_convert(CHICAGO), ending="1d")
    assert found == first_passes(bounds[:-1], CHICAGO)


def test_days_sampled_now_and_then_need_no_neighbour(prepare):
    bounds = edges(CHICAGO, "1d")
    found = starts(prepare, bounds[1::3], ending="1d")
    assert found == first_passes(bounds[:-1:3], CHICAGO)


def test_days_that_end_in_the_morning(prepare):
    bounds = edges(CHICAGO, "1d", "2024-01-01 9:00")
    assert starts(prepare, bounds[1:], ending="1d") == first_passes(bounds[:-1], CHICAGO)


@pytest.mark.parametrize("hours", [2, 8, 24])
@pytest.mark.parametrize("absent", [[], [3], range(7)])
def test_running_means_go_back_by_elapsed_time(prepare, hours, absent):
    ends = edges(CHICAGO, "1h")
    ends = ends[~ends.hour.isin(absent)]
    found = starts(prepare, ends, ending=f"{hours}h", to_zone="UTC")
    assert found == first_passes(ends - pd.Timedelta(hours=hours), "UTC")


@pytest.mark.parametrize("writing", [*WRITINGS, "skipped time"])
@pytest.mark.parametrize(
    ("zone", "length"), [("America/Santiago", "1d"), ("Africa/Cairo", "1d"), (CHICAGO, "2h")]
)
def test_a_bound_in_the_skipped_hour_lies_at_its_end(prepare, zone, length, writing):
    clock = pd.date_range("2024-01-01", "2024-12-31", freq=length.replace("d", "D"))
    bounds = clock.tz_localize(zone, nonexistent="shift_forward")
    stamps, options = clock[1:], {"zone": zone}
    if writing in WRITINGS:
        stamps, options = WRITINGS[writing](bounds[1:], zone)
    assert starts(prepare, stamps, ending=length, **options) == first_passes(bounds[:-1], zone)


@pytest.mark.parametrize("writing", WRITINGS)
@pytest.mark.parametrize("every", [1, 3])
def test_each_site_keeps_a_schedule_of_its_own(prepare, writing, every):
    sites = {
        "midnight": edges(CHICAGO, "1d"),
        "morning": edges(CHICAGO, "1d", "2024-01-01 9:00"),
        "standard time": edges("Etc/GMT+6", "1d").tz_convert(CHICAGO),
    }
    tables = []
    for site, bounds in sites.items():
        stamps, options = WRITINGS[writing](bounds[1::every], CHICAGO)
        wanted = bounds[:-1:every].tz_localize(None)
        tables.append(pd.DataFrame({"t": stamps, "site": site, "wanted": wanted, "x": 1.0}))
    data = pd.concat(tables).sample(frac=1, random_state=0)
    step = {"method": "timestamp", "columns": "t", "ending": "1d", "by": "site", **options}
    frame, _ = prepare(data, step)
    assert frame["time"].to_list() == data["wanted"].to_list()


@pytest.mark.parametrize("ending", [None, "1h"])
def test_a_series_may_run_from_newest_to_oldest(prepare, ending):
    bounds = edges(CHICAGO, "1h")
    stamps = (bounds[1:] if ending else bounds[:-1]).strftime("%F %R")
    rising = pd.DataFrame({"t": stamps, "wanted": bounds[:-1].tz_convert(None), "x": 1.0})
    data = pd.concat([rising.assign(site="a"), rising[::-1].assign(site="b")])
    step = {"method": "timestamp", "columns": "t", "by": "site", "ending": ending}
    frame, _ = prepare(data, step | {"zone": CHICAGO, "to_zone": "UTC"})
    assert frame["time"].to_list() == data["wanted"].to_list()


@pytest.mark.parametrize("by", [{}, {"by": "site"}])
def test_an_hour_absent_after_the_repeated_one(prepare, by):
    stamps = [f"2024-11-03 {hour:02}:00" for hour in (0, 1, 1, 3, 4)]
    data = pd.DataFrame({"t": stamps, "site": "a", "x": 1.0})
    step = {"method": "timestamp", "columns": "t", "ending": "1h", "zone": CHICAGO, **by}
    assert prepare(data, step)[0]["time"].dt.hour().to_list() == [23, 0, 1, 2, 3]


def hours_by_a_fit(fitted, new, **options):
    """The hour at which each new stamp's period starts, read back from a saved fit's scores."""
    noise = np.random.default_rng(0).standard_normal((2, len(fitted)))
    steps = [
        {"method": "timestamp", "columns": "t", "ending": "24h", **options},
        {"method": "derive", "columns": {"hour": "EXTRACT(hour FROM time) + y"}},
    ]
    pca = {"method": "pca", "columns": ["x", "hour"], "scale": False, "components": 2}
    data = pd.DataFrame({"t": fitted.astype(str), "x": noise[0], "y": noise[1]})
    eigenspec.run({"prepare": steps, "analyses": [pca]}, data=data, out="out", report=False)
    fit = eigenspec.load("out")["pca"]
    scores = fit.transform(pd.DataFrame({"t": new.astype(str), "x": 0.0, "y": 0.0}))
    centred = scores[["PC1", "PC2"]] @ fit.tables["directions"].loc["hour"]
    return (centred + fit.tables["variables"].loc["hour", "mean"]).round(6).to_list()


@pytest.mark.parametrize(
    ("kept", "every", "last", "hour"),
    [
        (CHICAGO, "1h", "2024-03-11 00:00", 23),
        ("Etc/GMT+6", "1d", "2024-11-04", 1),
        (CHICAGO, "1d", "2024-11-04", 0),
    ],
)
def test_one_new_row_follows_the_fitted_schedule(folder, kept, every, last, hour):
    ends = edges(kept, every).tz_convert(CHICAGO)
    assert hours_by_a_fit(ends, pd.DatetimeIndex([last], tz=CHICAGO), zone=CHICAGO) == [hour]


@pytest.mark.parametrize(
    ("kept", "first", "options"),
    [
        ("Europe/London", "2024-01-01", {}),
        ("Europe/London", "2024-01-01", {"zone": "Europe/London"}),
        (CHICAGO, "2024-01-01 9:00", {"zone": CHICAGO}),
        ("Etc/GMT+6", "2024-01-01", {"to_zone": CHICAGO}),
    ],
)
def test_a_fit_to_one_winter_serves_all_year(folder, kept, first, options):
    bounds = edges(kept, "1d", first)
    wanted = bounds[:-1].tz_convert(options.get("to_zone", kept)).hour.to_list()
    assert hours_by_a_fit(bounds[:30], bounds[1:], **options) == wanted


def test_offsets_that_change_during_an_absence_need_no_zone(prepare):
    stamps = ["2024-01-10 10:00-06:00", "2024-07-10 10:00-05:00"]
    assert [start.hour for start in starts(prepare, stamps, ending="1h").values()] == [9, 9]


@pytest.mark.parametrize(("length", "to_zone"), [("1d", None), ("1h", "UTC")])
def test_offsets_alone_serve_where_they_settle_the_start(prepare, length, to_zone):
    bounds = edges(CHICAGO, length)
    found = starts(prepare, bounds[1:].astype(str), ending=length, to_zone=to_zone)
    assert found == first_passes(bounds[:-1], to_zone or CHICAGO)


@pytest.mark.parametrize(("length", "to_zone"), [("1h", None), ("1d", "UTC")])
def test_offsets_alone_ask_for_the_zone_where_they_do_not(refused, length, to_zone):
    data = pd.DataFrame({"t": edges(CHICAGO, length).astype(str), "x": 1.0})
    step = {"method": "timestamp", "columns": "t", "ending": length, "to_zone": to_zone}
    assert "Set `zone` to the one whose clock they show" in refused(data, step)


@pytest.mark.parametrize("to_zone", [None, "UTC"])
def test_offsets_alone_cannot_place_a_skipped_midnight(refused, to_zone):
    days = pd.date_range("2024-08-01", "2024-10-01")
    ends = days.tz_localize("America/Santiago", nonexistent="shift_forward")
    data = pd.DataFrame({"t": ends.astype(str), "x": 1.0})
    step = {"method": "timestamp", "columns": "t", "ending": "1d", "to_zone": to_zone}
    assert "Set `zone`" in refused(data, step)


def test_stamps_that_are_all_missing_need_no_zone(prepare):
    found = starts(prepare, pd.Series([None, None], dtype=str), to_zone=CHICAGO)
    assert list(found.values()) == [None, None]


def test_sites_on_the_clocks_of_two_zones_are_not_given_one(refused):
    zones = [CHICAGO, "Europe/London"]
    sites = (pd.DataFrame({"t": edges(z, "1d").astype(str), "site": z, "x": 1.0}) for z in zones)
    step = {"method": "timestamp", "columns": "t", "ending": "1d", "by": "site", "zone": CHICAGO}
    assert "a spec each" in refused(pd.concat(sites), step)


def test_sites_may_each_keep_an_offset_of_their_own(prepare):
    stamps = ["2024-03-10 03:00-06:00", "2024-03-10 03:00-05:00"]
    data = pd.DataFrame({"t": stamps, "site": ["a", "b"], "x": 1.0})
    frame, _ = prepare(data, {"method": "timestamp", "columns": "t", "ending": "1h", "by": "site"})
    assert frame["time"].dt.hour().to_list() == [2, 2]
