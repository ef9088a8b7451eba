"""Without offsets, the rows' order places them in a repeated hour, or the run says it cannot."""

import pandas as pd
import pytest

CHICAGO = "America/Chicago"
STEP = {"method": "timestamp", "columns": "t", "zone": CHICAGO}


def autumn(every):
    instants = pd.date_range("2024-11-02", "2024-11-04 23:00", freq=every, tz="UTC")
    clock = instants.tz_convert(CHICAGO).strftime("%F %R")
    return pd.DataFrame({"t": clock, "utc": instants.tz_localize(None), "x": 1.0})


def without(data, *times):
    return data[~data["utc"].isin(pd.to_datetime([f"2024-11-03 {time}" for time in times]))]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("absent", [["06:00"], ["06:15", "07:30"], ["06:30", "06:45"], ["07:00"]])
def test_the_second_pass_begins_where_the_series_turns_back(prepare, absent, direction):
    data = without(autumn("15min"), *absent)[::direction]
    frame, result = prepare(data, STEP | {"to_zone": "UTC"})
    assert frame["time"].to_list() == data["utc"].to_list()
    assert not result.cautions


def test_a_gap_in_the_first_pass_is_not_filled_from_the_second(prepare):
    frame, result = prepare(without(autumn("15min"), "06:15"), STEP)
    assert pd.Timestamp("2024-11-03 01:15") not in frame["time"].to_list()
    assert result.summary["rows_in_repeated_hour"] == 4


def test_rows_sorted_by_their_stamps_keep_their_passes(prepare):
    data = autumn("15min").sort_values("t", kind="stable")
    frame, result = prepare(data, STEP | {"to_zone": "UTC"})
    assert frame["time"].to_list() == data["utc"].to_list()
    assert not result.cautions


def test_a_shuffled_series_is_in_doubt(prepare):
    hours = autumn("h")
    data = pd.concat(
        [hours.assign(site="a"), hours.sample(frac=1, random_state=0).assign(site="b")]
    )
    (caution,) = prepare(data, STEP | {"by": "site"})[1].cautions
    assert "repeated on 2024-11-03" in caution
    assert "offset from UTC" in caution


@pytest.mark.parametrize(
    ("minutes", "dropped", "cautions"),
    [
        ([0, 0, 15, 30, 45], 1, 1),
        ([15, 0, 30, 45], 0, 0),
        ([0, 0, 30], 1, 1),
        ([15, 0, 0, 15], 2, 1),
    ],
)
def test_a_stray_row_does_not_begin_a_second_pass(prepare, minutes, dropped, cautions):
    before = autumn("15min")["t"][:100].to_list()
    data = pd.DataFrame({"t": [*before, *(f"2024-11-03 01:{m:02}" for m in minutes)], "x": 1.0})
    frame, result = prepare(data, STEP)
    assert (len(data) - len(frame), len(result.cautions)) == (dropped, cautions)


@pytest.mark.parametrize("absent", ["06:00", "06:15", "07:00", "07:45"])
def test_ends_as_the_clock_showed_them_with_one_absent(prepare, absent):
    data = without(autumn("15min"), absent)
    frame, _ = prepare(data, STEP | {"ending": "15min", "to_zone": "UTC"})
    assert frame["time"].to_list() == (data["utc"] - pd.Timedelta("15min")).to_list()


@pytest.mark.parametrize(
    ("options", "cautions"), [({}, 0), ({"to_zone": "UTC"}, 1), ({"ending": "1h"}, 1)]
)
def test_a_lone_stamp_is_in_doubt_only_if_it_is_moved(prepare, options, cautions):
    _, result = prepare(without(autumn("h"), "06:00"), STEP | options)
    assert ["2024-11-03" in caution for caution in result.cautions] == [True] * cautions


def test_offsets_leave_no_doubt(prepare):
    data = autumn("h").sample(frac=1, random_state=0)
    data["t"] = data["utc"].dt.tz_localize("UTC").dt.tz_convert(CHICAGO).astype(str)
    frame, result = prepare(data, STEP | {"to_zone": "UTC"})
    assert frame["time"].to_list() == data["utc"].to_list()
    assert not result.cautions
