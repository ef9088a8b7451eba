"""The `eigenspec` command. Each command imports what it needs when it runs, so help is instant."""

import os
import sys
from collections.abc import Sequence

import click

from eigenspec.cli import analysing, extending, listing, setup, starting
from eigenspec.errors import EigenspecError


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=[
        *(analysing.run, analysing.validate, analysing.check, analysing.apply),
        *(starting.init, setup.demo, listing.methods, listing.schema),
        *(extending.export, extending.new_plugin, setup.doctor, setup.r),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="eigenspec", message="%(version)s")
def app() -> None:
    """Dimension reduction from a YAML spec, with a report that R confirms."""


def execute(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        with app.make_context("eigenspec", list(arguments) or ["--help"]) as context:
            return app.invoke(context) or 0
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.ClickException as error:
        error.show()
        if "extra argument" in error.message and "--data" in arguments:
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
