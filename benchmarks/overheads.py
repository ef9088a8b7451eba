"""Costs with a yardstick instead of a peer: starting up, the report, and ten times the rows."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.catalogue import scenarios_of
from benchmarks.measuring import EIGENSPEC, ROOT, Measured, Row, timed
from benchmarks.scenarios.large_table import MEASURES

BUDGET = 4.0
LIBRARIES = "import click, numpy, pluggy, polars, pyarrow.csv, pydantic.main, yaml"


def _large_table(size: str, folder: Path) -> Path:
    timed(
        [
            sys.executable,
            "-m",
            "benchmarks.contender",
            "large_table",
            0,
            "simulate",
            size,
            folder / "part*.csv",
            folder / "reply",
        ]
    )
    return folder / "part00.csv"


def start_up(folder: Path) -> Iterator[Row]:
    pandas = timed([sys.executable, "-c", "import pandas"], BUDGET)
    for word in ("--help", "methods"):
        ours = timed([EIGENSPEC, word], BUDGET)
        yield Row(f"eigenspec {word}", "", "command", "import pandas", ours, pandas, target=1)
    table, spec = folder / "table.csv", folder / "spec.yaml"
    table.write_text("a,b\n1,2\n2,1\n4,7\n")
    spec.write_text(json.dumps({"data": table.name, "analyses": [{"method": "pca"}]}))
    ours = timed([EIGENSPEC, "run", spec, "--no-report", "--out", folder / "results"], BUDGET)
    imports = timed([sys.executable, "-c", LIBRARIES], BUDGET)
    yield Row("pca of three rows", "", "command", "importing its libraries", ours, imports, True)


def report(folder: Path) -> Iterator[Row]:
    """What the default report adds for each analysis."""
    from eigenspec.spec.document import read_document

    yardstick = timed([sys.executable, "-c", "import matplotlib.pyplot, pandas"], BUDGET)
    large = folder / "large-table.yaml"
    data = {"data": str(_large_table("usual", folder)), "output": {"rows": "none"}}
    large.write_text(json.dumps({**scenarios_of("large_table")[0].spec, **data}))
    specs = Path(shutil.copytree(ROOT / "specs", folder / "specs"))
    for spec in [*sorted(specs.glob("*.yaml")), large]:
        content = read_document(spec).content
        for analysis in content["analyses"]:
            analysis.pop("figures", None)
        spec.write_text(json.dumps(content))
        out = folder / "results"
        run = [EIGENSPEC, "run", spec, "--out", out]
        without, with_report = timed([*run, "--no-report"], BUDGET), timed(run, BUDGET)
        analyses = len(content["analyses"])
        added = Measured((with_report.seconds - without.seconds) / analyses, with_report.megabytes)
        size = f"{(out / 'report.html').stat().st_size / 1e6:.1f} MB"
        name = f"report per analysis: {spec.stem}"
        yield Row(
            name, size, "command", "import matplotlib.pyplot, pandas", added, yardstick, target=0.5
        )


def scale(folder: Path) -> Iterator[Row]:
    """PCA, factor analysis and SIR with scores written. It needs 25 GB of free disk."""
    once = _large_table("usual", folder)
    tenfold = folder / "tenfold.csv"
    with once.open("rb") as source, tenfold.open("wb") as target:
        target.write(source.readline())
        start = source.tell()
        for _ in range(10):
            source.seek(start)
            while block := source.read(1 << 24):
                target.write(block)
    analyses = [
        {"method": "pca", "columns": MEASURES, "components": 3},
        {"method": "factor", "columns": MEASURES, "components": 3},
        {"method": "sir", "columns": MEASURES[1:], "response": MEASURES[0], "components": 3},
    ]
    spec = folder / "spec.yaml"
    spec.write_text(json.dumps({"analyses": analyses}))
    command = [EIGENSPEC, "run", spec, "--no-report", "--out", folder / "results", "--data"]
    usual, large = timed([*command, once]), timed([*command, tenfold])
    linear = Measured(10 * usual.seconds, usual.megabytes)
    yield Row(
        "pca, factor, sir with scores",
        "tenfold",
        "command",
        "10 × the usual size",
        large,
        linear,
        floor=True,
    )


OVERHEADS = {"start-up": start_up, "report": report, "scale": scale}
