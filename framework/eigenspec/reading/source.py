"""One or more files as a single dataset."""

from __future__ import annotations

import fnmatch
import glob
import os
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path

from eigenspec.contract.options import DataFile
from eigenspec.engine.chunk import ROW, Kind
from eigenspec.engine.dataset import Dataset, InMemory, Ledger, Part
from eigenspec.engine.executor import Executor
from eigenspec.engine.progress import progress
from eigenspec.engine.rows import Usage
from eigenspec.engine.threads import in_threads
from eigenspec.errors import InputError
from eigenspec.limits import memory_bytes
from eigenspec.reading.codes import Suspect, flow_mapping
from eigenspec.reading.files import FrameFile, TableFile, open_parquet, share_types
from eigenspec.reading.head_start import HeadStart
from eigenspec.reading.numbering import counted_part, numbered_in_turn
from eigenspec.reading.rasters import GeoTiff
from eigenspec.reading.spool import Spool, has_room
from eigenspec.reading.typed import NUMERIC, profile_series
from eigenspec.registry import registry
from eigenspec.wording import choices, listed
lazy from eigenspec.reading.delimited import Delimited
lazy from eigenspec.reading.triangles import squared

# Files up to this size are parsed once and kept. Larger ones are streamed on every pass.
KEPT_BYTES = 100_000_000

# When files disagree about a column, the earlier kind here wins.
PRECEDENCE: tuple[Kind, ...] = ("code", "number", "time", "text", "empty")


def find_files(patterns: Sequence[Path]) -> list[Path]:
    try:
        paths = [path for pattern in patterns for path in _matches(pattern)]
    except OSError as error:
        raise InputError(f"cannot open {error.filename}: {error.strerror}.", "path") from None
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a file is listed twice, so its rows would count twice.", "path")
    return paths


def _matches(pattern: Path) -> list[Path]:
    # Folders that exist are literal, even with brackets in their names.
    root = next(filter(os.path.exists, (pattern, *pattern.parents)))
    if root == pattern:
        if root.is_dir():
            raise InputError(f"{root} is a folder. Name its files, as in {root}/*.csv.", "path")
        if not root.is_file():
            raise InputError(f"{root} can be read only once. Save it as a file first.", "path")
        return [root]
    rest = pattern.relative_to(root)
    names = glob.glob(str(rest), root_dir=root, recursive=True) if "\0" not in str(rest) else []  # noqa: PTH207
    # Excel keeps a lock file, ~$name, beside an open workbook.
    found = [root / name for name in names if not Path(name).name.startswith("~$")]
    if found := sorted(filter(Path.is_file, found)):
        return found
    nearby = sorted(path.name for path in root.iterdir()) if root.is_dir() else []
    hint = choices(rest.parts[0], nearby).replace("Allowed", "The folder holds")
    raise InputError(f"no file matches {pattern}. {hint}", "path")


def open_file(path: Path, options: DataFile) -> TableFile:
    suffix = path.suffix.lower().lstrip(".")
    if suffix in ("parquet", "pq"):
        return open_parquet(path, options)
    if suffix in ("tif", "tiff"):
        return GeoTiff(path, options)
    content, notes = None, None
    if suffix in registry().entries["reader"]:
        try:
            with progress(f"Reading {path.name}"):
                content, notes = registry().load("reader", suffix).read(path, options)
        except InputError as error:
            raise error.at(str(path)) from None
        if not isinstance(content, bytes):
            frames = FrameFile(path, options, content.lazy(), notes)
            frames.portable = False
            return frames
        options = options.model_copy(update={"separator": ","})
    if getattr(options, "matrix_form", None):
        content, how = squared(path, options, content)
        layout = {"separator": ",", "decimal": ".", "header": 1, "footer": 0}
        file = Delimited(path, options.model_copy(update=layout), content)
        file.notes = [*(notes or ()), how]
        return file
    file = Delimited(path, options, content)
    if notes is not None:
        file.notes = [*notes, *file.notes[1:]]
    return file


def declared_kinds(kinds: dict[str, Kind], options: DataFile) -> dict[str, Kind]:
    """The kinds found, with the spec's `text` and `numbers` laid over them."""
    for option in ("id", "text", "numbers"):
        for name in getattr(options, option):
            if name not in kinds:
                raise InputError(f"no column {name!r}. {choices(name, kinds)}", option)
    # New data inherits these two from a spec's `data`, and may lack their columns.
    if hasattr(options, "matrix_form"):
        for option, names in (("missing_in", dict(options.missing_in)), ("labels", options.labels)):
            for name in names or ():
                if name not in kinds and not fnmatch.filter(kinds, name):
                    raise InputError(f"no column {name!r}. {choices(name, kinds)}", option)
    text: dict[str, Kind] = dict.fromkeys(options.text, "text")
    numbers: dict[str, Kind] = dict.fromkeys(options.numbers, "number")
    return kinds | text | numbers


class FileSource(Dataset):
    def __init__(
        self,
        options: DataFile,
        usage: Usage,
        executor: Executor,
        head_start: HeadStart | None = None,
    ) -> None:
        if not options.path:
            raise InputError("`path` is missing: name a file, a glob or a list of files.")
        self.options, self.usage, self.executor = options, usage, executor
        self._head_start, size = head_start, 0
        self.files: list[TableFile] = []
        for path in find_files(options.path):
            self.files.append(file := open_file(path, options))
            size += file.size
            if head_start and size <= KEPT_BYTES:
                head_start.add(file)
        self.size_hint = sum(file.size_hint for file in self.files)
        if not self.size_hint:
            problem = "there are no rows of data under the line of column names."
            raise InputError(problem).at(str(self.files[0].path))
        self.portable = executor.distributed and all(file.portable for file in self.files)
        self.kept = not self.portable and size <= KEPT_BYTES
        self._kept: InMemory | None = None
        self._spool: Spool | None = None
        self._settled: set[str] = set()
        # Where each piece starts, known after the first pass.
        self._rows_before: dict[Hashable, int] | None = None
        self.rows: int | None = None
        self.footers: list[str] = []
        self._find_kinds()
        self._notes = [file.notes for file in self.files]

    def _find_kinds(self) -> None:
        found: dict[str, Kind] = {}
        self._fractional: set[str] = set()
        for file in self.files:
            for name, profile in file.profiles.items():
                found[name] = min(found.get(name, "empty"), profile.kind, key=PRECEDENCE.index)
                self._fractional.update([name] if profile.fractional else ())
        self._coded = dict.fromkeys(name for file in self.files for name in file.labelled)
        found |= {name: "text" for name in self.options.labels or () if name in self._coded}
        self.kinds = declared_kinds(found, self.options)

    @property
    def labelled(self) -> tuple[str, ...] | None:
        """The columns that are read as their value labels; None if the files have none."""
        if self.options.labels is not None or not self._coded:
            return self.options.labels
        return tuple(name for name in self._coded if self._is_label(name))

    @property
    def codes_as_numbers(self) -> list[str]:
        """The columns with value labels whose codes are used as values."""
        used = self.usage.values
        return [name for name in self._coded if name in used and self.kinds[name] == "number"]

    def settle(self, names: set[str]) -> bool:
        """Read on through columns that were empty at the top. True if any of them is not."""
        files = [file for file in self.files if not file.fully_profiled]
        unknown = [name for name in names - self._settled if self.kinds.get(name) == "empty"]
        if not (files and unknown):
            return False
        self._settled.update(unknown)
        for file in files:
            kinds: dict[str, Kind] = {name: "text" for name in unknown if name in file.profiles}
            pieces = file.parts(kinds, split=False)[0]() if kinds else ()
            for frame in in_threads(lambda piece: piece({}).frame(), pieces):
                for series in frame.iter_columns():
                    if file.profiles[series.name].kind == "empty":
                        file.profiles[series.name] = profile_series(series, file.notation, False)
                if all(file.profiles[name].kind != "empty" for name in kinds):
                    break
        self._find_kinds()
        return any(self.kinds[name] != "empty" for name in unknown)

    def parts(self, columns: Sequence[str], grouped: bool = False) -> list[Part]:
        names = [name for name in columns if name != ROW]
        # Many groups are far quicker in a few long chunks, which a stream cannot give.
        fits = self.size_hint * len(self.usage.wanted) * 8 < memory_bytes() / 8
        if not self.kept and (self.portable or not (self.usage.grouped and fits)):
            return self._streamed_parts(names, ROW in columns)
        if self._kept is None or not {*names} <= {*self._kept.kinds}:
            names = self._with_wanted(names)
            chunks = self.executor.gathered(Unkept(self), names, "reading the data", lambda c: c)
            self._kept = InMemory(chunks, {name: self.kinds[name] for name in names})
        return self._kept.parts(columns, grouped)

    def _with_wanted(self, names: Sequence[str]) -> list[str]:
        wanted = self.usage.wanted
        return list(dict.fromkeys([*names, *(name for name in self.kinds if name in wanted)]))

    def _streamed_parts(self, names: Sequence[str], numbered: bool) -> list[Part]:
        if numbered and self.portable and self._rows_before is None:
            for _ in self.executor.scan(Unkept(self), [], lambda chunk: 0, int.__add__):
                pass
        if self._spool and self._spool.holds(names, self.rows):
            return self._spool.replayed(numbered)
        # Recording costs a sixth of a parse, so it waits for a sign that more passes will come.
        again = self.usage.repeated or self.rows is not None
        text = not any(isinstance(file, FrameFile | GeoTiff) for file in self.files)
        every = self._with_wanted(names)
        if again and text and not self.portable and has_room(self.size_hint * len(every)):
            self._spool = Spool(every)
            return self._spool.recording(self.file_parts(every, numbered))
        return self.file_parts(names, numbered)

    def file_parts(self, names: Sequence[str], numbered: bool = False) -> list[Part]:
        kinds = {name: self._delivered(name) for name in names}
        numbers = (name for name in names if kinds[name] in NUMERIC and self._is_label(name))
        decimal_labels = [name for name in numbers if name not in self.options.numbers]
        parts: list[Part] = []
        for file in self.files:
            file.decimal_labels = decimal_labels
            for name in kinds:
                if name not in file.profiles:
                    others = choices(name, file.profiles).replace("Allowed", "It has")
                    problem = f"no column {name!r}, which other files have. {others}"
                    raise InputError(problem).at(str(file.path))
                if name in file.duplicates:
                    problem = f"more than one column is called {name!r}. Rename all but one."
                    raise InputError(problem).at(file.header_place)
            if isinstance(file, FrameFile) and file.labelled:
                file.use_labels(self.labelled or ())
        share_types(self.files, [name for name, kind in kinds.items() if kind not in NUMERIC])
        for file in self.files:
            begun = self._head_start and self._head_start.parts(file, kinds)
            for part in begun or file.parts(kinds, self.portable):
                starts = self._rows_before if numbered else None
                parts.append(partial(counted_part, part, id(self), len(parts), starts))
        return [numbered_in_turn(parts)] if numbered and self._rows_before is None else parts

    def _is_label(self, name: str) -> bool:
        return name in self.usage.labels and name not in self.usage.values

    def _delivered(self, name: str) -> Kind:
        """Whole numbers that serve only as labels stay as they were typed."""
        kind, whole = self.kinds[name], name in self._coded or name not in self._fractional
        return "code" if kind in NUMERIC and whole and self._is_label(name) else kind

    def tally(self, ledger: Ledger) -> None:
        """Take in the row counts and the files' findings of a complete pass."""
        self._rows_before, self.rows = {}, 0
        for position, rows in ledger[id(self)]:
            self._rows_before[position] = self.rows
            self.rows += rows
        self.footers = ledger.get("footers", [])
        for name in self.files[0].decimal_labels:
            if spellings := ledger.get(("spellings", name)):
                spellings.refuse_rivals(name)
        choices_made = []
        if self.labelled:
            choices_made.append(f"value labels used for {listed(self.labelled, 5)}")
        if self.options.missing_in:
            codes = {key: [f"{c:.15g}" for c in own] for key, own in self.options.missing_in}
            choices_made.append(f"counted as missing: {flow_mapping(codes)[1:-1]}")
        for file, notes in zip(self.files, self._notes, strict=True):
            file.notes = [*notes, *file.findings(ledger), *choices_made]

    def audit(self, ledger: Ledger) -> None:
        if id(self) in ledger:
            self.tally(ledger)
            if suspects := ledger["extremes"].suspects(self.options):
                self._refuse(suspects)

    def _refuse(self, suspects: Sequence[Suspect]) -> None:
        """Read the first suspect's column again, so as to stop at its line."""
        first = suspects[0]
        for file in self.files:
            file.sought = first.column, first.value, first.problem(suspects, self.options)
        try:
            for part in self.file_parts([first.column]):
                for piece in part():
                    piece({})
        finally:
            for file in self.files:
                file.sought = None
        raise InputError("the data changed while they were being read.")


class Unkept(Dataset):
    """The files themselves, bypassing the copy in memory."""

    def __init__(self, source: FileSource) -> None:
        self.source, self.kinds = source, source.kinds
        self.size_hint, self.portable = source.size_hint, source.portable

    def parts(self, columns: Sequence[str], grouped: bool = False) -> list[Part]:
        return self.source.file_parts(columns)

    def audit(self, ledger: Ledger) -> None:
        self.source.audit(ledger)
