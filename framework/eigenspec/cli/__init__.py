"""The `eigenspec` command. Each command imports what it needs when it runs, so help is instant."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from eigenspec.cli import analysing, extending, listing, setup, starting
from eigenspec.errors import EigenspecError

app = App(
    name="eigenspec",
    help="Dimension reduction from a YAML spec, with a report that R confirms.",
    version=lambda: version("eigenspec"),
    default_parameter=Parameter(negative=(), show_default=False),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
COMMANDS: list[Any] = [
    *(analysing.run, analysing.validate, analysing.check, analysing.apply),
    *starting.COMMANDS,
    *(setup.demo, listing.methods, listing.schema),
    *extending.COMMANDS,
    setup.doctor,
]
for order, command in enumerate(COMMANDS):
    app.command(command, sort_key=order)
app.command(App(name="r", help="Manage eigenspec's private R.", sort_key=99)).command(setup.install)


def execute(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        return app(list(arguments), exit_on_error=False) or 0
    except CycloptsError as error:
        if isinstance(error, UnusedCliTokensError) and "--data" in arguments:
            print('If a glob gave these, put it in quotes: --data "sites/*.csv".', file=sys.stderr)
        return 2
    except EigenspecError as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_status
    except MemoryError:
        print("Error: out of memory. Use fewer columns, or a `sample` step.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Any earlier results are untouched.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def main() -> None:
    # Most objects here are made by imports and live to the end. Scanning them for garbage again
    # and again, and once more at exit, would take a fifth of a short run.
    gc.set_threshold(200_000)
    # Or else pydantic reads every installed distribution's entry points.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = execute(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
