"""Work on the bytes of a block of text, before the parser sees them."""

from __future__ import annotations

import re
from bisect import bisect_right

import numpy as np

QUOTE, SPACE, TAB, CR, LF = b'" \t\r\n'

Block = bytes | bytearray


def _quote_patterns(separator: str) -> tuple[bytes, bytes]:
    """Anything but a cell that spans lines; and such a cell."""
    edge = re.escape(separator).encode() + rb"\r\n"
    inch_mark = rb'(?<=[^%s])"' % edge
    short = rb'"(?:[^"\r\n]++|"")*+"'
    # Two stray quotes on different lines must not pass for one long cell.
    long = rb'"(?:[^"]++|"")*+"(?= *(?:[%s]|\Z))' % edge
    return rb'[^"]++|%s|%s' % (inch_mark, short), long


def open_quote(block: Block, end: int, separator: str) -> int | None:
    """Where a quote opens a cell that does not close before `end`."""
    match = re.compile(rb"(?:%s|%s)*+" % _quote_patterns(separator)).match(block, 0, end)
    return match.end() if match and match.end() < end else None


def _long_cell_edges(block: Block, separator: str) -> list[int]:
    """Where each cell that spans lines opens and closes."""
    pattern, edges = re.compile(rb"(?:%s)*+(%s)" % _quote_patterns(separator)), [0]
    while match := pattern.match(block, edges[-1]):
        edges += match.span(1)
    return edges[1:]


def record_end(block: Block, end: int, newline: bytes, separator: str) -> int:
    """`end`, which is a line's end, or an earlier one if it falls inside a quoted cell."""
    if b'"' not in block or not np.count_nonzero(np.frombuffer(block, np.uint8, end) == QUOTE) % 2:
        return end
    while (opening := open_quote(block, end, separator)) is not None:
        end = block.rfind(newline, 0, opening) + 1
    return end


def line_count(block: Block, newline: bytes) -> int:
    ends = np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord(newline))
    return int(ends) + bool(block)


def has_stray_ends(block: Block, newline: bytes) -> bool:
    """Whether the parser sees ends of lines besides the file's own, as in CR CR LF."""
    if newline == b"\r" or CR not in block:
        return newline == b"\r" and LF in block
    view = np.frombuffer(block, np.uint8)
    return bool(((view[:-1] == CR) & (view[1:] != LF)).any() or view[-1] == CR)


def without_blank_lines(block: Block, newline: bytes, separator: str) -> tuple[Block, int]:
    """The block without lines that hold only separators, and how many went."""
    view = np.frombuffer(block, np.uint8)
    starts = np.append(0, np.flatnonzero(view[:-1] == ord(newline)) + 1)
    vacant = np.zeros(256, bool)
    vacant[[QUOTE, SPACE, TAB, CR, LF, ord(separator)]] = True
    if not len(view):
        return block, 0
    first, second = view[starts], view.take(starts + 1, mode="clip")
    suspects = starts[(first == ord(newline)) | (vacant[first] & vacant[second])]
    filler = re.escape(separator.encode() + b" \t\r".replace(newline, b""))
    blank = re.compile(rb'(?:[%s]++|"")*+(?:%s|\Z)' % (filler, newline))
    spans = [match.span() for at in suspects.tolist() if (match := blank.match(block, at))]
    if spans and QUOTE in block:
        quoted = _long_cell_edges(block, separator)
        spans = [span for span in spans if not bisect_right(quoted, span[0]) % 2]
    if spans:
        edges = iter([0, *(edge for span in spans for edge in span), len(block)])
        block = b"".join(block[start:stop] for start, stop in zip(edges, edges, strict=True))
    return block, len(spans)


def unpadded(block: Block, separator: str) -> bytes:
    """Without the spaces around cells. Where spaces separate cells, one of each run stays."""
    view = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    space = view == SPACE
    if separator == " " and TAB in block:
        space |= view == TAB
        view = np.where(space, SPACE, view)
    if QUOTE in block:
        space &= ~np.logical_xor.accumulate(view == QUOTE)
    changes = np.flatnonzero(space[1:] != space[:-1])
    before, last = changes[::2], changes[1::2]
    edge = np.zeros(256, bool)
    edge[[CR, LF] if separator == " " else [CR, LF, ord(separator)]] = True
    inner = ~(edge[view[before]] | edge[view[last + 1]])
    if separator == " ":
        space[last[inner]] = False
    else:
        toggles = np.zeros_like(space)
        toggles[before[~inner] + 1] = toggles[last[~inner] + 1] = True
        space = np.logical_xor.accumulate(toggles)
    return view[~space][1:-1].tobytes()
