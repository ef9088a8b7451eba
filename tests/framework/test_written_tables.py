import csv
import resource
import subprocess
import sys

import numpy as np
import pytest

from eigenspec.contract.result import Table
from eigenspec.results import tables

TIMES = np.array(["2024-03-01", "2024-03-01T07:00:00.250", "NaT"], "datetime64[ms]")
TEXTS = np.array(["=1+1", 'µ, "g"', "007"])
WRITTEN = [("2024-03-01T00:00:00", "'=1+1"), ("2024-03-01T07:00:00.250", 'µ, "g"'), ("", "007")]
ORDERS = {
    "cycle": np.tile([0, 1, 2], 1001),
    "runs": np.repeat([0, 1, 2, 0], 700),
    "cycle that breaks at the end": np.append(np.tile([0, 1, 2], 1000), 1),
    "one label": np.zeros(3000, int),
    "no pattern": np.random.default_rng(0).integers(0, 3, 3000),
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_repeated_labels_are_written_as_single_ones_are(tmp_path, monkeypatch, order):
    monkeypatch.setattr(tables, "WRITTEN_CELLS", 3 * 1600)
    table = Table({"time": TIMES[order], "name": TEXTS[order]}, {"at": np.arange(len(order))})
    tables.write_table(tmp_path / "t.csv", table)
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        header, *lines = csv.reader(file)
    assert header == ["time", "name", "at"]
    assert lines == [[*WRITTEN[label], str(at)] for at, label in enumerate(order)]


@pytest.mark.parametrize("rows", [100, 100_000])
def test_a_table_that_does_not_fit_on_the_disk_is_an_error(tmp_path, rows):
    script = (
        "import pathlib, numpy; from eigenspec.results.tables import Table, write_table\n"
        f"try: write_table(pathlib.Path('t.csv'), Table({{}}, {{'x': numpy.arange({rows})}}))\n"
        "except OSError as error: print(error)"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        check=True,
    )
    assert "too large" in done.stdout
