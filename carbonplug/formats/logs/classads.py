"""HTCondor's ClassAds as its tools print them: `-long`, `-json`, `-jsonl`, or a table from `-af`.

Attribute names ignore letter case. An expression is not evaluated, and counts as undefined.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, repeat
from typing import Any

import msgspec
import numpy as np

from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.json_values import checked, decode, is_json
from carbonplug.formats.table import Column, read_table
from carbonplug.model.units import LONGEST_SECONDS, Floats

LONG_FORM = r"(?m)^[ \t]*\w+ = \S"

_CHUNK_ADS = 2000
_HEAD_BYTES = 4096
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_STRING = re.compile(r'"((?:[^"\\]|\\.)*\\?)"')
_NO_TEXT = ("undefined", "error", "None")


class Ads:
    """The attributes of many ads, as columns."""

    def __init__(self, count: int, column: Callable[[str], Cells | list[Any] | None], file: File) -> None:
        self.count = count
        self._column, self._file = column, file

    def __contains__(self, name: str) -> bool:
        return self._column(name) is not None

    def cells(self, name: str) -> Cells:
        column = self._column(name)
        if isinstance(column, Cells):
            return column
        texts = [""] * self.count if column is None else list(map(_text, column))
        return Cells(name, texts, lambda row: f"{self._file.name}: ad {row + 1}")

    def texts(self, name: str) -> list[str]:
        """Empty where it is undefined."""
        if name not in self:
            return [""] * self.count
        return self.cells(name).parsed(lambda text: "" if text in _NO_TEXT else text, "")

    def require_no_thousands_point(self, *names: str) -> None:
        """Only a table can have been through a spreadsheet."""
        for column in map(self._column, names):
            if isinstance(column, Cells):
                column.require_no_thousands_point()

    def numbers(self, name: str, least: float = 0, most: float = LONGEST_SECONDS) -> Floats:
        """NaN where it is undefined."""
        column = self._column(name)
        if column is None:
            return np.full(self.count, np.nan)
        numbers = None
        if isinstance(column, list) and set(map(type, column)) <= {int, float, type(None)}:
            with suppress(OverflowError):
                numbers = np.array(column, float)
        if numbers is None:
            numbers = self.cells(name).numbers(blanks=True)
        if (outside := (numbers < least) | (numbers > most)).any():
            raise self.cells(name).error(int(outside.argmax()), f"which is not from {least:g} to {most:g}.")
        return numbers


def read_ads(file: File, wanted: Sequence[str], names: Sequence[str] = (), free_text: str = "") -> Ads:
    """The `wanted` attributes. The first marks a table's header, or `names` are its columns."""
    head = file._replace(data=file.data[:_HEAD_BYTES]).text.lstrip()
    if not names and is_json(file):
        return _gathered(file, _json_ads(file, head), wanted)
    if not names and re.search(LONG_FORM, head):
        return _gathered(file, _long_ads(file, wanted), wanted)
    columns = [Column(name, required=not position) for position, name in enumerate(wanted)]
    table = read_table(file, columns, names=names, free_text=Column(free_text or wanted[0]))
    present = {column.name: table[column] for column in columns if column in table}
    return Ads(len(table), present.get, file)


def _text(value: object) -> str:
    return "" if value is None or (text := str(value)).startswith("/Expr(") else text


def _gathered(file: File, ads: Iterator[dict[str, Any]], wanted: Sequence[str]) -> Ads:
    """Only a few whole ads are held at once, since each may have hundreds of attributes."""
    proper = {name.lower(): name for name in wanted}
    columns: dict[str, list[Any]] = {}
    count = 0
    while chunk := list(islice(ads, _CHUNK_ADS)):
        found: dict[str, list[Any]] = {}
        for spelling in sorted(set().union(*chunk)):
            if name := proper.get(spelling.lower()):
                values = list(map(dict.get, chunk, repeat(spelling)))
                if name in found:
                    values = [b if a is None else a for a, b in zip(found[name], values, strict=True)]
                found[name] = values
        for name in columns.keys() | found.keys():
            if name not in columns:
                columns[name] = [None] * count
            columns[name] += found.get(name) or [None] * len(chunk)
        count += len(chunk)
    return Ads(count, columns.get, file)


def _json_ads(file: File, head: str) -> Iterator[dict[str, Any]]:
    text, head = file.text, head.replace("\r", "\n")
    text = text if "\n" in text else text.replace("\r", "\n")
    text = re.sub(r"\n\](\s+)\[(?=\s*\{)", r"\n,\1", text)  # where two dumps were joined
    parts: Iterable[tuple[int, str | msgspec.Raw]]
    if re.match(r"\{.*\}[ \t\r]*$", head.partition("\n")[0]) or (head[:1] == "{" and "\n" not in head):
        parts = ((line, part) for line, part in enumerate(text.split("\n"), 1) if part and not part.isspace())
    else:
        try:
            parts = zip(
                repeat(1),
                msgspec.json.decode(text if head[:1] == "[" else f"[{text}]", type=list[msgspec.Raw]),
            )
        except (msgspec.DecodeError, RecursionError):
            parts = [(1, text)]
    decoder = msgspec.json.Decoder(dict[str, Any])
    for line, part in parts:
        try:
            yield decoder.decode(part)
        except (msgspec.DecodeError, RecursionError):  # the slower way names the fault
            spelt = part if isinstance(part, str) else bytes(part).decode()
            yield checked(decode(file, spelt, line), dict[str, Any], f"{file.name}:{line}: an ad")


def _long_ads(file: File, wanted: Sequence[str]) -> Iterator[dict[str, Any]]:
    """An ad ends at an empty line, or at a line of stars in the history file itself."""
    lower = {name.lower() for name in wanted}
    literals: dict[str, Any] = {}
    ad: dict[str, Any] = {}
    for number, line in enumerate(file.text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        name, equals, value = line.partition("=")
        if equals and (key := name.strip().lower()) in lower:
            if key in ad:
                raise file.error(f"sets {name.strip()} again. Put an empty line between ads.", number)
            if value not in literals:
                literals[value] = _literal(value.strip())
            ad[key] = literals[value]
        elif ad and (not line.strip() or line.startswith("***")):
            yield ad
            ad = {}
    if ad:
        yield ad


def _literal(text: str) -> float | str | None:
    """In this form, a backslash escapes only a quote."""
    if _NUMBER.fullmatch(text):
        return int(text) if text.isdigit() and len(text) < 19 else float(text)
    if match := _STRING.fullmatch(text):
        return match[1].replace('\\"', '"')
    return text if text.lower() in ("true", "false") else None
