"""Whatever happens, the folder holds the old results or the new, whole."""

import errno
import json
import resource
import signal
import subprocess
import sys

import pandas as pd
import pytest

import eigenspec
from eigenspec.api import runs
from eigenspec.results import folder as results_folder

RUN = ("run", "--no-report", "--out", "out")


@pytest.fixture
def earlier(cli, folder, measures):
    """Results of one.yaml in `out`, as their files' contents. two.yaml gives others."""
    measures.to_csv("d.csv", index=False)
    for name, count in (("one", 1), ("two", 2)):
        (folder / f"{name}.yaml").write_text(
            f"data: d.csv\nanalyses: [{{method: pca, id: {name}, components: {count}}}]"
        )
    assert cli(*RUN, "one.yaml")[0] == 0
    return contents(folder / "out")


def contents(path):
    return {p.relative_to(path).as_posix(): p.read_bytes() for p in path.rglob("*") if p.is_file()}


def command(*arguments, before="", **options):
    script = (
        f"from eigenspec.api import runs\n{before}\nfrom eigenspec.__main__ import main\nmain()"
    )
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


@pytest.mark.parametrize("atomic", [True, False])
def test_new_results_replace_old_and_keep_the_users_own_files(
    cli, folder, earlier, monkeypatch, atomic
):
    if not atomic:
        monkeypatch.setattr(results_folder, "_exchange", lambda a, b: False)
    (folder / "out/one/notes.txt").write_text("mine")
    for _ in range(2):
        assert cli(*RUN, "two.yaml")[0] == 0
    after = contents(folder / "out")
    assert [name for name in after if name.startswith("one/")] == ["one/notes.txt"]
    assert "two/scores.csv" in after
    assert not list(folder.glob(".out.[no]*"))


def test_a_users_file_is_not_overwritten_by_a_new_table(cli, folder, earlier):
    (folder / "out/two").mkdir()
    (folder / "out/two/scores.csv").write_text("mine")
    assert cli(*RUN, "two.yaml")[0] == 2
    assert contents(folder / "out") == earlier | {"two/scores.csv": b"mine"}


@pytest.mark.parametrize(
    ("failure", "status"),
    [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space left on device"), 2)],
)
def test_a_failure_while_writing_leaves_the_old(cli, folder, earlier, monkeypatch, failure, status):
    def fail(*arguments):
        raise failure

    monkeypatch.setattr(runs, "write_rows", fail)
    found, printed = cli(*RUN, "two.yaml")
    assert (found, "untouched" in printed) == (status, True)
    assert contents(folder / "out") == earlier


def test_a_real_limit_on_file_size_leaves_the_old(folder, earlier):
    child = command(
        *RUN, "two.yaml", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    printed = child.communicate()[0]
    assert (child.returncode, "Traceback" in printed) == (2, False)
    assert contents(folder / "out") == earlier


def test_a_kill_leaves_the_old_and_the_next_run_tidies_up(cli, folder, earlier):
    kill = "import os; runs.write_rows = lambda *a: os.kill(os.getpid(), 9)"
    assert command(*RUN, "two.yaml", before=kill).wait() == -signal.SIGKILL
    assert contents(folder / "out") == earlier
    assert cli(*RUN, "two.yaml")[0] == 0
    assert not (folder / ".out.new").exists()


def test_results_left_aside_by_a_kill_are_not_lost(cli, folder, earlier):
    (folder / "out/notes.txt").write_text("mine")
    (folder / "out").rename(folder / ".out.old")
    assert cli(*RUN, "two.yaml")[0] == 0
    assert (folder / "out/notes.txt").read_text() == "mine"


def test_two_runs_into_one_folder_leave_one_whole(folder, earlier):
    slow = "import time; w = runs.write_rows; runs.write_rows = lambda *a: (time.sleep(0.5), w(*a))"
    children = [command(*RUN, spec, before=slow) for spec in ("one.yaml", "two.yaml")]
    assert [child.wait() for child in children] == [0, 0]
    record = json.loads((folder / "out/run.json").read_text())
    assert sorted(contents(folder / "out")) == sorted([*record["files"], "run.json"])
    assert len([path for path in (folder / "out").iterdir() if path.is_dir()]) == 1


def test_bad_data_leaves_the_old(cli, folder, earlier, measures):
    measures.astype({"c": object}).assign(c=[*measures["c"][:-1], "ND"]).to_csv(
        "d.csv", index=False
    )
    status, printed = cli(*RUN, "two.yaml")
    assert (status, "d.csv:301" in printed, "'ND'" in printed) == (2, True, True)
    assert contents(folder / "out") == earlier


@pytest.mark.parametrize("out", [".", "..", "d.csv", "one.yaml", "papers"])
def test_only_a_results_folder_is_replaced(cli, folder, earlier, out):
    (folder / "papers").mkdir()
    (folder / "papers/run.json").write_text('{"format": "something else"}')
    before = contents(folder)
    assert cli("run", "two.yaml", "--out", out)[0] == 2
    assert contents(folder) == before


def test_inputs_inside_the_results_folder_are_safe(cli, folder, earlier):
    status, printed = cli(*RUN, "one.yaml", "--data", "out/one/scores.csv")
    assert (status, "holds the input scores.csv" in printed) == (2, True)
    assert cli("apply", "out", "d.csv", "--out", "out")[0] == 2
    assert contents(folder / "out") == earlier


@pytest.mark.parametrize("name", ["../up", "/tmp/x", "a/b", "..", "run.json", "a\\\\b", "up\\n"])
def test_an_id_cannot_leave_the_folder(cli, folder, earlier, name):
    (folder / "bad.yaml").write_text(f'data: d.csv\nanalyses: [{{method: pca, id: "{name}"}}]')
    status, printed = cli("run", "bad.yaml")
    assert (status, "names a folder" in printed) == (2, True)


def test_a_group_name_cannot_leave_the_folder(cli, folder, measures):
    measures.assign(site=["../../../up", "/abs"] * 150).to_csv("d.csv", index=False)
    (folder / "s.yaml").write_text(
        "data: d.csv\nanalyses: [{method: pca, by: site, figures: scree}]"
    )
    assert cli("run", "s.yaml")[0] == 0
    assert {path.parent for path in folder.parent.glob(f"{folder.name}/**/*.svg")} == {
        folder / "s-results/pca/figures"
    }
    assert set(pd.read_csv("s-results/pca/summary.csv")["site"]) == {"../../../up", "/abs"}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (
            "np.random.default_rng(0).random((30, 20_000))",
            "'adequacy', x",
            "a matrix of 20,000 by 20,000 needs",
        ),
        ("np.random.default_rng(0).random((100_000, 3))", "'pca', x, by='x1'", "100,000 levels"),
    ],
)
def test_what_cannot_fit_is_refused_under_a_cap_on_memory_and_time(data, options, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    script = f"import numpy as np, eigenspec; x = {data}; eigenspec.fit({options})"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, preexec_fn=cap
    )
    assert "InputError" in done.stderr.splitlines()[-1]
    assert message in done.stderr


def test_an_input_that_went_before_the_save_is_named(folder, earlier):
    run = eigenspec.run("two.yaml")
    (folder / "two.yaml").unlink()
    with pytest.raises(eigenspec.InputError, match=r"cannot read .*two\.yaml"):
        run.save("out", report=False)
    assert contents(folder / "out") == earlier
