"""What one row of the benchmark compares.

Every contender runs in a process of its own, in two ways. As a `command` it is timed whole, from
the file on disk, imports included. In `memory` only the call is timed, on a table already loaded.
So a peer imports its libraries inside its function, and scenario modules import only NumPy.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Form = Literal["numpy", "pandas", "polars", "path"]


@dataclass(frozen=True)
class Peer:
    """The best fair script for another Python tool, or a floor that no tool could beat."""

    name: str
    # Takes the table in the form `takes`, and returns the numbers that `Scenario.answer` gives.
    # A floor returns None.
    run: Callable[[Any], Any]
    # `numpy` is all the columns, as floats. With `path`, reading is timed in both modes.
    takes: Form = "pandas"
    # How many times faster eigenspec must be at the usual size, in the scenario's `judged` modes.
    target: float | None = None
    floor: bool = False
    sizes: Sequence[str] = ("small", "usual", "tenfold")
    # Whether `run`, as a command, also takes `out`: a folder for tables that are much of the job.
    writes: bool = False


@dataclass(frozen=True)
class RPeer:
    name: str
    # R source for `function(d)`, where `d` is a data frame. It returns the answer's numbers.
    source: str
    target: float | None = None
    sizes: Sequence[str] = ("small", "usual")
    floor: bool = False
    # In place of the scenario's, for a peer that only approximates the answer.
    tolerance: float | None = None


@dataclass(frozen=True)
class Scenario:
    name: str
    # `small`, `usual` and `tenfold`, each with the argument for `simulate`.
    sizes: Mapping[str, Any]
    # Seeded. Returns the table as a dict of columns, or several such tables for a glob of files.
    simulate: Callable[[Any], Any]
    # A spec without `data`.
    spec: Mapping[str, Any]
    # Gets `table(step, name)`, a pandas frame of an eigenspec table with its labels as columns,
    # and returns numbers that do not depend on sign conventions, such as eigenvalues.
    answer: Callable[[Callable[[str, str], Any]], Any]
    peers: Sequence[Peer | RPeer]
    # The largest difference between answers, relative to the largest of ours.
    tolerance: float = 1e-6
    # The form in which eigenspec gets the table in memory. An array's columns are x1, x2, ...
    takes: Form = "pandas"
    modes: Sequence[Literal["memory", "command"]] = ("memory", "command")
    # In how many of the modes, from the first, the peers' targets apply.
    judged: int = 1
    file: Literal["csv", "csv.gz", "parquet"] = "csv"
    # More keys for the spec's `data`.
    data: Mapping[str, Any] = field(default_factory=dict)
    # The command line. FITS stands for the results of an earlier, untimed `run`.
    command: Sequence[str] = ("run", "SPEC", "--no-report", "--out", "OUT")
    # How long commands may be repeated for, if a close ratio deserves more than the usual.
    repeat_seconds: float | None = None
    # How often eigenspec and a peer with a target take turns, where one turn cannot settle it.
    rounds: int = 1
