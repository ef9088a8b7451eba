"""A text file as UTF-8 bytes, in blocks of whole records."""

from __future__ import annotations

import codecs
import csv
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy from charset_normalizer import from_bytes

from eigenspec.errors import InputError
from eigenspec.reading.blocks import record_end
from eigenspec.wording import listed

# The first that fits is right. Ranked by plausibility, UTF-8 that is full of signs loses.
ENCODINGS = ["utf_16", "utf_8", "cp1252"]
DETECTED_BYTES = 1 << 22
ARROW_CODECS = (".gz", ".bz2", ".zst")
# The share of each block that is held back, so that the last one has the whole footer.
TAIL_SHARE = 32
# A quote that is open for this many blocks will never close.
LONGEST_RECORD = 8


@dataclass(frozen=True)
class TextStream:
    path: Path
    encoding: str = "utf-8"
    # The file to read inside a zip archive.
    member: str | None = None
    # What a reader plugin made of the file.
    content: bytes | None = None

    @property
    def compressed(self) -> bool:
        return self.content is None and self.path.suffix.lower() in (*ARROW_CODECS, ".xz", ".zip")

    @property
    def seekable(self) -> bool:
        return self.encoding == "utf-8" and not self.compressed

    def raw(self) -> Any:
        suffix = self.path.suffix.lower()
        if self.content is not None:
            return io.BytesIO(self.content)
        if suffix in ARROW_CODECS:
            codec = pa.Codec.detect(f"table{suffix}").name
            return pa.input_stream(self.path, codec)
        if suffix != ".zip":
            return lzma.open(self.path) if suffix == ".xz" else self.path.open("rb")
        with zipfile.ZipFile(self.path) as archive:
            return archive.open(self._chosen(archive.namelist()))

    def _chosen(self, members: list[str]) -> str:
        files = [n for n in members if not n.endswith("/") and not Path(n).name.startswith(".")]
        tables = [name for name in files if name.lower().endswith((".csv", ".tsv"))] or files
        if self.member in files or (self.member is None and len(tables) == 1):
            return self.member or tables[0]
        raise InputError(
            f"the archive holds {listed(map(repr, files)) or 'nothing'}. Name the table with "
            "`sheet:` under `data`."
        )

    def open(self, start: int = 0) -> Any:
        stream = self.raw()
        if self.seekable:
            stream.seek(start)
            return stream
        if self.encoding != "utf-8":
            stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), self.encoding, "utf-8")
        stream.read(start)
        return stream

    def decoded(self, encoding: str | None) -> TextStream:
        """In the stated encoding, or else the one that the file's start shows."""
        encoding = encoding or self._detected()
        try:
            "".encode(encoding)
        except LookupError, ValueError:
            raise InputError(
                f"{encoding!r} is not a text encoding. Try `encoding: windows-1252`.", "encoding"
            ) from None
        return replace(self, encoding=codecs.lookup(encoding).name.replace("ascii", "utf-8"))

    def _detected(self) -> str:
        with self.raw() as stream:
            head = stream.read(DETECTED_BYTES)
        # Cut between lines, so as not to cut a character.
        if len(head) == DETECTED_BYTES and b"\0" not in head:
            head = head[: head.rfind(b"\n") + 1] or head
        fitting = from_bytes(
            head, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        if not fitting:
            raise InputError(
                "this is not UTF-8, UTF-16 or Windows-1252 text. Name its `encoding:` under `data`."
            )
        return min((match.encoding for match in fitting), key=ENCODINGS.index)

    def blocks(
        self, start: int, stop: int | None, size: int, newline: bytes, separator: str
    ) -> Iterator[tuple[int, bytearray, bool]]:
        """Each block's offset, its bytes, and whether it is the last."""
        carried = bytearray()
        with self.open(start) as stream:
            while True:
                left = size if stop is None else min(size, stop - start - len(carried))
                block = bytearray(len(carried) + left)
                block[: len(carried)] = carried
                with memoryview(block) as view:
                    read = stream.readinto(view[len(carried) :])
                if read < size:
                    del block[len(carried) + read :]
                    yield start, block, True
                    return
                end = block.rfind(newline, 0, len(block) - size // TAIL_SHARE) + 1
                runaway = len(block) > LONGEST_RECORD * size
                cut = end if runaway else record_end(block, end, newline, separator)
                carried = block[cut:]
                del block[cut:]
                if cut:
                    yield start, block, False
                start += cut

    def line_at(self, offset: int, newline: bytes) -> int:
        """How many lines end before `offset`."""
        lines = 0
        with self.open() as stream:
            while offset and (block := stream.read(min(offset, DETECTED_BYTES))):
                lines, offset = lines + block.count(newline), offset - len(block)
        return lines


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong in reading a text file into a message that names it."""
    try:
        yield
    except InputError as error:
        error.at(str(path))
        raise
    except UnicodeError as error:
        problem = f"cannot decode the text ({error}). Name its `encoding:` under `data`."
        raise InputError(problem).at(str(path)) from None
    # zipfile raises RuntimeError for an archive with a password.
    except (OSError, EOFError, RuntimeError, csv.Error, lzma.LZMAError, zipfile.BadZipFile,
            zlib.error) as error:  # fmt: skip
        raise InputError(f"cannot read the file ({error}).").at(str(path)) from None
