from pathlib import Path

import pytest

from eigenspec.plugin import DataFile
from eigenspec_methods.readers import r_tables

SHAPES = Path(__file__).with_name("shapes.RData")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "columns",
            {
                "a": [1, 2, 3],
                "scaled": [-1, 0, 1],
                "pair.low": [1, 2, 3],
                "pair.high": [4, None, 6],
                "series": [7, 8, 9],
            },
        ),
        ("series", {"u": [1, 2], "v": [3, 4]}),
        ("named", {"rowname": ["x", "y"], "a": [1, 2]}),
    ],
)
def test_no_column_of_numbers_is_lost(name, expected):
    table, _ = r_tables.read(SHAPES, DataFile(sheet=name))
    assert table.to_dict(as_series=False) == expected
