"""Row-wise SQL expressions, compiled to Polars.

Polars' own SQL does not serve here. It accepts aggregates and windows, which would differ by chunk,
and subqueries, which can read files; it ranks 0/0 above every number; and it cannot know that a
code such as 007 is text in one place and a number in another.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from eigenspec.plugin import InputError, Kind, as_labels, as_numbers, choices
from eigenspec_methods.steps import operations as ops
from eigenspec_methods.steps.operations import Type, Value

KEYWORDS = "and as between case else end false ilike in is like not null or then true when".split()  # noqa: SIM905
FORBIDDEN = ("select", "over", "with", "from", "union", "exists")
# From the loosest to the tightest. NOT and the comparisons come between the second and third.
LEVELS = (("or",), ("and",), ("||",), ("+", "-"), ("*", "/", "%"))
MOST_TOKENS = 5000

_TOKEN = r"""
    '(?P<text>(?:[^']|'')*)' | "(?P<quoted>(?:[^"]|"")+)" | `(?P<ticked>[^`]+)`
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<word>[^\W\d][\w.]*) | (?P<symbol><=|>=|<>|!=|==|\|\||::|\S)
"""
_FROM_R = {"&": "AND", "|": "OR", "!": "NOT", "^": "power(x, y)"}
_KINDS: dict[Type, Kind] = {"text": "text", "code": "code", "time": "time"}


@dataclass(frozen=True)
class Expression:
    value: Value
    # The columns that it reads, with their kinds. With its text, this is all that a fit stores.
    columns: dict[str, Kind]
    # Each column in each type that is needed, in the order of their stand-in names.
    inputs: list[tuple[str, Type]]

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.value.type, "number")

    def evaluate(self, frame: pl.DataFrame, wanted: Type) -> pl.Series:
        expr = self.value.to(wanted)
        try:
            inputs = {
                str(at): _converted(frame.get_column(name), form)
                for at, (name, form) in enumerate(self.inputs)
                if str(at) in expr.meta.root_names()
            }
            rows = pl.DataFrame(inputs) if inputs else pl.DataFrame(height=frame.height)
            return rows.with_columns(result=expr).get_column("result")
        except pl.exceptions.PolarsError as error:
            problem = str(error).splitlines()[0]
            raise InputError(f"the expression cannot be evaluated: {problem}.") from None


def _converted(series: pl.Series, form: Type) -> pl.Series:
    """New data may hold a column in another type than the training data did."""
    if form == "number":
        return as_numbers(series)
    if form != "time":
        return as_labels(series)
    if series.dtype == pl.Datetime:
        return series
    text = as_labels(series)
    if (odd := ~text.str.contains(r"^\d{4}-\d\d-\d\d")).any():
        raise InputError(
            f"column {series.name!r} holds {text.filter(odd)[0]!r} where a time is needed. "
            "Make one with the `timestamp` step first."
        )
    return text.str.to_datetime(time_unit="us")


def parse(text: str, kinds: Mapping[str, Kind]) -> Expression:
    parser = _Parser(text, kinds)
    try:
        value = parser.operation()
    except RecursionError:
        raise InputError("the expression is nested too deeply. Split it into steps.") from None
    parser.expect("")
    return Expression(value, {name: kinds[name] for name, _ in parser.inputs}, parser.inputs)


class _Parser:
    def __init__(self, text: str, kinds: Mapping[str, Kind]) -> None:
        self.text, self.kinds = text, kinds
        matches = re.finditer(_TOKEN, text, re.VERBOSE)
        # Last token first, so that taking one is a pop.
        self.tokens = [
            ("symbol", ""),
            *[(m.lastgroup or "", m[m.lastgroup or 0]) for m in matches][::-1],
        ]
        if len(self.tokens) > MOST_TOKENS:
            raise InputError("the expression is too long. For a long list, `join` a file instead.")
        self.inputs: list[tuple[str, Type]] = []

    def peek(self) -> str | None:
        group, token = self.tokens[-1]
        return token.lower() if group in ("word", "symbol") else None

    def accept(self, *words: str) -> str | None:
        return self.tokens.pop()[1].lower() if self.peek() in words else None

    def expect(self, word: str) -> None:
        if self.accept(word) is None:
            raise self.unexpected()

    def unexpected(self) -> InputError:
        token = self.tokens[-1][1]
        if self.peek() == "":
            return InputError(f"{self.text!r} is not a whole expression. Check its brackets.")
        hint = f" Write {_FROM_R[token]} instead." if token in _FROM_R else ""
        return InputError(f"unexpected {token!r} in {self.text!r}.{hint}")

    def operation(self, level: int = 0) -> Value:
        if level == len(LEVELS):
            return self.signed()
        operand = self.predicate if level == 1 else partial(self.operation, level + 1)
        value = operand()
        while symbol := self.accept(*LEVELS[level]):
            value = ops.OPERATORS[symbol](value, operand())
        return value

    def predicate(self) -> Value:
        if self.accept("not"):
            return Value("truth", ~self.predicate().to("truth"))
        operand = partial(self.operation, 2)
        value = operand()
        if symbol := self.accept(*ops.RELATIONS):
            return ops.compare(ops.RELATIONS[symbol], value, operand())
        is_test, negated = self.accept("is"), self.accept("not")
        if is_test:
            self.expect("null")
            form = value.to("text") if value.column else value.expr
            found = Value("truth", form.is_null())
        elif self.accept("between"):
            above = ops.compare(operator.ge, value, operand())
            self.expect("and")
            found = ops.OPERATORS["and"](above, ops.compare(operator.le, value, operand()))
        elif self.accept("in"):
            tests = [ops.compare(operator.eq, value, item) for item in self.arguments()]
            found = Value("truth", pl.any_horizontal([test.expr for test in tests] or [False]))
        elif word := self.accept("like", "ilike"):
            found = ops.like(value, operand(), word == "ilike")
        elif negated:
            raise self.unexpected()
        else:
            return value
        return Value("truth", ~found.expr) if negated else found

    def signed(self) -> Value:
        if sign := self.accept("-", "+"):
            number = self.signed().to("number")
            return Value("number", -number if sign == "-" else number)
        value = self.atom()
        while self.accept("::"):
            value = ops.cast(value, self.word())
        return value

    def word(self) -> str:
        if self.tokens[-1][0] != "word":
            raise self.unexpected()
        return self.tokens.pop()[1].lower()

    def arguments(self) -> list[Value]:
        self.expect("(")
        values = [] if self.peek() == ")" else [self.operation()]
        while self.accept(","):
            values.append(self.operation())
        self.expect(")")
        return values

    def atom(self) -> Value:
        if self.accept("("):
            value = self.operation()
            self.expect(")")
            return value
        group, token = self.tokens[-1]
        word = token.lower()
        # Arsenic is As, so a column wins over a keyword that is not written all in one case.
        keyword = (
            group == "word"
            and word in KEYWORDS
            and (token in (word, word.upper()) or token not in self.kinds)
        )
        if group == "symbol" or (keyword and word not in ("case", "null", "true", "false")):
            raise self.unexpected()
        self.tokens.pop()
        if group == "text":
            text = token.replace("''", "'")
            return Value("text", pl.lit(text), repr(text), literal=text)
        if group == "number":
            return Value("number", pl.lit(float(token), pl.Float64), token)
        if keyword:
            constant = ops.NULL if word == "null" else Value("truth", pl.lit(word == "true"), token)
            return self.case() if word == "case" else constant
        if group == "word" and word in FORBIDDEN and token not in self.kinds:
            raise InputError(f"{token} is not allowed: an expression sees one row at a time.")
        if group == "word" and self.peek() == "(":
            if word not in (*ops.FUNCTIONS, "cast", "extract"):
                raise self.unknown_function(token)
            return self.call(word)
        return self.column(token.replace('""', '"') if group == "quoted" else token)

    def case(self) -> Value:
        subject = None if self.peek() == "when" else self.operation()
        if self.peek() != "when":
            raise self.unexpected()
        branches = []
        while self.accept("when"):
            test = self.operation()
            self.expect("then")
            branches.append(
                (ops.compare(operator.eq, subject, test) if subject else test, self.operation())
            )
        otherwise = self.operation() if self.accept("else") else ops.NULL
        self.expect("end")
        return ops.case(branches, otherwise)

    def unknown_function(self, token: str) -> InputError:
        name = token.lower()
        alike = [c for c in self.kinds if re.match(rf"{re.escape(token)}\s*\(", c, re.IGNORECASE)]
        if alike:
            meant = next((column for column in alike if column in self.text), alike[0])
            return InputError(
                f"{token}() is not a function. For the column, put its name in double quotes: "
                f'"{meant}".'
            )
        if name == "log":
            return InputError(
                "log() means different things in SQL and in R. Write ln, log10 or log2."
            )
        return InputError(
            f"{name}() is not a row-wise function. Aggregates and windows are refused, as they "
            f"would differ on new data. {choices(name, sorted(ops.FUNCTIONS))}"
        )

    def call(self, name: str) -> Value:
        if name in ("cast", "extract"):
            self.expect("(")
            if name == "cast":
                value = self.operation()
                self.expect("as")
                value = ops.cast(value, self.word())
            else:
                part = self.word()
                self.expect("from")
                value = ops.extract(part, self.operation())
            self.expect(")")
            return value
        values = self.arguments()
        try:
            return replace(ops.FUNCTIONS[name](*values), name=f"{name}()")
        except TypeError:
            raise InputError(f"{name}() does not take these {len(values)} arguments.") from None

    def column(self, name: str) -> Value:
        if name not in self.kinds:
            raise InputError(
                f"no column {name!r}. Text goes in single quotes, and a name with spaces in double "
                f"quotes. {choices(name, self.kinds)}"
            )

        def as_type(form: Type) -> pl.Expr:
            if (name, form) not in self.inputs:
                self.inputs.append((name, form))
            return pl.col(str(self.inputs.index((name, form))))

        kind = self.kinds[name]
        own: Type = "number" if kind == "empty" else kind
        return Value(own, as_type(own), f"column {name!r}", as_type, source=name)
