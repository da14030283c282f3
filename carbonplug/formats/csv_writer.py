"""Writes large tables as CSV, with numbers at full precision and users' text kept as text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import msgspec
import numpy as np

Column: TypeAlias = np.ndarray[Any, Any] | Sequence[str]
"""Numbers as an array, in which NaN or None is a missing value, or text as a list."""
Table: TypeAlias = Mapping[str, Column]

_CHUNK_ROWS = 2048  # few enough to stay in the processor's cache
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEED_QUOTES = '",\r\n'
_AWKWARD = ('"', ",", "\\", "|=", "|+", "|-", "|@")
_GAP = "\x7f"
_NUMBER = re.compile(r"[-+]\d+\.?\d*")


def csv_chunks(table: Table, missing: str = "") -> Iterator[bytes]:
    """`missing` has at most four letters."""
    yield (",".join(map(_cell, table)) + "\n").encode()
    columns = list(table.values())
    for start in range(0, len(columns[0]), _CHUNK_ROWS):
        yield _rows([column[start : start + _CHUNK_ROWS] for column in columns], missing.encode())


def _rows(columns: list[Column], missing: bytes) -> bytes:
    """A JSON encoder prints numbers several times faster than `csv`, so the rows are cut from one JSON list.

    Text that JSON would escape, or that needs care in CSV, is left as a gap and filled in at the end.
    Whole floats are slow to print, so 12.0 goes as 1200 and then gets its point, and 0.0 as 100.
    Whatever is to be dropped becomes a quote, so that one pass removes it all.
    """
    width, height = len(columns), len(columns[0])
    cells: list[Any] = [_GAP] * (width * height)
    awkward, whole, with_missing = [], [], []
    for position, column in enumerate(columns):
        if isinstance(column, np.ndarray) and _is_whole(column):
            cells[position::width] = ((column + (column == 0)).astype(np.int64) * 100).tolist()
            whole.append((position, column == 0))
        elif isinstance(column, np.ndarray):
            cells[position::width] = column.tolist()
            if column.dtype == object or not np.isfinite(column).all():
                with_missing.append(position)
        elif _is_plain(column):
            cells[position::width] = column
        else:
            awkward.append(column)
    text = bytearray()
    msgspec.json.Encoder().encode_into(cells, text)
    text[0], text[-1] = b'",'
    characters = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(characters == ord(",")).reshape(height, width)
    characters[ends[:, -1]] = ord("\n")
    for position, zeros in whole:
        characters[ends[:, position] - 2] = ord(".")
        characters[ends[zeros, position] - 3] = ord("0")
    for position in with_missing:
        nulls = ends[characters[ends[:, position] - 1] == ord("l"), position]
        for offset, character in enumerate(missing.ljust(4, b'"'), -4):
            characters[nulls + offset] = character
    rows = bytes(text).replace(b'"', b"")
    if not awkward:
        return rows
    fills = [_cell(text).encode(errors="replace") for row in zip(*awkward, strict=True) for text in row]
    return b"".join(chain.from_iterable(zip(rows.split(_GAP.encode()), [*fills, b""], strict=True)))


def _is_whole(column: np.ndarray[Any, Any]) -> bool:
    return bool(column.dtype == float and abs(column).max() < 1e15 and (column == np.rint(column)).all())


def _is_plain(column: Sequence[str]) -> bool:
    joined = "|" + "|".join(column)
    return joined.isprintable() and not any(mark[-1] in joined and mark in joined for mark in _AWKWARD)


def _cell(text: str) -> str:
    if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text):
        text = "'" + text  # a spreadsheet would run it as a formula
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in _NEED_QUOTES) else text
