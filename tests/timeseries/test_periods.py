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


@pytest.mark.parametrize(("zone", "length"), [("America/Santiago", "1d"), (CHICAGO, "2h")])
def test_a_bound_in_the_skipped_hour_lies_at_its_end(prepare, zone, length):
    clock = pd.date_range("2024-01-01", "2024-12-31", freq=length.replace("d", "D"))
    bounds = clock.tz_localize(zone, nonexistent="shift_forward")
    assert starts(prepare, bounds[1:], ending=length) == first_passes(bounds[:-1], zone)


@pytest.mark.parametrize(
    ("kept", "every", "last"),
    [
        (CHICAGO, "1h", "2024-03-11 00:00"),
        ("Etc/GMT+6", "1d", "2024-11-04"),
        (CHICAGO, "1d", "2024-11-04"),
    ],
)
def test_one_new_row_starts_where_it_did_in_the_fit(folder, kept, every, last):
    ends = edges(kept, every).tz_convert(CHICAGO)
    noise = np.random.default_rng(0).standard_normal(len(ends))
    data = pd.DataFrame({"t": ends.astype(str), "x": noise})
    steps = [
        {"method": "timestamp", "columns": "t", "ending": "24h", "zone": CHICAGO},
        {"method": "derive", "columns": {"hour": "EXTRACT(hour FROM time)"}},
    ]
    pca = {"method": "pca", "columns": ["x", "hour"], "scale": False}
    eigenspec.run({"prepare": steps, "analyses": [pca]}, data=data, out="out", report=False)
    fit, row = eigenspec.load("out")["pca"], data[ends == pd.Timestamp(last, tz=CHICAGO)]
    np.testing.assert_allclose(fit.transform(row), fit.transform(data).loc[row.index])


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


def test_sites_on_the_clocks_of_two_zones_are_not_given_one(refused):
    zones = [CHICAGO, "America/New_York"]
    sites = (pd.DataFrame({"t": edges(z, "1d").astype(str), "site": z, "x": 1.0}) for z in zones)
    step = {"method": "timestamp", "columns": "t", "ending": "1d", "by": "site", "zone": CHICAGO}
    assert "a spec each" in refused(pd.concat(sites), step)


def test_sites_may_each_keep_an_offset_of_their_own(prepare):
    stamps = ["2024-03-10 03:00-06:00", "2024-03-10 03:00-05:00"]
    data = pd.DataFrame({"t": stamps, "site": ["a", "b"], "x": 1.0})
    frame, _ = prepare(data, {"method": "timestamp", "columns": "t", "ending": "1h", "by": "site"})
    assert frame["time"].dt.hour().to_list() == [2, 2]
