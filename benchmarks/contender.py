"""One contender on one input, in a process of its own. It writes its answer and time as JSON."""

import json
import pickle
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.catalogue import scenarios_of
from benchmarks.scenario import Form, Scenario

# Calls are repeated, and the fastest counts, until they have taken this long.
REPEAT_SECONDS = 0.6
MOST_REPEATS = 500


def write_input(scenario: Scenario, size: str, pattern: Path) -> None:
    import polars as pl

    tables = scenario.simulate(scenario.sizes[size])
    for number, table in enumerate([tables] if isinstance(tables, dict) else tables):
        path = pattern.with_name(pattern.name.replace("*", f"{number:02}"))
        if path.suffix == ".pickle":
            with path.open("wb") as file:
                pickle.dump(table, file, protocol=5)
            continue
        frame = pl.DataFrame(table, nan_to_null=True)
        if scenario.file == "parquet":
            frame.write_parquet(path)
        elif scenario.file == "csv.gz":
            frame.write_csv(path, compression="gzip")
        else:
            frame.write_csv(path)


def load(pattern: Path, form: Form) -> Any:
    """The table by the quickest reader that each form has."""
    if form == "path":
        return str(pattern)
    paths = sorted(pattern.parent.glob(pattern.name))
    if paths[0].suffix == ".pickle":
        with paths[0].open("rb") as file:
            table = pickle.load(file)
        return (
            np.column_stack(list(table.values()))
            if form == "numpy"
            else import_module(form).DataFrame(table)
        )
    parquet = paths[0].suffix == ".parquet"
    if form == "pandas":
        import pandas as pd

        read: Any = pd.read_parquet if parquet else partial(pd.read_csv, engine="pyarrow")
        return pd.concat(map(read, paths), ignore_index=True) if paths[1:] else read(paths[0])
    import polars as pl

    frame = pl.concat(map(pl.read_parquet if parquet else pl.read_csv, paths))
    return frame if form == "polars" else frame.to_numpy(order="c").astype(float, copy=False)


def repeated(call: Callable[[], Any]) -> tuple[list[float], Any]:
    times: list[float] = []
    # The first call pays for imports, so it is never the only one unless it dwarfs them.
    while len(times) < MOST_REPEATS and (sum(times[1:]) < REPEAT_SECONDS and sum(times) < 8):
        started = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - started)
    return times, value


def ours_in_memory(scenario: Scenario, table: Any) -> tuple[list[float], Any]:
    import eigenspec

    spec = {**scenario.spec, "data": dict(scenario.data)}

    def answer(run: Any) -> Any:
        return scenario.answer(lambda step, name: run[step].tables[name].reset_index())

    # Per-row tables are made when asked for, so if the scenario wants them, asking is timed.
    if spec.get("output", {}).get("rows", "none") != "none":
        return repeated(lambda: answer(eigenspec.run(spec, data=table)))
    times, run = repeated(lambda: eigenspec.run(spec, data=table))
    return times, answer(run)


def written_answer(scenario: Scenario, results: Path) -> Any:
    import pandas as pd

    return scenario.answer(lambda step, name: pd.read_csv(results / step / f"{name}.csv"))


def main(family: str, number: str, job: str, argument: str, path: str, reply: str) -> None:
    scenario = scenarios_of(family)[int(number)]
    times: list[float] = []
    answer = None
    if job == "simulate":
        write_input(scenario, argument, Path(path))
    elif job == "written":
        answer = written_answer(scenario, Path(path))
    elif job == "ours":
        times, answer = ours_in_memory(scenario, load(Path(path), scenario.takes))
    else:
        peer: Any = scenario.peers[int(job)]
        out = {"out": Path(reply).parent} if peer.writes and argument == "command" else {}
        call = partial(peer.run, load(Path(path), peer.takes), **out)
        times, answer = repeated(call) if argument == "memory" else ([], call())
    numbers = None if answer is None else np.ravel(np.asarray(answer, dtype=float)).tolist()
    Path(reply).write_text(
        json.dumps({"seconds": min(times, default=0), "calls": len(times), "answer": numbers})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
