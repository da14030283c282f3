"""One line of a table, cut into cells."""

import csv
import re
from collections.abc import Iterable, Iterator

from carbonplug.formats.times import is_date

ALIGNED = r"\s{2,}"
SPACED = r"(?!(?<=\d) \d\d?:\d\d)\s+"  # any space but that between a date and its time


def is_datum(cell: str) -> bool:
    """Whether a cell holds a number, a time or a date, and so cannot be a heading or a remark."""
    cell = cell.strip()
    if not any(map(str.isdigit, cell)):
        return False
    return bool(re.fullmatch(r"[-+]?[\d.,:' \xa0\u202f]+([eE][-+]?\d+)?", cell)) or is_date(cell)


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if len(separator) > 1:
        return split((re.sub(separator, "\t", _unwrapped(line)) for line in lines), "\t")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _unwrapped(line: str) -> str:
    """A spreadsheet takes a row with spaces for one cell, and may save it in quotes or before empty cells."""
    line = line.strip().rstrip(",;")
    return line[1:-1].strip() if line[:1] == '"' and line.find('"', 1) == len(line) - 1 else line


def cells_of(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(split([line[: csv.field_size_limit()]], separator), [])]


def is_filler(text: str) -> bool:
    """Whether a line holds only separators and rules."""
    return not text.strip(' \t,;|"-=+:\x1a')
