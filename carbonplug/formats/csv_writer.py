"""Writes large tables as CSV, with numbers at full precision and users' text kept as text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeAlias

import msgspec
import numpy as np

Column: TypeAlias = np.ndarray[Any, Any] | Sequence[str]
"""Numbers as an array, in which NaN is a missing value, or text as a list."""
Table: TypeAlias = Mapping[str, Column]

_CHUNK_ROWS = 8192
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEED_QUOTES = '",\r\n'
_RISKY = (*_NEED_QUOTES, *("\0" + start for start in _FORMULA_STARTS))
_NUMBER = re.compile(r"[-+]\d+\.?\d*")


def csv_chunks(table: Table, missing: str = "") -> Iterator[bytes]:
    yield (",".join(map(_cell, table)) + "\n").encode()
    columns = list(table.values())
    for start in range(0, len(columns[0]), _CHUNK_ROWS):
        chunk = [column[start : start + _CHUNK_ROWS] for column in columns]
        fields: list[Sequence[str]] = []
        for numeric, group in groupby(chunk, lambda column: isinstance(column, np.ndarray)):
            neighbours = list(group)
            fields += [_numbers(neighbours, missing)] if numeric else map(_texts, neighbours)
        yield ("\n".join(map(",".join, zip(*fields, strict=True))) + "\n").encode(errors="replace")


def _numbers(columns: list[Any], missing: str) -> list[str]:
    """Neighbouring columns, joined row by row. A JSON encoder prints floats much faster than repr."""
    cells: list[float] = [0.0] * (len(columns) * len(columns[0]))
    for position, column in enumerate(columns):
        cells[position :: len(columns)] = column.tolist()
    text = bytearray()
    msgspec.json.Encoder().encode_into(cells, text)
    characters = np.frombuffer(text, np.uint8)
    characters[np.flatnonzero(characters == ord(","))[len(columns) - 1 :: len(columns)]] = ord("\n")
    return text[1:-1].decode().replace("null", missing).split("\n")


def _texts(column: Any) -> Sequence[str]:
    joined = "\0" + "\0".join(column)
    return list(map(_cell, column)) if any(mark in joined for mark in _RISKY) else column


def _cell(text: str) -> str:
    if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text):
        text = "'" + text  # a spreadsheet would run it as a formula
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in _NEED_QUOTES) else text
