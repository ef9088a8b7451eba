"""Finds an R to call, or builds a private one from conda-forge."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
lazy import asyncio

lazy from filelock import FileLock
lazy from platformdirs import user_data_path
lazy from rattler import VirtualPackage, install, solve

from eigenspec.errors import RUnavailableError

CONDA_PACKAGES = (
    "r-base >=4.5,<4.6",
    "rpy2",
    "r-psych",
    "r-gparotation",
    "r-pls",
    "r-mgcv",
    "r-mass",
)
# Written last, so that an interrupted installation is not taken for a whole one.
READY = "eigenspec-ready"


@dataclass(frozen=True)
class Installation:
    # The Python that has rpy2.
    python: Path
    rscript: Path
    environment: dict[str, str]
    private: bool

    def install_line(self, package: str) -> str:
        call = f'chooseCRANmirror(ind = 1); install.packages("{package}")'
        return shlex.join([str(self.rscript), "-e", call])


def private_prefix() -> Path:
    return Path(
        os.environ.get("EIGENSPEC_R_PREFIX") or user_data_path("eigenspec") / "r"
    ).absolute()


def find_r() -> Installation:
    """The private R if there is one, otherwise the user's own if rpy2 is installed."""
    prefix = private_prefix()
    if (prefix / READY).exists():
        tools = prefix / "bin"
        environment = {
            "R_HOME": str(prefix / "lib" / "R"),
            "PATH": f"{tools}{os.pathsep}{os.environ.get('PATH', '')}",
            # The user's own library was built for another R.
            "R_LIBS_USER": "NULL",
        }
        return Installation(tools / "python", tools / "Rscript", environment, private=True)
    if (rscript := shutil.which("Rscript")) and find_spec("rpy2"):
        return Installation(Path(sys.executable), Path(rscript), {}, private=False)
    raise RUnavailableError(
        "R is not set up. Run `eigenspec r install` for a private R, or install eigenspec's `r` "
        "extra to use your own."
    )


def install_r(
    force: bool = False, prefix: Path | None = None, packages: Sequence[str] = CONDA_PACKAGES
) -> Path:
    """Build the private R, unless it is already there."""
    prefix, wanted = prefix or private_prefix(), "\n".join(packages)
    ready = prefix / READY
    if sys.platform == "win32":
        raise RUnavailableError("on Windows, install R yourself, and then eigenspec's `r` extra.")

    async def build() -> None:
        records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
        again = {record.name.normalized for record in records} if force else None
        await install(records, prefix, show_progress=sys.stderr.isatty(), reinstall_packages=again)

    if prefix.exists() and any(prefix.iterdir()) and not (prefix / "eigenspec-owned").exists():
        raise RUnavailableError(
            f"{prefix} holds other files. Point EIGENSPEC_R_PREFIX at a new folder."
        )
    try:
        prefix.mkdir(parents=True, exist_ok=True)
        (prefix / "eigenspec-owned").touch()
        with FileLock(prefix / "eigenspec-lock"):
            if force or not ready.exists() or ready.read_text() != wanted:
                ready.unlink(missing_ok=True)
                asyncio.run(build())
                ready.write_text(wanted)
    except Exception as error:  # The solver's and installer's errors share no base class.
        raise RUnavailableError(
            f"could not install R into {prefix}: {error}. It needs conda-forge to be reachable "
            "and 1.5 GB of disk; then run `eigenspec r install` again."
        ) from None
    return prefix
