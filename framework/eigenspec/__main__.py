"""Sets the process up for one command, and ends it."""

import gc
import io
import os
import sys

LIBRARIES = {"eigenspec", "eigenspec_methods", "numpy", "polars", "pyarrow", "pydantic"}


def main() -> None:
    # Most objects here are made by imports and live to the end. Scanning them for garbage again
    # and again, and once more at exit, would take a fifth of a short run.
    gc.set_threshold(200_000)
    # Or else pydantic reads every installed distribution's entry points.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from eigenspec.cli import execute

    status = execute(sys.argv[1:])
    # Python would take the libraries apart on its way out. A frozen cycle keeps them whole.
    modules = (m for name, m in sys.modules.copy().items() if name.partition(".")[0] in LIBRARIES)
    kept: list[object] = [vars(module).copy() for module in modules]
    kept.append(kept)
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
