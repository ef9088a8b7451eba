"""A real scheduler and real worker processes, all on loopback."""

import os
import socket
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import eigenspec
from eigenspec import InputError
from eigenspec.engine import cluster
from eigenspec.hooks import Entry
from eigenspec.plugin import Moments
from eigenspec.reading import delimited
from eigenspec.registry import registry

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    with cluster.connected(2, None) as client:
        yield client


@pytest.fixture
def data(folder, monkeypatch):
    """Three files, each cut into several parts."""
    monkeypatch.setattr(delimited, "PART_BYTES", 20_000)
    generator = np.random.default_rng(0)
    for number in range(3):
        x = generator.standard_normal((1200, 4)) @ np.triu(np.ones((4, 4))) + 20
        table = pd.DataFrame(x, columns=list("abcd")).mask(generator.random(x.shape) < 0.01)
        table.assign(
            y=(x[:, 0] + x[:, 2]).round(1), site=generator.choice(["n", "s"], 1200)
        ).to_csv(f"d{number}.csv", index=False)
    return "d*.csv"


def test_a_closure_may_name_a_lazy_import(client):
    # Among this module's names, pytest's collection would resolve it first.
    names = {}
    exec("lazy from colorsys import rgb_to_hsv\njob = lambda red: rgb_to_hsv(red, 0, 0)", names)
    shown = cluster.ClusterExecutor(client, list).map(names["job"], [1, 2], "colours")
    assert list(shown) == [(0, 1, 1), (0, 1, 2)]


def test_results_equal_those_of_one_process(client, data, folder):
    columns = list("abcd")
    spec = {
        "data": {"path": data, "id": "site"},
        "prepare": [
            {"method": "filter", "where": "a > 18.5"},
            {"method": "sample", "rows": 3000},
            {"method": "log", "columns": "b"},
        ],
        "analyses": [
            {"method": "pca", "columns": columns, "by": "site"},
            {"method": "factor", "columns": columns, "components": 2},
            {"method": "sir", "columns": columns, "response": "y", "components": 1},
            {"method": "additive", "input": "sir", "response": "y"},
        ],
    }
    eigenspec.run(spec, out="alone", report=False)
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    eigenspec.run(spec, out="spread", report=False, client=client)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before + 50
    tables = [path.relative_to(folder / "alone") for path in folder.glob("alone/*/*.csv")]
    assert {"sir/slices.csv", "pca/scores.csv", "filter/summary.csv"} <= set(map(str, tables))
    for table in tables:
        alone, spread = (pd.read_csv(folder / name / table) for name in ("alone", "spread"))
        if table.stem == "summary":
            alone["value"], spread["value"] = (
                pd.to_numeric(t["value"], errors="coerce") for t in (alone, spread)
            )
        pd.testing.assert_frame_equal(spread, alone, rtol=1e-6, atol=1e-9)


def run_with(monkeypatch, fit, data, client):
    monkeypatch.setitem(
        registry()._loaded, ("method", "pca"), replace(registry().load("method", "pca"), fit=fit)
    )
    return eigenspec.fit("pca", data, columns=list("abcd"), client=client)


def test_a_worker_killed_mid_run_changes_nothing(client, data, folder, monkeypatch):
    expected = pd.concat(map(pd.read_csv, sorted(folder.glob(data))))[list("abcd")].dropna()
    marks = str(folder / "chunk")

    def of(chunk):
        with open(marks, "a") as file:  # noqa: PTH123
            file.write("x")
            if file.tell() == 4 and not os.path.exists(marks + "-killed"):  # noqa: PTH110
                os.mkdir(marks + "-killed")  # noqa: PTH102
                os.kill(os.getpid(), 9)
        return Moments.of(chunk.matrix(list("abcd")))

    def fit(rows, options):
        return eigenspec.plugin.Result(state={"moments": rows.reduce(of, Moments.merge)})

    fitted = run_with(monkeypatch, fit, data, client)
    assert (folder / "chunk-killed").exists()
    assert fitted.summary["rows_used"] == len(expected)
    np.testing.assert_allclose(fitted.models[0].result.state["moments"].covariance, expected.cov())


def test_independent_jobs_run_on_the_workers_in_order(client, data, monkeypatch):
    def fit(rows, options):
        return eigenspec.plugin.Result(
            state={"jobs": rows.map(lambda n: (n, os.getpid()), range(20), "Jobs")}
        )

    numbers, processes = zip(
        *run_with(monkeypatch, fit, data, client).models[0].result.state["jobs"], strict=True
    )
    assert numbers == tuple(range(20))
    assert os.getpid() not in processes


def test_bad_data_on_a_worker_names_its_line(client, data, folder):
    with (folder / "d2.csv").open("a") as file:
        file.write("1,ND,3,4,5,n\n")
    with pytest.raises(InputError, match=r"d2.csv:1202: column 'b' holds 'ND'"):
        eigenspec.fit("pca", data, client=client)


def test_a_worker_that_lacks_a_plugin_is_named(client, data, monkeypatch):
    monkeypatch.setitem(
        registry().entries["method"], "mine", Entry("mine", "", "eigenspec_methods.pca.method:PCA")
    )
    monkeypatch.setitem(registry().owners, ("method", "mine"), ["test"])
    with pytest.raises(
        InputError, match=r"worker tcp://127.0.0.1:\d+ lacks the plugin for the method 'mine'"
    ):
        eigenspec.fit("mine", data, client=client)


def test_the_command_line_reaches_a_scheduler_or_says_why_not(
    client, cli, data, folder, monkeypatch
):
    (folder / "s.yaml").write_text(f"data: {data}\nanalyses: [{{method: pca}}]")
    assert cli("run", "s.yaml", "--no-report", "--scheduler", client.scheduler.address)[0] == 0
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, printed = cli(
            "run", "s.yaml", "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        )
    assert (status, "cannot reach a Dask scheduler" in printed) == (2, True)
    assert cli("run", "s.yaml", "--workers", 0)[0] == 2
