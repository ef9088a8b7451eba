"""Dimension reduction from a YAML spec, with a report that R confirms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eigenspec.errors import InputError

if TYPE_CHECKING:
    from eigenspec.api.calls import fit, load, run
    from eigenspec.api.fits import Fit
    from eigenspec.api.runs import Run

__all__ = ["Fit", "InputError", "Run", "fit", "load", "run"]
__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    # Deferred so that help and plugin registration import no numerics.
    if name not in __all__:
        raise AttributeError(f"module 'eigenspec' has no attribute {name!r}")
    module = {"Fit": "fits", "Run": "runs"}.get(name, "calls")
    globals()[name] = getattr(import_module(f"eigenspec.api.{module}"), name)
    return globals()[name]
