"""Runs the contenders of a scenario one after another, and checks that they agree."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scenario import Peer, RPeer, Scenario

ROOT = Path(__file__).parents[1]
EIGENSPEC = Path(sys.executable).with_name("eigenspec")
# A command is run up to three times, and the fastest counts, while that takes less than this.
REPEAT_SECONDS = 2.0


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    answer: Any = None


@dataclass(frozen=True)
class Row:
    scenario: str
    size: str
    mode: str
    peer: str
    ours: Measured
    theirs: Measured
    floor: bool = False
    # The least that their time over ours may be.
    target: float | None = None
    problem: str = ""
    # Each round's ratio, in rising order. The times are those of the median round.
    rounds: Sequence[float] = ()


def timed(command: Sequence[Any], budget: float = 0, **environment: str) -> Measured:
    """The fastest of up to three runs that fit in `budget` seconds, with its peak memory."""
    runs: list[Measured] = []
    while not runs or (len(runs) < 3 and sum(run.seconds for run in runs) < budget):
        with tempfile.TemporaryFile() as log:
            started = time.perf_counter()
            child = subprocess.Popen(
                list(map(str, command)),
                stdout=log,
                stderr=log,
                cwd=ROOT,
                env=os.environ | environment,
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds, child.returncode = time.perf_counter() - started, status
            if status:
                log.seek(0)
                raise RuntimeError(log.read().decode(errors="replace")[-1500:])
        runs.append(
            Measured(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
        )
    return min(runs, key=lambda run: run.seconds)


@cache
def r_tools() -> Path:
    """An R of the benchmark's own: the product's packages, and data.table to read quickly."""
    from eigenspec.rbridge.installation import CONDA_PACKAGES

    prefix = ROOT / "benchmarks" / "data" / "r"
    call = "import sys, pathlib; from eigenspec.rbridge.installation import install_r; "
    call += "install_r(prefix=pathlib.Path(sys.argv[1]), packages=sys.argv[2:])"
    timed([sys.executable, "-c", call, prefix, *CONDA_PACKAGES, "r-data.table"])
    return prefix / "bin"


class Contest:
    def __init__(
        self, family: str, number: int, scenario: Scenario, size: str, folder: Path, quick: bool
    ) -> None:
        self.scenario, self.size, self.folder = scenario, size, folder
        self.budget = 0 if quick else scenario.repeat_seconds or REPEAT_SECONDS
        self.python = [sys.executable, "-m", "benchmarks.contender", family, number]
        # A peer so slow that it was called only once has thereby been timed as a command too.
        self.slow: dict[int, Measured] = {}
        # Text is slow to write and read, and only R and commands need it.
        in_r = any(isinstance(peer, RPeer) and size in peer.sizes for peer in scenario.peers)
        form = scenario.file if in_r or "command" in scenario.modes else "pickle"
        self.files, self.reply = folder / f"part*.{form}", folder / "reply.json"

    def rows(self, without: Sequence[str], files: Sequence[Path]) -> Iterator[Row]:
        """`files` take the place of the simulated input."""
        scenario = self.scenario
        for number, file in enumerate(files):
            shutil.copyfile(file, self.folder / self.files.name.replace("*", f"{number:02}"))
        if not files:
            timed([*self.python, "simulate", self.size, self.files, self.reply])
        for mode in scenario.modes:
            ours = self._ours(mode)
            peers = [
                (at, peer)
                for at, peer in enumerate(scenario.peers)
                if self.size in peer.sizes
                and not {type(peer).__name__, *peer.name.split()} & {*without}
            ]
            if not peers:
                yield Row(scenario.name, self.size, mode, "", ours, ours)
            for at, peer in peers:
                judged = self.size == "usual" and mode in scenario.modes[: scenario.judged]
                target = peer.target if judged else None
                row = Row(
                    scenario.name,
                    self.size,
                    mode,
                    peer.name,
                    ours,
                    ours,
                    peer.floor,
                    target,
                )
                try:
                    rounds = scenario.rounds if target and self.budget else 1
                    pairs = [(ours, self._peer(at, peer, mode))]
                    pairs += [
                        (self._ours(mode), self._peer(at, peer, mode)) for _ in range(rounds - 1)
                    ]
                except RuntimeError as error:
                    yield replace(
                        row, problem=f"did not run: {str(error).strip().splitlines()[-1:]}"
                    )
                else:
                    pairs.sort(key=lambda pair: pair[1].seconds / pair[0].seconds)
                    mine, theirs = pairs[(len(pairs) - 1) // 2]
                    ratios = [other.seconds / own.seconds for own, other in pairs]
                    problem = self._gap(mine, theirs, peer)
                    yield replace(row, ours=mine, theirs=theirs, problem=problem, rounds=ratios)

    def _ours(self, mode: str) -> Measured:
        if mode == "command":
            return self._ours_as_command()
        return self._run([*self.python, "ours", mode], mode)

    def _peer(self, at: int, peer: Peer | RPeer, mode: str) -> Measured:
        if mode == "command" and at in self.slow and not getattr(peer, "writes", False):
            return self.slow[at]
        if isinstance(peer, Peer):
            return self._run([*self.python, at, mode], mode, at)
        source = self.folder / "peer.R"
        source.write_text(peer.source)
        command = [
            r_tools() / "Rscript",
            "--vanilla",
            ROOT / "benchmarks" / "contender.R",
            source,
            mode,
        ]
        return self._run(command, mode, at, PATH=f"{r_tools()}{os.pathsep}{os.environ['PATH']}")

    def _run(self, command: list[Any], mode: str, peer: int = -1, **environment: str) -> Measured:
        budget = self.budget if mode == "command" else 0
        whole = timed([*command, self.files, self.reply], budget, **environment)
        reply = json.loads(self.reply.read_text())
        if reply["calls"] == 1:
            self.slow[peer] = replace(whole, answer=reply["answer"])
        return Measured(
            reply["seconds"] if mode == "memory" else whole.seconds,
            whole.megabytes,
            reply["answer"],
        )

    def _ours_as_command(self) -> Measured:
        scenario, spec, out = self.scenario, self.folder / "spec.yaml", self.folder / "results"
        data = {"path": self.files.name, **scenario.data}
        spec.write_text(json.dumps({"output": {"rows": "none"}, **scenario.spec, "data": data}))
        places = {"SPEC": spec, "DATA": self.files, "OUT": out, "FITS": self.folder / "fits"}
        if "FITS" in scenario.command:
            timed([EIGENSPEC, "run", spec, "--no-report", "--out", places["FITS"]])
        whole = timed(
            [EIGENSPEC, *(places.get(word, word) for word in scenario.command)], self.budget
        )
        timed([*self.python, "written", "", out, self.reply])
        shutil.rmtree(out)
        return replace(whole, answer=json.loads(self.reply.read_text())["answer"])

    def _gap(self, ours: Measured, theirs: Measured, peer: Peer | RPeer) -> str:
        if theirs.answer is None:
            return ""
        mine, other = np.array(ours.answer, dtype=float), np.array(theirs.answer, dtype=float)
        if mine.shape != other.shape or (np.isnan(mine) != np.isnan(other)).any():
            return f"answers differ in shape or gaps: {mine.shape} and {other.shape}"
        gap = np.nanmax(np.abs(mine - other)) / np.nanmax(np.abs(mine))
        tolerance = getattr(peer, "tolerance", None) or self.scenario.tolerance
        return "" if gap <= tolerance else f"answers differ by {gap:.1e}"
