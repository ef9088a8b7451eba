"""scikit-learn transformers, each derived from a method's options class.

`from eigenspec.sklearn import PCA` finds the method whose name or title is `PCA`, ignoring case,
spaces and underscores. So a plugin's method has an estimator too.
"""

from __future__ import annotations

import inspect
import re
import warnings
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from eigenspec.api import calls
from eigenspec.contract.options import roles_of
from eigenspec.engine.chunk import Array
from eigenspec.errors import InputError
from eigenspec.registry import registry
from eigenspec.wording import choices

# A word of a method's name that is no longer than this is taken for an acronym.
ACRONYM = 4
KEYWORD = inspect.Parameter.KEYWORD_ONLY


class Estimator(TransformerMixin, BaseEstimator):
    """X is the method's `columns` and y its `response`. Options that name no column are parameters.

    Options that name further columns, such as `weights`, are arrays passed to `fit`.
    """

    _method: ClassVar[str]
    _defaults: ClassVar[dict[str, Any]]

    def _fit(self, X: Any, y: Any, columns: dict[str, Any]) -> Self:
        options = registry().load("method", self._method).options
        roles = roles_of(options)
        if "response" in roles:
            X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
            columns["response"] = pd.Series(y).infer_objects()
        else:
            X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        names = [*getattr(self, "feature_names_in_", (f"x{at}" for at in range(X.shape[1])))]
        frame = pd.DataFrame(X, columns=names, copy=False)
        given: dict[str, Any] = {"columns": names}
        for option, role in roles.items():
            values = columns.get(option)
            # Without its labels, such as partial SIR's groups, all the rows are at one level.
            if (
                values is None
                and role.kind == "label"
                and options.model_fields[option].is_required()
            ):
                values = np.zeros(len(X))
            if values is not None:
                given[option] = _attach(frame, option, values)
        for name, value in self.get_params(deep=False).items():
            if value is not self._defaults[name]:
                given[name] = value.item() if isinstance(value, np.generic) else value
        try:
            fit = calls.fit(self._method, frame, **given)
        except InputError as error:
            shape = f"X has n_samples={len(X)} and n_features={X.shape[1]}."
            raise InputError(f"{error} {shape}") from None
        result = fit.models[0].result
        if result.projection is None:
            raise InputError(f"{self._method} gives no scores, so it cannot be a transformer.")
        for caution in result.cautions:
            warnings.warn(caution, UserWarning, stacklevel=3)
        position = {name: at for at, name in enumerate(names)}
        used = [position[name] for name in result.projection.columns]
        self.mean_ = np.zeros(len(names))
        weights = np.zeros((len(names), len(result.projection.names)))
        self.mean_[used], weights[used] = result.projection.center, result.projection.weights
        self.components_, self.n_components_ = weights.T, weights.shape[1]
        self.tables_ = {name: table.to_pandas() for name, table in result.tables.items()}
        self.summary_, self._names = dict(result.summary), list(result.projection.names)
        return self

    def transform(self, X: Any) -> Array:
        """The scores, `(X - mean_) @ components_.T`."""
        check_is_fitted(self, "components_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return (X - self.mean_) @ self.components_.T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the scores, as in the method's own tables."""
        check_is_fitted(self, "components_")
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(known, input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}"
                )
        return np.array(self._names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        options = registry().load("method", self._method).options
        tags.target_tags.required = "response" in roles_of(options)
        return tags


def _attach(frame: pd.DataFrame, option: str, values: Any) -> str | list[str]:
    """Add an option's column or columns under names that no feature has, and return those."""
    check_consistent_length(frame, values)
    several = np.ndim(values) > 1 and np.shape(values)[1] > 1
    values = check_array(values, dtype=None, ensure_2d=False, input_name=option)
    while any(name.startswith(option) for name in frame.columns):
        option += "_"
    if not several:
        frame[option] = pd.Series(column_or_1d(values)).infer_objects()
        return option
    names = [f"{option}{at}" for at in range(values.shape[1])]
    frame[names] = values
    return names


@cache
def estimator(method: str) -> type[Estimator]:
    """The transformer class for a method, by the name that specs use."""
    declared = registry().load("method", method)
    fields, roles = declared.options.model_fields, roles_of(declared.options)
    defaults = {
        name: None if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in fields.items()
        if name not in roles
    } | {"seed": 0}
    arrays = [name for name in roles if name not in ("columns", "response")]

    def __init__(self: Estimator, **parameters: Any) -> None:
        for name, value in (defaults | _known(parameters, defaults)).items():
            setattr(self, name, value)

    def fit(self: Estimator, X: Any, y: Any = None, **columns: Any) -> Estimator:
        """Fit the method to the rows of X."""
        return self._fit(X, y, _known(columns, arrays))

    # scikit-learn reads parameters, and the metadata that it may route, from the signatures.
    _declare(__init__, defaults)
    _declare(fit, dict.fromkeys(arrays))
    described = [
        f"    {name}: {field.description}" for name, field in fields.items() if name in defaults
    ]
    namespace = {
        "__init__": __init__,
        "fit": fit,
        "__module__": __name__,
        "__doc__": "\n".join(
            [f"{declared.title}.\n\nArgs:", *described, "    seed: Drives every random choice."]
        ),
        "_method": method,
        "_defaults": defaults,
    }
    return type(_class_name(method), (Estimator,), namespace)


def _known(given: dict[str, Any], allowed: Any) -> dict[str, Any]:
    for name in given:
        if name not in allowed:
            raise TypeError(f"unexpected keyword argument {name!r}. {choices(name, allowed)}")
    return given


def _declare(function: Any, keywords: dict[str, Any]) -> None:
    """Show `keywords` in place of the function's `**`."""
    *leading, _ = inspect.signature(function).parameters.values()
    named = [inspect.Parameter(name, KEYWORD, default=value) for name, value in keywords.items()]
    function.__signature__ = inspect.Signature([*leading, *named])


def _class_name(method: str) -> str:
    words = re.split("[_-]", method)
    return "".join(word.upper() if len(word) <= ACRONYM else word.title() for word in words)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def __getattr__(name: str) -> type[Estimator]:
    methods = registry().entries["method"]
    if name[:1].isupper():
        for method in methods:
            if _folded(method) == _folded(name):
                return estimator(method)
        for method in registry().usable("method"):
            if _folded(registry().load("method", method).title) == _folded(name):
                return estimator(method)
    raise AttributeError(
        f"no method is called {name!r}. {choices(name, map(_class_name, methods))}"
    )
