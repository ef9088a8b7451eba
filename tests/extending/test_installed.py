"""Scaffolded projects and plugins/example, installed by pip and tested by their own tests."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.build import build_editable

from eigenspec.registry import registry
from eigenspec.testing import CHECKS

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "plugins" / "example"


def test_projects_install_pass_their_tests_and_validate(
    cli, folder, r, monkeypatch, fresh_registry
):
    assert cli("new-plugin", "my_signs")[0] == 0
    assert cli("new-plugin", "r-signs", "--in-r")[0] == 0
    assert not list(Path("r-signs/src").rglob("*.py"))
    shutil.copytree(EXAMPLE, "example")
    projects = ["./my_signs", "./r-signs", "./example"]
    pip = ["pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", *pip, "--target", "site", *projects], check=True)

    site = {"PYTHONPATH": str(folder / "site"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    pytest_run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--import-mode=importlib", *projects],
        env=os.environ | site,
        capture_output=True, text=True,
    )  # fmt: skip
    assert pytest_run.returncode == 0, pytest_run.stdout
    assert f"{3 * (2 * len(CHECKS) + 1)} passed" in pytest_run.stdout

    monkeypatch.syspath_prepend(folder / "site")
    registry.cache_clear()
    listing = cli("methods")[1]
    assert all(f"  {name} " in listing for name in ("my_signs", "r-signs", "directional"))
    status, printed = cli("validate", "my_signs/example.yaml", "--out", "out")
    assert (status, "agrees in 3" in printed) == (0, True), printed
    assert Path("out/my_signs/figures/scores.svg").exists()
    assert "Spatial-sign PCA" in Path("out/report.html").read_text("utf-8")
    status, printed = cli("validate", "r-signs/example.yaml", "--out", "out", "--no-report")
    assert (status, "agrees in 3" in printed) == (0, True), printed


def test_the_tutorial_shows_the_example_as_it_is():
    tutorial = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    for name in ("__init__.py", "method.py", "reference.R"):
        assert (EXAMPLE / "src" / "eigenspec_directional" / name).read_text("utf-8") in tutorial


def test_the_example_uses_only_the_public_api():
    source = (EXAMPLE / "src" / "eigenspec_directional" / "method.py").read_text("utf-8")
    imports = {line for line in source.splitlines() if "import" in line and "eigenspec" in line}
    assert imports == {"from eigenspec import plot", "from eigenspec import plugin as es"}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("pca", "is taken"),
        ("log", "is taken"),
        ("methods", "is taken"),
        ("../up", "cannot name a method"),
        ("My Method", "cannot name a method"),
        ("x" * 41, "cannot name a method"),
    ],
)
def test_a_bad_name_writes_nothing(cli, folder, name, said):
    status, printed = cli("new-plugin", name)
    assert (status, said in printed, list(folder.iterdir())) == (2, True, [])


def test_an_existing_folder_is_left_alone(cli, folder):
    (folder / "mine").mkdir()
    (folder / "mine" / "README.md").write_text("my own")
    status, printed = cli("new-plugin", "mine")
    assert (status, "left alone" in printed) == (2, True)
    assert [path.read_text() for path in (folder / "mine").iterdir()] == ["my own"]


def test_an_editable_install_finds_a_package_without_python(cli, folder, monkeypatch):
    cli("new-plugin", "in_r", "--in-r")
    monkeypatch.chdir("in_r")
    with zipfile.ZipFile(folder / build_editable(str(folder))) as wheel:
        paths = [wheel.read(name).decode() for name in wheel.namelist() if name.endswith(".pth")]
    assert [Path(path.strip()) for path in paths] == [folder / "in_r" / "src"]
