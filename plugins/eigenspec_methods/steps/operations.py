"""The operators and functions of an expression, on typed values.

A missing input gives a missing result, except in the functions that exist to test or replace one.
An undefined result, such as 0/0, stays NaN through arithmetic and is unknown to a comparison.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import polars as pl

from eigenspec.plugin import InputError

Type = Literal["number", "text", "time", "truth", "code", "null"]

_WORDS = {"number": "a number", "text": "text", "time": "a time", "truth": "true or false"}
_DTYPES: dict[str, Any] = {
    "number": pl.Float64,
    "text": pl.String,
    "time": pl.Datetime("us"),
    "truth": pl.Boolean,
}


@dataclass(frozen=True)
class Value:
    type: Type
    expr: pl.Expr
    # How the user would recognise it.
    name: str = "the value"
    # For a column: itself in any type, converted from what was read instead of from `expr`.
    column: Callable[[Type], pl.Expr] | None = None
    literal: Any = None
    # For a column: its name in the data.
    source: str = ""

    def to(self, wanted: Type) -> pl.Expr:
        """What a context that needs this type gets."""
        own = self.type
        if own == wanted or wanted == "null":
            return self.expr
        if own == "null":
            return self.expr.cast(_DTYPES.get(wanted, pl.String))
        if self.column and (
            wanted == "text" or (own, wanted) in (("code", "number"), ("text", "time"))
        ):
            return self.column(wanted)
        if wanted == "text":
            text = self.expr.cast(pl.String)
            # Rounding a small negative number gives −0, which must not be a label of its own.
            return text.str.strip_suffix(".0").replace("-0", "0") if own == "number" else text
        if (own, wanted) in (("truth", "number"), ("code", "number")):
            return self.expr.cast(pl.Float64)
        # True and false are read as 1 and 0.
        if self.column and (own, wanted) == ("number", "truth"):
            return self.expr != 0
        if (own, wanted) == ("text", "time"):
            return self.expr.str.to_datetime(time_unit="us")
        raise InputError(
            f"{self.name} is {_WORDS.get(own, 'a code')} where {_WORDS[wanted]} is needed."
        )


def common_type(values: Sequence[Value]) -> Type:
    """The type in which values can be compared, or stand in for one another."""
    types = {value.type for value in values} - {"null"}
    if types == {"code"}:
        return "code"
    order: tuple[Type, ...] = ("time", "number", "text", "truth")
    return next((found for found in order if found in types), "null")


def alike(values: Sequence[Value]) -> tuple[Type, list[pl.Expr]]:
    shared = common_type(values)
    return shared, [value.to(shared) for value in values]


def compare(relation: Callable[[Any, Any], Any], left: Value, right: Value) -> Value:
    shared = common_type([left, right])
    shared = "number" if shared in ("code", "null") else shared
    for coded, text in ((left, right), (right, left)):
        if coded.type == "number" and coded.source and text.literal is not None:
            raise InputError(
                f"{text.name} is text where a number is needed, as {coded.name} holds numbers. If "
                f"they are codes with value labels, add `labels: [{coded.source}]` under `data`."
            )
    sides = [value.to(shared) for value in (left, right)]
    if shared == "number":
        # Polars ranks NaN above every number.
        sides = [side.fill_nan(None) for side in sides]
    elif shared == "text" and "truth" in (left.type, right.type):
        # A text file spells them True, TRUE or true.
        sides = [side.str.to_lowercase() for side in sides]
    elif shared == "time":
        # A time written in the expression is on the data's own clock.
        sides = [side.dt.replace_time_zone(None) for side in sides]
    return Value("truth", relation(*sides))


def like(value: Value, pattern: Value, any_case: bool) -> Value:
    if not isinstance(pattern.literal, str):
        raise InputError("LIKE needs a pattern in single quotes, as in 'PM%'.")
    body = "".join({"%": ".*", "_": "."}.get(c) or pl.escape_regex(c) for c in pattern.literal)
    return Value("truth", value.to("text").str.contains(f"(?s{'i' * any_case})^{body}$"))


def case(branches: Sequence[tuple[Value, Value]], otherwise: Value) -> Value:
    shared, (*results, result) = alike([*(result for _, result in branches), otherwise])
    for (condition, _), then in reversed(list(zip(branches, results, strict=True))):
        result = pl.when(condition.to("truth")).then(then).otherwise(result)
    return Value(shared, result)


def cast(value: Value, name: str) -> Value:
    if re.fullmatch("text|string|(var)?char", name):
        return Value("text", value.to("text"))
    if name in ("date", "timestamp", "datetime"):
        time = value.to("time")
        return Value("time", time.dt.truncate("1d") if name == "date" else time)
    if not re.fullmatch("(big|small)?int(eger)?|double|float|real|numeric", name):
        raise InputError(f"cannot cast to {name}. Use int, double, text, date or timestamp.")
    number = value.expr.cast(pl.Float64) if value.type == "text" else value.to("number")
    return Value("number", number.abs().floor() * number.sign() if "int" in name else number)


TIME_PARTS: dict[str, Callable[[Any], pl.Expr]] = {
    **{
        n: operator.methodcaller(n)
        for n in ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
    },
    "doy": operator.methodcaller("ordinal_day"),
    "isodow": operator.methodcaller("weekday"),
    "dow": lambda time: time.weekday() % 7,
}


def extract(part: str, value: Value) -> Value:
    if part not in TIME_PARTS:
        raise InputError(f"a time has no part {part!r}. Use one of {', '.join(TIME_PARTS)}.")
    return Value("number", TIME_PARTS[part](value.to("time").dt).cast(pl.Float64))


def typed(result: Type, function: Callable[..., pl.Expr], *takes: Type) -> Callable[..., Value]:
    def call(*values: Value) -> Value:
        if len(values) != len(takes):
            raise TypeError
        return Value(result, function(*map(Value.to, values, takes, strict=True)))

    return call


def _numeric(function: Callable[..., pl.Expr], count: int = 1) -> Callable[..., Value]:
    takes: list[Type] = ["number"] * count
    return typed("number", function, *takes)


def _extreme(horizontal: Callable[..., pl.Expr]) -> Callable[..., Value]:
    def call(first: Value, *rest: Value) -> Value:
        numbers = [value.to("number") for value in (first, *rest)]
        # Adding zero for each input carries over any that is missing or undefined.
        return Value(
            "number", horizontal(numbers) + reduce(operator.add, (n.sign() * 0 for n in numbers))
        )

    return call


def _coalesce(first: Value, *rest: Value) -> Value:
    shared, values = alike([first, *rest])
    return Value(shared, pl.coalesce(values))


def _concat(*values: Value, separator: Any = "") -> Value:
    if not values or not isinstance(separator, str):
        raise TypeError
    return Value("text", pl.concat_str([value.to("text") for value in values], separator=separator))


def _round(value: Value, digits: Value | None = None) -> Value:
    if digits and not digits.name.isdecimal():
        raise InputError("round() needs its number of decimals written out, as in round(x, 2).")
    decimals = min(int(digits.name), 20) if digits else 0
    return Value("number", value.to("number").round(decimals, mode="half_away_from_zero"))


def _substr(value: Value, start: Value, length: Value | None = None) -> Value:
    """As in standard SQL, positions before 1 hold nothing. Polars would count them from the end."""
    offset, count = start.to("number").cast(int) - 1, None
    if length:
        count = (length.to("number").cast(int) + offset.clip(upper_bound=0)).clip(lower_bound=0)
    return Value("text", value.to("text").str.slice(offset.clip(lower_bound=0), count))


def _date_part(part: Value, value: Value) -> Value:
    if part.literal is None:
        raise InputError("date_part() needs its part in single quotes, as in date_part('hour', t).")
    return extract(part.literal, value)


NULL = Value("null", pl.lit(None))
_SAME = "abs cbrt ceil cos degrees exp floor log10 log1p radians sign sin sqrt tan"
_METHODS = {name: name for name in _SAME.split()}
_METHODS |= {"ln": "log", "acos": "arccos", "asin": "arcsin", "atan": "arctan"}
_TEXT_METHODS = {"lower": "to_lowercase", "upper": "to_uppercase", "trim": "strip_chars"}

OPERATORS: dict[str, Callable[..., Value]] = {
    "or": typed("truth", operator.or_, "truth", "truth"),
    "and": typed("truth", operator.and_, "truth", "truth"),
    "+": _numeric(operator.add, 2),
    "-": _numeric(operator.sub, 2),
    "*": _numeric(operator.mul, 2),
    "/": _numeric(operator.truediv, 2),
    "%": _numeric(operator.mod, 2),
    "||": _concat,
}
RELATIONS = {"=": operator.eq, "==": operator.eq, "<>": operator.ne, "!=": operator.ne,
             "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}  # fmt: skip
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _numeric(operator.methodcaller(method)) for name, method in _METHODS.items()},
    **{
        name: typed("text", lambda text, method=method: getattr(text.str, method)(), "text")
        for name, method in _TEXT_METHODS.items()
    },
    "atan2": _numeric(pl.arctan2, 2),
    "log2": _numeric(lambda x: x.log(2)),
    "mod": OPERATORS["%"],
    "pi": _numeric(lambda: pl.lit(math.pi), 0),
    "power": _numeric(operator.pow, 2),
    "round": _round,
    "greatest": _extreme(pl.max_horizontal),
    "least": _extreme(pl.min_horizontal),
    "coalesce": _coalesce,
    "nullif": lambda a, b: case([(compare(operator.eq, a, b), NULL)], a),
    "if": lambda condition, then, otherwise: case([(condition, then)], otherwise),
    "concat": _concat,
    "concat_ws": lambda separator, *values: _concat(*values, separator=separator.literal),
    "left": typed("text", lambda text, n: text.str.head(n.cast(int)), "text", "number"),
    "right": typed("text", lambda text, n: text.str.tail(n.cast(int)), "text", "number"),
    "substr": _substr,
    "length": typed("number", lambda text: text.str.len_chars().cast(pl.Float64), "text"),
    "replace": typed(
        "text", lambda t, a, b: t.str.replace_all(a, b, literal=True), "text", "text", "text"
    ),
    "starts_with": typed("truth", lambda a, b: a.str.starts_with(b), "text", "text"),
    "ends_with": typed("truth", lambda a, b: a.str.ends_with(b), "text", "text"),
    "date": lambda value: cast(value, "date"),
    "date_part": _date_part,
}
