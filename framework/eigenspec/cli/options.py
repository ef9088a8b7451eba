"""Options that take one value."""

from typing import Any

import click


def option(name: str, **settings: Any) -> Any:
    """Click alone would keep the last of several values, and take the next option for a value."""
    return click.option(name, multiple=True, callback=_single, **settings)


def _single(context: click.Context, parameter: click.Parameter, given: tuple[Any, ...]) -> Any:
    if given[1:]:
        several = " For several files, use a glob in quotes." * (parameter.name == "data")
        raise click.BadParameter(f"give it once.{several}")
    if given and str(given[0]).startswith("--"):
        raise click.BadParameter(f"it needs a value, but {given[0]} follows it.")
    return given[0] if given else None
