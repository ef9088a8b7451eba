from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest

import eigenspec
from eigenspec_methods.timeseries import parsing


def stamp(columns="t", **options):
    return {"method": "timestamp", "columns": columns, **options}


def table(*stamps, header="t"):
    return f"{header},x\n" + "".join(f"{text},{at}\n" for at, text in enumerate(stamps))


def times(frame):
    return [None if value is None else value.isoformat(" ", "minutes") for value in frame["time"]]


@pytest.mark.parametrize(
    ("header", "row", "options", "expected"),
    [
        ("t", "2024-02-29 07:30:00", {}, "2024-02-29 07:30"),
        ("t", "2024-02-29T07:30:00.000", {}, "2024-02-29 07:30"),
        ("t", "2024/2/9 7:30", {}, "2024-02-09 07:30"),
        ("t", "2024-02-29", {}, "2024-02-29 00:00"),
        ("t", "2024-02", {}, "2024-02-01 00:00"),
        ("t", "20240229", {}, "2024-02-29 00:00"),
        ("t", "2024", {}, "2024-01-01 00:00"),
        ("t", "29-Feb-2024 23:00", {}, "2024-02-29 23:00"),
        ("t", "2/29/2024 12:15 AM", {}, "2024-02-29 00:15"),
        ("t", "2/29/2024 12:15:00 pm", {}, "2024-02-29 12:15"),
        ("t", "2024-02-29T07:30+05:30", {}, "2024-02-29 07:30"),
        ("t", "2024-02-29T07:30-03:30", {"to_zone": "UTC"}, "2024-02-29 11:00"),
        ("t", "2024-07-01T07:30Z", {"zone": "Europe/Rome"}, "2024-07-01 09:30"),
        ("t", "2024-07-01 07:30", {"zone": "UTC-6", "to_zone": "UTC+5:30"}, "2024-07-01 19:00"),
        ("d,t", "2024-12-31,24:00:00", {}, "2025-01-01 00:00"),
        ("d,t", "2024-02-28,24:00", {"ending": "1h"}, "2024-02-28 23:00"),
        ("d,t", "13.03.2004,18.00.00", {}, "2004-03-13 18:00"),
        ("d,h", "2024-02-28,24", {}, "2024-02-29 00:00"),
        ("d,h", "20240228,7", {}, "2024-02-28 07:00"),
        ("d,h,m", "2024-02-28,7,5", {}, "2024-02-28 07:05"),
        ("y,m,d,h", "2023,2,28,24", {}, "2023-03-01 00:00"),
        ("y,m,d,h", "1969,02,08,07", {}, "1969-02-08 07:00"),
        ("d,t", "01/02/04,06:00", {"format": "%d/%m/%y"}, "2004-02-01 06:00"),
        ("d,t", "01/02/2004,24:00", {"format": "%m/%d/%Y %H:%M"}, "2004-01-03 00:00"),
        ("t", "2024022924", {"format": "%Y%m%d%H"}, "2024-03-01 00:00"),
        ("d,m,y", "3,2,2024", {"format": "%d %m %Y"}, "2024-02-03 00:00"),
        ("t", "1/2/2024 06:00 +0100", {"format": "%d/%m/%Y %H:%M %z"}, "2024-02-01 06:00"),
        ("t", "1709191800", {"format": "%s", "to_zone": "Asia/Tokyo"}, "2024-02-29 16:30"),
    ],
)
def test_spellings(prepare, header, row, options, expected):
    frame, _ = prepare(table(row, row, header=header), stamp(header.split(","), **options))
    assert times(frame) == [expected] * 2


def test_parts_match_the_calendar(prepare):
    hours = pd.date_range("1899-12-25", "2101", freq="1001h")
    parts = {name: getattr(hours, name) for name in ("year", "month", "day", "hour")}
    frame, _ = prepare(pd.DataFrame({**parts, "x": 1.0}), stamp(list(parts)))
    assert frame["time"].to_list() == list(hours)


@pytest.mark.parametrize("clock", [time(18, 30), datetime(1899, 12, 31, 18, 30), "18:30"])
def test_typed_dates_and_times_of_day(prepare, clock):
    data = pl.DataFrame({"d": [date(2004, 3, 10)], "t": [clock], "x": [1.0]})
    assert times(prepare(data, stamp(["d", "t"]))[0]) == ["2004-03-10 18:30"]


@pytest.mark.parametrize(
    ("header", "rows"), [("t", ["2024-01-02", ""]), ("y,m,d", ["2024,1,2", "2024,,3"])]
)
def test_a_row_without_a_time_is_kept_and_counted(prepare, header, rows):
    frame, result = prepare(table(*rows, header=header), stamp(header.split(",")))
    assert times(frame) == ["2024-01-02 00:00", None]
    assert result.summary["rows_without_time"] == 1


def test_one_date_settles_day_and_month_for_all(prepare):
    assert times(prepare(table("01/02/2024", "13/02/2024"), stamp())[0])[0] == "2024-02-01 00:00"
    assert times(prepare(table("01/02/2024", "02/13/2024"), stamp())[0])[0] == "2024-01-02 00:00"


@pytest.mark.parametrize(
    ("header", "rows", "options", "message"),
    [
        ("t", ["01/02/2024", "01/03/2024"], {}, 'Add `format: "%d/%m/%Y"` if the day comes first'),
        ("t", ["13/02/2024", "02/14/2024"], {}, "'02/14/2024' cannot be read"),
        ("t", ["10/03/04", "11/03/04"], {}, "give the `timestamp` step a `format`"),
        ("t", ["10/03/04 06:00"], {"format": "%d/%m/%Y %H:%M"}, "cannot be read as a time"),
        ("t", ["10/03/04 24:00"], {"format": "%d/%m/%Y %H:%M"}, "cannot be read as a time"),
        ("t", ["2023-02-28", "2023-02-29"], {}, "'2023-02-29' cannot be read"),
        ("t", ["2023-02-28 25:00"], {}, "'2023-02-28 25:00' cannot be read"),
        ("t", ["2023-02-28 01:00Z", "2023-02-28 02:00"], {}, "Write all the stamps the same way"),
        ("t", ["2023-02-28"], {"format": "%Q"}, "%Q"),
        ("t", ["2023-02-28"], {"zone": "Mars/Olympus"}, "a zone such as Europe/London"),
        ("t", ["2023-02-28"], {"to_zone": "UTC"}, "`to_zone` needs `zone`"),
        ("t", ["2023-02-28"], {"ending": "1mo"}, "a fixed length of time"),
        ("y,m,d", ["2023,2,29"], {}, "no such date as 2023-02-29"),
        ("d,m,y", ["28,2,2023"], {}, "holds 28, which is no year"),
        ("y,m,d,h", ["2023,2,1,1.5"], {}, "holds 1.5, which is no hour"),
        ("d,h", ["2023-02-28,1.25", "2023-02-28,2.25"], {}, "could be decimal hours"),
        ("d,h", ["2023-02-28,18.30"], {"format": "%Y-%m-%d %H.%M"}, "holds 18.3, which could be"),
        ("t", ["2024-03-10 02:00"], {"zone": "America/Chicago", "to_zone": "UTC"}, "skipped"),
    ],
)
def test_refusals(refused, header, rows, options, message):
    assert message in refused(table(*rows, header=header), stamp(header.split(","), **options))


def test_new_data_are_read_in_the_format_that_was_learnt(folder):
    days = pd.date_range("2024-01-01", periods=40)
    values = np.random.default_rng(0).standard_normal((2, 40))
    data = pd.DataFrame({"t": days.strftime("%d/%m/%Y"), "a": values[0], "b": values[1]})
    month = {"method": "derive", "columns": {"month": "EXTRACT(month FROM time)"}}
    run = eigenspec.run({"prepare": [stamp(), month], "analyses": [{"method": "pca"}]}, data=data)
    np.testing.assert_allclose(
        run["pca"].transform(data[32:35]), run["pca"].tables["scores"][32:35]
    )


CHICAGO = "America/Chicago"
AUTUMN = pd.date_range("2024-11-03 04:00", periods=6, freq="h", tz="UTC")
AUTUMN_CLOCK = ["2024-11-02 23:00", *(f"2024-11-03 0{hour}:00" for hour in range(4))]


@pytest.mark.parametrize(
    ("stamps", "options"),
    [
        (AUTUMN.tz_convert(CHICAGO).strftime("%F %R"), {"zone": CHICAGO}),
        (AUTUMN.tz_convert(CHICAGO).strftime("%FT%R%z"), {}),
        (AUTUMN.tz_convert(CHICAGO), {}),
        (AUTUMN, {"to_zone": CHICAGO}),
        (AUTUMN.tz_convert("Etc/GMT+6").strftime("%F %R"), {"zone": "UTC-6", "to_zone": CHICAGO}),
        (
            ["2024-11-02 24:00", *(f"2024-11-03 0{hour}:00" for hour in (1, 2, 2, 3, 4))],
            {"zone": CHICAGO, "ending": "1h"},
        ),
        (
            AUTUMN.shift(1).tz_convert(CHICAGO).strftime("%F %R"),
            {"zone": CHICAGO, "ending": "1h"},
        ),
    ],
)
def test_the_second_of_a_repeated_hour_is_dropped_at_each_site(prepare, stamps, options):
    one = pd.DataFrame({"t": stamps, "x": np.arange(6.0)})
    data = pd.concat([one.assign(site="a"), one.assign(site="b")], ignore_index=True)
    frame, result = prepare(data, stamp(by="site", **options))
    assert times(frame) == AUTUMN_CLOCK * 2
    assert frame["x"].to_list() == [0, 1, 2, 4, 5] * 2
    assert result.summary["rows_in_repeated_hour"] == result.summary["rows_dropped"] == 2


def test_both_passes_of_the_hour_survive_a_move_to_utc(prepare):
    local = AUTUMN.tz_convert(CHICAGO).strftime("%F %R")
    frame, _ = prepare(table(*local), stamp(zone=CHICAGO, to_zone="UTC"))
    assert times(frame) == list(AUTUMN.strftime("%F %R"))


def test_a_second_site_is_never_taken_for_the_repeated_hour(refused):
    assert "add that column to `by`" in refused(table(*AUTUMN_CLOCK * 2), stamp(zone=CHICAGO))
    assert "more than two rows" in refused(table(*AUTUMN_CLOCK[2:3] * 3), stamp(zone=CHICAGO))
    zones = [f"{clock}{offset}" for offset in ("+01:00", "+02:00") for clock in AUTUMN_CLOCK]
    assert "different offsets" in refused(table(*zones), stamp())


@pytest.mark.parametrize(
    ("stamps", "options", "named"),
    [
        (["2024-06-01 00:00"], {"by": "site", "zone": CHICAGO}, "`by`"),
        (["2024-06-01 00:00"], {"by": "site"}, "`by`"),
        (AUTUMN_CLOCK, {"zone": CHICAGO}, "`zone`"),
        (AUTUMN_CLOCK, {"by": "site", "zone": CHICAGO}, "`by` and `zone`"),
    ],
)
def test_the_mend_for_repeated_readings_works(prepare, refused, stamps, options, named):
    data = pd.DataFrame({"t": stamps * 2, "site": "a", "x": 1.0})
    combine = {"method": "aggregate", "columns": "x", "by": ["site", "time"]}
    message = refused(data, stamp(**options), combine)
    assert f"take {named} off this step" in message
    assert ("the data's `zone`" in message) == ("zone" not in options)
    rest = {key: value for key, value in options.items() if key not in named}
    assert times(prepare(data, stamp(**rest), combine)[0]) == stamps


def test_a_second_step_sets_the_zone_of_combined_readings(prepare):
    combine = {"method": "aggregate", "columns": "x", "by": "time"}
    moved = stamp("time", zone=CHICAGO, to_zone="UTC")
    frame, _ = prepare(table(*AUTUMN_CLOCK * 2), stamp(), combine, moved)
    assert times(frame) == list(AUTUMN.delete(3).strftime("%F %R"))


def test_the_skipped_hour_is_a_gap_to_fill(prepare):
    spring = table(*(f"2024-03-10 0{hour}:00" for hour in range(6, 10)))
    fill = {"method": "fill_gaps", "columns": "x", "time": "time"}
    frame, _ = prepare(spring, stamp(zone="UTC", to_zone=CHICAGO), fill)
    assert times(frame) == [f"2024-03-10 0{hour}:00" for hour in range(5)]
    assert frame["x"].to_list() == [0, 1, 1.5, 2, 3]


@pytest.mark.parametrize("ends", [(1, 2, 4), (1, 3, 4)])
def test_hour_endings_in_spring_are_read_in_either_convention(prepare, ends):
    rows = table(*(f"2024-03-10 0{hour}:00" for hour in ends))
    frame, result = prepare(rows, stamp(zone=CHICAGO, ending="1h"))
    assert times(frame) == [f"2024-03-10 0{hour}:00" for hour in (0, 1, 3)]
    assert not result.cautions


def test_a_stamp_in_the_skipped_hour_is_kept_with_a_caution(prepare):
    frame, result = prepare(table("2024-03-10 02:00"), stamp(zone=CHICAGO))
    assert times(frame) == ["2024-03-10 02:00"]
    assert "standard time" in result.cautions[0]


@pytest.mark.parametrize(
    ("path", "value", "first", "last"),
    [
        ("ukair_dundee/*.csv", "Nitrogen dioxide", "2024-01-01T01:00:00", "2025-01-01T00:00:00"),
        ("uci_airquality/*.csv", "NO2(GT)", "2004-03-10T18:00:00", "2005-04-04T14:00:00"),
        ("uci_airquality/*.xlsx", "NO2(GT)", "2004-03-10T18:00:00", "2005-04-04T14:00:00"),
    ],
)
def test_real_files(shared, path, value, first, last):
    on_time = {"columns": [value], "time": "time"}
    run = eigenspec.run(
        {
            "data": {"path": shared / "data" / path, "missing": [-200]},
            "prepare": [
                stamp(["Date", "Time"]),
                {"method": "fill_gaps", **on_time},
                {"method": "lag", "lag": "1d", **on_time},
            ],
            "analyses": [{"method": "pca", "columns": [value, "*_lag_1d"]}],
        }
    )
    assert (run["timestamp"].summary["first"], run["timestamp"].summary["last"]) == (first, last)
    assert run["fill_gaps"].summary["rows_added"] == 0
    assert 0 < run["fill_gaps"].summary["filled"] <= run["fill_gaps"].summary["missing"]


@pytest.mark.parametrize(("per_hour", "shown"), [(60, "18:18 01:15"), (100, "18:30 01:25")])
def test_the_mend_for_a_fractional_hour_works(prepare, per_hour, shown):
    parts = {"hour": "floor(h)", "minute": f"round({per_hour} * (h - floor(h)))"}
    text = table("2023-02-28,18.30", "2023-02-28,1.25", header="d,h")
    frame, _ = prepare(text, {"method": "derive", "columns": parts}, stamp(["d", *parts]))
    assert " ".join(frame["time"].dt.to_string("%H:%M")) == shown


def test_hours_and_minutes_as_text_need_both_digits(prepare):
    step = stamp(["d", "h"], format="%Y-%m-%d %H.%M")
    frame, _ = prepare(table("2023-02-28,18.30", header="d,h"), step, text=["h"])
    assert frame["time"].to_list() == [datetime(2023, 2, 28, 18, 30)]
    with pytest.raises(eigenspec.InputError, match=r"holds 18\.3, which could be"):
        prepare(table("2023-02-28,18.3", header="d,h"), step, text=["h"])


@pytest.mark.parametrize("order", ["kept", "shuffled"])
@pytest.mark.parametrize("chunks", [1, 3, 200])
def test_parts_with_gaps_across_blocks(monkeypatch, order, chunks):
    monkeypatch.setattr(parsing, "PARTS_BLOCK_ROWS", 50)
    times = pd.Series(pd.date_range("1968-02-27", periods=400, freq="1117s", unit="us"))
    times = times.sample(frac=1, random_state=0) if order == "shuffled" else times
    parts = np.array([getattr(times.dt, part[0]) for part in parsing.PARTS], float)
    parts[2, 50:100] = parts[0, 7] = parts[5, 399] = np.nan
    pieces = (pl.DataFrame(piece).fill_nan(None) for piece in np.array_split(parts.T, chunks))
    frame = pl.concat(pieces, rechunk=False)
    found = parsing.from_parts(frame.get_columns())
    assert (frame.n_chunks(), len([*parsing._blocks(frame[:, 0])]) < 10) == (chunks, True)
    np.testing.assert_array_equal(found.clock, times.mask(np.isnan(parts).any(axis=0)))
