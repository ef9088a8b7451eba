"""Commands that describe what is installed: methods and schema."""

import json
import sys
import textwrap

import click

from eigenspec.registry import registry
lazy from eigenspec.spec.schema import describe_options, spec_schema

HEADINGS = {"method": "Analyses", "step": "Preparation steps"}


@click.command()
@click.argument("name", required=False)
def methods(name: str | None) -> None:
    """List the methods and preparation steps, or show one's options."""
    if name is not None:
        _describe(name)
        return
    for kind, heading in HEADINGS.items():
        print(heading)
        for entry in registry().entries[kind].values():
            print(f"  {entry.name:<16}{entry.summary}")
    if readers := registry().entries["reader"]:
        print(f"Files besides CSV and Parquet\n  {', '.join('.' + suffix for suffix in readers)}")
    print("`eigenspec methods NAME` shows the options.")
    warn_of_broken_plugins()


def warn_of_broken_plugins() -> None:
    for problem in registry().problems:
        print(f"Warning: {problem}", file=sys.stderr)


def _describe(name: str) -> None:
    kind = "step" if name in registry().entries["step"] else "method"
    declared = registry().load(kind, name)
    print(f"{name}: {registry().entries[kind][name].summary}\n\nOptions")
    for key, option in describe_options(declared.options).items():
        default = option.default if option.default == "required" else f"default: {option.default}"
        print(f"  {key}: {option.form}{f' ({default})' if option.default else ''}")
        print(
            textwrap.fill(option.description, 88, initial_indent=" " * 6, subsequent_indent=" " * 6)
        )
    print(f"\nAlso: {'id, figures' if kind == 'step' else 'id, input, by, for_each, figures'}")
    if declared.figures:
        names = (figure.name + "*" * figure.default for figure in declared.figures)
        print(f"Figures (* by default): {', '.join(names)}")
    if declared.reference:
        print(f"R reference: {declared.reference.call}")


@click.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    print(json.dumps(spec_schema(), indent=1))
    warn_of_broken_plugins()
