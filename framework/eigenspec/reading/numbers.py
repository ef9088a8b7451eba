"""Numbers as people write them: what counts as one, and how to convert it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

lazy import polars as pl

from eigenspec.contract.options import DataFile
from eigenspec.engine.chunk import Array, Kind

USUAL_MISSING = ("", "NA", "N/A", "NaN", "null", "-", ".", "#N/A", "No data", "<NA>", "–", "—")
USUAL_WORDS = frozenset(word.lower() for word in USUAL_MISSING)
# Among text, these are sodium and a province of Thailand.
NAMES = frozenset({"Na", "Nan"})

SIGNS = "$€£¥₹%"
THOUSANDS = "thousands"
VOTERS = 200
PROBED_CELLS = 256

_CURRENCY = f"[{SIGNS[:-1]}]"
_SPACES = "[ \u00a0\u202f]*"
_GROUPERS = " \u00a0\u202f'’"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"


def _number(decimal: str) -> str:
    """A pattern that both Python and Polars understand."""
    mark, group = f"[{decimal}]", f"[{_other(decimal)}{_GROUPERS}]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}"
    before = f"[{SIGNS}]{_SPACES}"
    signed = rf"(?:[-+−]?(?:{before})?|{before}[-+−]){digits}(?:{_SPACES}[{SIGNS}])?"
    # Accountants bracket a negative amount. Without a currency, brackets may mean anything.
    return rf"{signed}|(?:\({_CURRENCY}|{_CURRENCY}{_SPACES}\(){digits}\)"


def _other(decimal: str) -> str:
    return "," if decimal == "." else "."


NUMBER = {decimal: re.compile(_number(decimal)) for decimal in ".,"}
_PLAIN = {
    mark: re.compile(rf"(?:[-+]?+(?:[0-9]++[{mark}]?+[0-9]*+|[{mark}][0-9]++){_EXPONENT}\n)*+")
    for mark in ".,"
}
_DOTTED_THOUSANDS = re.compile(rf"\.[0-9]{{3}}[.{_GROUPERS}]")
# Digits that a float would change: leading zeros, or more than it can hold.
_CODE = re.compile(r"^(?:0[0-9]+|[0-9]{16,})$", re.MULTILINE)
# As a census tract, 0301.10, has.
_PADDED = re.compile(r"^0[0-9]", re.MULTILINE)
_CENSORED = re.compile(r"[<>≤≥]=?\s*[-+]?[0-9.,]+|[-+]?inf(?:inity)?", re.IGNORECASE)
_UNDETECTED = re.compile(r"n\.?d\.?|<? ?(?:[bm]?dl|lo[dq])|#[a-z/0]+[!?]", re.IGNORECASE)


def is_number(text: str) -> bool:
    return bool(NUMBER["."].fullmatch(text) or NUMBER[","].fullmatch(text))


def stands_for_number(text: str) -> bool:
    """Whether a cell, though no number, is at home in a column of measurements."""
    return text.lower() in USUAL_WORDS or bool(
        _CENSORED.fullmatch(text) or _UNDETECTED.fullmatch(text)
    )


def _votes(cells: Iterable[str]) -> Iterator[str]:
    """The decimal mark of each cell that allows only one."""
    for cell in cells:
        fits = [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell.strip())]
        if len(fits) == 1 or (fits and "," in cell and ("$" in cell or "£" in cell)):
            yield fits[0]


class BadCellError(Exception):
    """A value that cannot be used. The reader adds the file and line."""

    def __init__(self, column: str, row: int, problem: str, word: str = "") -> None:
        """`word` is the cell, if it is no number in any notation."""
        super().__init__(f"column {column!r} holds {problem}")
        self.column, self.row, self.word = column, row, word

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's worker sends it back as the cause of an InputError.
        return Exception, self.args


class Profile(NamedTuple):
    """What a sample of a column shows."""

    kind: Kind
    # Whether a bare float parser would not do.
    formatted: bool = False
    # Whether, as a label, it is better read as a number than as it was typed.
    fractional: bool = False


# Columns, each with a currency or percent sign or the thousands separators that it held.
Marks = Counter[tuple[str, str]]


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    # Whether the spec or the data settled the mark. If not, 1,234 could be read two ways.
    certain: bool = True
    missing: tuple[str, ...] = ()
    real: tuple[str, ...] = ()

    @classmethod
    def of(cls, cells: Iterable[str], options: DataFile, usual: str = ".") -> Notation:
        """With the decimal mark of most of the cells that allow only one reading."""
        cells = list(cells)
        text = "\n".join(cells)
        mark: str | None = options.decimal
        # Where no cell could speak for a comma, the first vote decides.
        if not mark and "," not in text and not _DOTTED_THOUSANDS.search(text):
            mark = next(_votes(islice((cell for cell in cells if "." in cell), VOTERS)), None)
        if not mark:
            voters = sorted({cell for cell in cells if "." in cell or "," in cell})
            votes = Counter(_votes(voters[:: len(voters) // VOTERS + 1]))
            mark = next((mark for mark, _ in votes.most_common(1)), None)
        return cls(mark or usual, bool(mark), options.missing, options.real)

    @cached_property
    def missing_words(self) -> frozenset[str]:
        words = USUAL_WORDS | {word.strip().lower() for word in self.missing}
        return words - {word.lower() for word in self.real if word}

    @cached_property
    def missing_spellings(self) -> list[str]:
        """The likeliest exact forms, which the fast parser matches."""
        words = (*USUAL_MISSING, *self.missing)
        forms = {form for word in words for form in (word, word.lower(), word.upper())}
        return sorted(form for form in forms if form.lower() in self.missing_words)

    @property
    def sure_mark(self) -> str:
        """The decimal mark where it needs no second look, else a byte that no number holds."""
        return self.decimal if self.certain or self.decimal == "." else "\x01"

    def present(self, cells: Iterable[str]) -> list[str]:
        missing = self.missing_words
        return [text for cell in cells if (text := cell.strip()).lower() not in missing]

    def profile(self, cells: Collection[str], whole: bool = True) -> Profile:
        """`whole` says that `cells` are the entire column."""
        distinct: Collection[str] = set(cells).difference(self.missing_spellings)
        # Most columns are plain as they stand, and trimming their cells costs more than the rest.
        if plain := self._plain(distinct):
            return plain
        distinct = self.present(distinct)
        if not distinct or (not whole and all(map(_UNDETECTED.fullmatch, distinct))):
            return Profile("empty")
        if plain := self._plain(distinct):
            return plain
        fractional = self.decimal in "".join(distinct)
        words = {text for text in distinct if not (is_number(text) or _CENSORED.fullmatch(text))}
        numbers = len(distinct) - len(words)
        if not numbers:
            return Profile("text")
        # Numbers with stray words among them must fail loudly, not be left out as text.
        values = self.present(cells) if words else distinct
        if numbers >= len(words) or 2 * sum(value in words for value in values) <= len(values):
            return Profile("number", formatted=True, fractional=fractional)
        return Profile("text")

    def _plain(self, cells: Collection[str]) -> Profile | None:
        """None unless there are cells, and a bare float parser would read them all."""
        joined = "\n".join(cells) + "\n"
        if joined.count("\n") != len(cells) or not _PLAIN[self.decimal].fullmatch(joined):
            return None
        if self.decimal in joined:
            return Profile("number", fractional=not _PADDED.search(joined))
        return Profile("code" if _CODE.search(joined) else "number")

    def text(self, cells: pl.Series) -> pl.Series:
        """Trimmed, with the words for missing made null."""
        words = self.missing_words
        # Where labels repeat, it is quicker to see that the few are tidy than to tidy them all.
        few = {*cells.head(PROBED_CELLS).to_list()} - {None}
        if 2 * len(few) <= min(PROBED_CELLS, len(cells)):
            # A site's own file names it on every line.
            if len(few) != 1 or not (cells == min(few)).all():
                few = {*cells.unique().drop_nulls().head(PROBED_CELLS + 1)}
            if len(few) <= PROBED_CELLS and {*self.present(few)} == few:
                return cells
        trimmed = cells.str.strip_chars()
        short = trimmed.filter(trimmed.str.len_bytes() <= 4 * max(map(len, words)))
        found = {*short.drop_nulls().unique()} - NAMES.difference(self.missing)
        absent = [text for text in found if text.lower() in words]
        return trimmed.set(trimmed.is_in(absent).fill_null(False), None) if absent else trimmed

    def numbers(self, columns: Sequence[pl.Series]) -> tuple[Array, Marks]:
        """Text columns as a block, or BadCellError for a cell that is not a number or missing."""
        # End to end, so that the cost does not grow with the number of columns.
        height, unnamed = len(columns[0]), [column.alias("") for column in columns]
        text = pl.concat(unnamed, rechunk=True).str.strip_chars()
        plain = text
        if self.decimal == ",":
            plain = text.str.replace_many([".", self.sure_mark], ["!", "."])
        values = plain.cast(pl.Float64, strict=False)
        odd = pl.DataFrame({"cell": text}).with_row_index("at").filter(values.is_null())
        odd = odd.filter(~pl.col("cell").is_in(self.missing_spellings))
        marks = Marks()
        if odd.height:
            readable = self._readable(odd["cell"])
            words = pl.col("cell").str.to_lowercase().is_in(list(self.missing_words))
            if len(bad := odd.filter(~readable).filter(~words)["at"]):
                at = bad[int((bad % height).arg_min() or 0)]
                name = columns[at // height].name
                word = "" if is_number(text[at].strip("()-")) else text[at]
                raise BadCellError(name, at % height, self._problem(name, text[at]), word)
            places, cells = odd.filter(readable).get_columns()
            bare, found = self._bare(cells)
            values = values.scatter(places, bare)
            for mark, marked in found.items():
                marks.update(
                    (columns[at].name, mark) for at in (places.filter(marked) // height).unique()
                )
        return values.to_numpy().reshape(len(columns), height).T, marks

    def _readable(self, cells: pl.Series) -> pl.Series:
        fits = cells.str.contains(f"^(?:{NUMBER[self.decimal].pattern})$")
        if self.certain:
            return fits
        either = cells.str.contains(f"^(?:{NUMBER[_other(self.decimal)].pattern})$")
        return fits if (fits & ~either).any() else fits & ~cells.str.contains("[.,]")

    def _bare(self, cells: pl.Series) -> tuple[pl.Series, dict[str, pl.Series]]:
        """The values of valid cells, and which of them had each mark."""
        groupers, joined = _other(self.decimal) + _GROUPERS, cells.str.join("").item()
        swaps = dict.fromkeys(f"{SIGNS}{groupers})", "") | {self.decimal: ".", "−": "-", "(": "-"}
        found = {sign: cells.str.contains(sign, literal=True) for sign in SIGNS if sign in joined}
        if any(grouper in joined for grouper in groupers):
            found[THOUSANDS] = cells.str.contains(f"[0-9][{groupers}][0-9]")
        for old, new in swaps.items():
            if old != new and old in joined:
                cells = cells.str.replace_all(old, new, literal=True)
        return cells.cast(pl.Float64), found

    def _problem(self, column: str, text: str) -> str:
        other = _other(self.decimal)
        if not is_number(text) and is_number(text.strip("()-")):
            return f"{text!r}. If that is a negative number, write it with a minus sign in front."
        if not NUMBER[other].fullmatch(text):
            return (
                f"{text[:80]!r}, which is not a number. If it means missing, add "
                f"`missing: {[*self.missing, text[:80]]}` under `data`; if the column is text, "
                f"add `text: {[column]}`."
            )
        if NUMBER[self.decimal].fullmatch(text):
            mark, rival = (",", ".") if "," in text else (".", ",")
            return (
                f"{text!r}, which could be read two ways. Under `data`, add "
                f'`decimal: "{mark}"` if that is the decimal mark, or '
                f'`decimal: "{rival}"` if it separates thousands.'
            )
        return (
            f"{text!r}, but the decimal mark was taken to be {self.decimal!r}. Write all "
            f'numbers one way, or add `decimal: "{other}"` under `data`.'
        )
