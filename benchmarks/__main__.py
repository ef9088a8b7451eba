"""Times eigenspec beside Python peers, R and floors, after checking that their answers agree."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.catalogue import families, scenarios_of
from benchmarks.measuring import ROOT, Contest, Row
from benchmarks.overheads import OVERHEADS

SIZES = ("usual", "small", "tenfold")
HEADER = """\
| Scenario | Size | Mode | Against | Ours, s | Theirs, s | Time | Ours, MB | Memory | Note |
|---|---|---|---|--:|--:|--:|--:|--:|---|"""


def line(row: Row) -> str:
    """Ratios are theirs over ours, so above 1 is better for eigenspec."""
    ratio = row.theirs.seconds / row.ours.seconds
    notes = [f"{1 / ratio:.2f} × the floor"] if row.floor else []
    if row.target:
        target = f"{1 / row.target:g} × the floor" if row.floor else f"{row.target:g}"
        notes.append(f"target {target}: {'met' if ratio >= row.target else '**missed**'}")
    elif ratio < 1 and not row.floor:
        notes.append("**slower**")
    if row.rounds[1:]:
        notes.append(f"{len(row.rounds)} rounds, from {row.rounds[0]:.2f} to {row.rounds[-1]:.2f}")
    cells = [
        f"{row.ours.seconds:.3g}", f"{row.theirs.seconds:.3g}",
        f"{ratio:.{2 if ratio < 10 else 0}f}",
        f"{row.ours.megabytes:,.0f}", f"{row.theirs.megabytes / row.ours.megabytes:.1f}",
        "; ".join(notes),
    ]  # fmt: skip
    if not row.peer:
        cells = [cells[0], "", "", cells[3], "", "no peer is run at this size"]
    if row.problem:
        cells = [*[""] * 5, f"**{row.problem}**"]
    return f"| {' | '.join([row.scenario, row.size, row.mode, row.peer, *cells])} |"


def measure(
    only: list[str], sizes: list[str], without: list[str], quick: bool, files: list[Path]
) -> Iterator[Row]:
    scratch = ROOT / "benchmarks" / "data"
    scratch.mkdir(exist_ok=True)

    def wanted(*names: str) -> bool:
        return not only or any(word == names[0] or word in names[-1] for word in only)

    for size in sizes:
        for family in families():
            for number, scenario in enumerate(scenarios_of(family)):
                if size in scenario.sizes and wanted(family, scenario.name):
                    with tempfile.TemporaryDirectory(dir=scratch) as folder:
                        contest = Contest(family, number, scenario, size, Path(folder), quick)
                        yield from contest.rows(without, files)
        for name, overhead in OVERHEADS.items() if size == "usual" else ():
            if name in only or not (only or quick):
                with tempfile.TemporaryDirectory(dir=scratch) as folder:
                    yield from overhead(Path(folder))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        help=f"part of a scenario's name, or one of {[*families(), *OVERHEADS]}",
    )
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument(
        "--without", nargs="+", default=[], help="RPeer, or a word of a peer's name"
    )
    parser.add_argument(
        "--files", nargs="+", type=Path, default=[], help="real files in the layout of the scenario"
    )
    parser.add_argument("--check", action="store_true", help="only check that the answers agree")
    arguments = parser.parse_args()
    if not arguments.check:
        print(HEADER)
    problems = 0
    chosen = arguments.only, arguments.sizes, arguments.without
    for row in measure(*chosen, arguments.check, arguments.files):
        verdict = f"{row.scenario}, {row.size}, {row.mode}, {row.peer}: {row.problem or 'agrees'}"
        print(verdict if arguments.check else line(row), flush=True)
        problems += bool(row.problem)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
