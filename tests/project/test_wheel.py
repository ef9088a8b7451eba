import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_all_that_the_demo_and_validation_need(folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall("site")
        names = set(wheel.namelist())
    assert {
        path.relative_to(ROOT / "plugins").as_posix()
        for path in ROOT.glob("plugins/eigenspec_methods/**/*.R")
    } <= names
    script = "import eigenspec.__main__ as c; print(c.__file__); c.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "demo"],
        env=os.environ | {"PYTHONPATH": str(folder / "site")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith(str(folder / "site"))
    assert (folder / "air-quality-results/report.html").exists()
