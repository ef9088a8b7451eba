"""Dimension reduction from a YAML spec, with a report that R confirms."""

from eigenspec.errors import InputError
lazy from eigenspec.api.calls import fit, load, run
lazy from eigenspec.api.fits import Fit
lazy from eigenspec.api.runs import Run

__all__ = ["Fit", "InputError", "Run", "fit", "load", "run"]
__version__ = "0.3.0"
