"""Commands that get a user started: demo, doctor and r install."""

import shutil
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

import click

from eigenspec.cli.analysing import run
from eigenspec.errors import InputError, RUnavailableError
from eigenspec.registry import registry
from eigenspec.wording import choices
lazy from eigenspec.rbridge.client import shared_r
lazy from eigenspec.rbridge.installation import find_r, install_r
lazy from eigenspec.results.provenance import versions

MAIN_DEMO = "air-quality"
EXTRAS = {
    "files": ("fastexcel", "Excel, SPSS, Stata, SAS and R files"),
    "raster": ("rasterio", "GeoTIFF"),
    "dask": ("distributed", "clusters"),
}


def shipped_specs() -> Path:
    """Inside the package when installed from a wheel, and at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "_specs" if (package / "_specs").is_dir() else package.parents[1] / "specs"


@click.command()
@click.argument("name", default=MAIN_DEMO)
def demo(name: str) -> None:
    """Copy a shipped spec and its simulated data here, and run it.

    NAME says which one. Default: air-quality.
    """
    shipped = shipped_specs()
    names = sorted(path.stem for path in shipped.glob("*.yaml"))
    if name not in names:
        raise InputError(f"no demo is called {name!r}. {choices(name, names)}")
    files = [shipped / f"{name}.yaml", *sorted((shipped / "data" / name).glob("*"))]
    copies = {file.relative_to(shipped): file for file in files}
    for copy, file in copies.items():
        if copy.exists() and (copy.is_dir() or copy.read_bytes() != file.read_bytes()):
            raise InputError(
                f"{copy} exists and is not the shipped file, so it was left alone. Run it with "
                f"`eigenspec run {name}.yaml`, or start the demo in another folder."
            )
    try:
        for copy, file in copies.items():
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
    except OSError as error:
        raise InputError(f"cannot copy the demo here: {error.strerror}.") from None
    print(f"Copied {name}.yaml and its data. Running it:\n")
    with run.make_context("run", [f"{name}.yaml"]) as context:
        run.invoke(context)
    print(f"\nCompare with R: eigenspec validate {name}.yaml")
    if others := [other for other in names if other != name]:
        print(f"Other demos: {', '.join(others)}")


@click.command()
def doctor() -> None:
    """Say what is installed, and how to mend what is not."""
    print(", ".join(f"{name} {version}" for name, version in versions().items()))
    for extra, (module, purpose) in EXTRAS.items():
        needs = [line for line in requires("eigenspec") or () if f"extra == '{extra}'" in line]
        packages = " ".join(repr(line.partition(";")[0].strip()) for line in needs)
        _line(bool(find_spec(module)), purpose, f"pip install {packages}")
    packages_needed: dict[str, None] = {}
    for kind, entries in registry().entries.items():
        for name in entries:
            try:
                reference = getattr(registry().load(kind, name), "reference", None)
                packages_needed |= dict.fromkeys(reference.packages if reference else ())
            except InputError as error:
                _line(False, f"{kind} {name}", str(error))
    for problem in registry().problems:
        _line(False, "plugin", problem)
    _check_r(list(packages_needed))


def _check_r(packages: list[str]) -> None:
    for package in ["R", *packages]:
        try:
            found = shared_r().call(None, {}, [package] * (package != "R"), time_limit=60).versions
        except RUnavailableError as error:
            _line(False, package, str(error))
            if package == "R":
                return
        else:
            where = f" at {find_r().rscript}" if package == "R" else ""
            _line(True, f"{package} {found[package]}{where}")


def _line(present: bool, what: str, mend: str = "") -> None:
    print(f"  ok       {what}" if present else f"  missing  {what}: {mend}")


@click.group()
def r() -> None:
    """Manage eigenspec's private R."""


@r.command()
@click.option("--force", is_flag=True, help="Install again even if it is already there.")
def install(force: bool) -> None:
    """Set up a private R for validation.

    It takes about 340 MB to fetch, and 1.5 GB on disk.
    """
    prefix = install_r(force)
    print(f"R {shared_r().call(None, {}, ['psych']).versions['R']} is ready in {prefix}.")
