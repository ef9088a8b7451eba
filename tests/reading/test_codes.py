import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenspec.contract.options import DataFile
from eigenspec.reading.codes import Extremes


def suspects(values, **options):
    block = np.array(values, float)[:, None]
    return [s.value for s in Extremes.of(block, ["x"]).suspects(DataFile(**options))]


def spread(low, high):
    return np.linspace(low, high, 41).tolist()


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (spread(-1.9, 44.6), [-200]),
        (spread(0, 10_000), [-999]),
        (spread(0, 20), [98, 99]),
        (spread(980, 1040), [9999]),
        (spread(1, 5), [-9]),
        (spread(18, 90), [-1]),
        (spread(-30, 30), [float(np.float32(-999.9))]),
        (spread(0, 1), [-3.4e38, 9.97e36]),
    ],
)
def test_a_repeated_code_far_from_the_rest(rest, codes):
    assert suspects(rest + codes * 2) == codes
    assert suspects(rest + codes * 2, real=codes) == []


@pytest.mark.parametrize(
    "values",
    [
        [*spread(900, 1000), 0, 0, 0],
        [*spread(1, 50), 4321, 4321],
        [*spread(1, 50), 999],
        [*spread(2, 957), 999, 999],
        [*spread(1, 900), 25_000, 25_000],
        [97, 98, 99, 100] * 9,
        [*spread(980, 985), 999, 999],
        [-1, 0, 1] * 9,
        [*spread(-180, 180), -200, -200],
        [-999] * 30,
        [1, 2, 99, 99],
    ],
)
def test_zeros_spikes_and_ceilings_are_measurements(values):
    assert suspects(values) == []


@given(
    st.lists(st.sampled_from([-999, -200, -3.5, 0, 2, 40, 98, 99, 999, np.nan]), min_size=25),
    st.integers(0, 25),
)
def test_the_verdict_does_not_depend_on_where_chunks_end(values, cut):
    block = np.array(values, float)[:, None]
    halves = Extremes.of(block[:cut], ["x"]) + Extremes.of(block[cut:], ["x"])
    assert halves.suspects(DataFile()) == Extremes.of(block, ["x"]).suspects(DataFile())


@pytest.mark.parametrize("order", "CF")
def test_extremes_of_a_tall_block(order):
    block = np.random.default_rng(0).normal(size=(3001, 7)).copy(order)
    block[-1, 2], block[5, 3] = 50, np.nan
    found = Extremes.of(block, list("abcdefg"))
    assert np.array_equal([found.low, found.high], [np.nanmin(block, 0), np.nanmax(block, 0)])


def test_the_run_stops_until_the_spec_says_which(read, refusal):
    text = "a;b\n1,5;2\n-200;3\n-200,0;4\n2;5\n"
    message = refusal(text, missing=["ND"])
    assert "t.csv:3: column 'a' holds -200 (2 times)" in message
    assert "`missing: ['ND', -200]`" in message
    assert "`real: [-200]`" in message
    assert read(text, missing=[-200]).columns["a"] == [1.5, None, None, 2]
    assert read(text, real=[-200]).columns["a"] == [1.5, -200, -200, 2]
    assert read(text, use=["b"]).columns == {"b": [2, 3, 4, 5]}


def test_a_code_in_one_column_may_be_a_measurement_in_another(read, refusal):
    text = "school,age\n" + "12,70\n16,18\n" * 10 + "99,99\n99,40\n"
    assert "`missing_in: {'school': [99]}`" in refusal(text)
    for as_labels in ([], ["school"]):
        found = read(text, missing_in={"sch*": 99}, as_labels=as_labels)
        assert (found.columns["school"][-2:], found.columns["age"][-2:]) == ([None] * 2, [99, 40])
    assert "counted as missing: 'sch*': [99]" in found.notes


@pytest.mark.parametrize("files", ["beijing/*.csv", "seattle_mobile/dr*.csv", "nhanes2/*.dta"])
def test_real_measurements_raise_no_alarm(shared, files):
    from eigenspec.engine.executor import Executor
    from eigenspec.engine.rows import Usage
    from eigenspec.reading.source import FileSource

    source = FileSource(DataFile(path=shared / "data" / files), Usage(), Executor())
    numbers = [name for name, kind in source.kinds.items() if kind == "number"]
    assert Executor().collect(source, numbers, "the test").height > 300
