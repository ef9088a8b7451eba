"""The command skips Python's teardown, and nothing is lost by it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HOOK = """
from eigenspec.hooks import Entry, hookimpl
@hookimpl
def eigenspec_methods():
    return [Entry("careless", "", "acme_method:METHOD")]
"""
CARELESS = """
from eigenspec_methods.pca.method import PCA as METHOD
log = open("plugin.log", "w")
log.write("never flushed")
"""
AT_EXIT = """
import atexit
atexit.register(print, "tidied")
"""


@pytest.fixture
def command(folder, measures):
    measures.to_csv("d.csv", index=False)
    buffered = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}

    def run(method, stdout=subprocess.PIPE):
        Path("s.yaml").write_text(f"data: d.csv\nanalyses: [{{method: {method}}}]")
        path = os.pathsep.join([str(folder / "site"), *sys.path])
        return subprocess.run(
            [sys.executable, "-m", "eigenspec", "run", "s.yaml", "--no-report"],
            stdout=stdout, stderr=subprocess.PIPE, text=True, env=buffered | {"PYTHONPATH": path},
        )  # fmt: skip

    return run


@pytest.mark.parametrize(("method", "status", "said"), [("pca", 0, "Results"), ("pcb", 2, "pcb")])
def test_output_status_and_exit_handlers_survive(install, command, method, status, said):
    install("acme", "acme", {"acme.py": HOOK + AT_EXIT})
    done = command(method)
    assert (done.returncode, done.stdout[-7:]) == (status, "tidied\n")
    assert said in done.stdout + done.stderr


def test_a_file_that_a_plugin_left_open_is_flushed(install, command):
    install("acme", "acme", {"acme.py": HOOK, "acme_method.py": CARELESS})
    assert command("careless").returncode == 0
    assert Path("plugin.log").read_text() == "never flushed"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_no_success(command):
    with Path("/dev/full").open("w") as full:
        done = command("pca", full)
    assert (done.returncode != 0, "No space left" in done.stderr) == (True, True)


def test_a_reader_that_has_left_is_no_failure(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = command("pca", writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")
