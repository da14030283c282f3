"""Where a table starts, and what separates its cells."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from carbonplug.formats.files import File
from carbonplug.formats.table.columns import Column
from carbonplug.formats.table.lines import ALIGNED, SPACED, cells_of, is_datum, is_filler

_SEPARATORS = ("\t", ";", "|", ",", ALIGNED, SPACED)
_UNIT = r"(?i)[(\[].*[)\]]|%|-|m?s|min|h|utc|[kmg]?(g|w|wh|j|i?b)|.*\w{2}/\w+|g/\w+|y{4}.*"
_HEAD_LINES = 60
"""The table must start within this many lines that are not empty."""
_Heads = dict[str, list[tuple[int, list[str]]]]
"""For each separator, the number and cells of the first lines."""


class Start(NamedTuple):
    separator: str
    header: list[str]
    line: int
    """How many lines come before the rows."""
    units: Sequence[str] = ()
    title: Sequence[str] = ()


def find_start(
    file: File,
    lines: list[str],
    columns: Sequence[Column],
    names: Sequence[str],
    by_shape: bool,
    any_separator: bool,
) -> Start:
    separators = (*_own_separator(lines), *_SEPARATORS) if any_separator else _SEPARATORS
    heads = {separator: list(_head(lines, separator)) for separator in separators}
    start = _named(file, heads, names) if names else _by_header(heads, columns)
    if by_shape and (start is None or len(start.separator) > 1):
        shaped = _by_shape(heads)
        if start is None or (shaped and len(shaped.separator) == 1 and any(shaped.header)):
            start = shaped  # unknown headings may hold known words
    if start is None:
        raise file.error(_no_header(heads, columns))
    _check_one_separator(file, start, columns)
    units, title = _units(heads[start.separator], start), lines[: max(0, start.line - any(start.header))]
    return start._replace(line=start.line + bool(units), units=units, title=title)


def _head(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if not is_filler(line))
    return ((number, cells_of(line, separator)) for number, line in islice(filled, _HEAD_LINES))


def _own_separator(lines: list[str]) -> list[str]:
    """The most frequent unusual symbol, if it stands several times in a line."""
    head = lines[:_HEAD_LINES]
    symbols = Counter(re.findall(r"""[^\w \t,;|"'.:=/\\+*%()\[\]-]""", "".join(head)))
    return [symbol for symbol, count in symbols.most_common(1) if count >= 2 * sum(map(bool, head))]


def _named(file: File, heads: _Heads, names: Sequence[str]) -> Start:
    """The separator gives most rows a cell for each name. It may also end them."""
    fitting = {
        separator: [line for line, row in rows if len(row) >= len(names) and row[len(names) :] in ([], [""])]
        for separator, rows in heads.items()
    }
    separator = max(fitting, key=lambda each: len(fitting[each]))
    if 2 * len(fitting[separator]) < len(heads[separator]):
        widths = (Counter(len(row) for _, row in rows).most_common(1)[0][0] for rows in heads.values())
        raise file.error(
            f"has rows of {max(widths)} cells, but {len(names)} columns are named. Name each, in order."
        )
    ended = all(len(row) > len(names) for line, row in heads[separator] if line in fitting[separator])
    return Start(separator, [*names, ""] if ended else list(names), 0)


def _found(row: list[str], columns: Sequence[Column]) -> list[Column]:
    headings = [cell for cell in row if cell and not cell[0].isdigit()]
    return [column for column in columns if any(map(column.matches, headings))]


def _by_header(heads: _Heads, columns: Sequence[Column]) -> Start | None:
    """The line above the data that names the most columns. Spaces separate only if nothing else does."""
    best, most, required = None, 0, [column for column in columns if column.required]
    for separator, rows in heads.items():
        if best and len(separator) > 1:
            break
        for position, (line, row) in enumerate(rows):
            if sum(map(is_datum, row)) > 1:
                break
            found = _found(row, columns)
            complete = len(row) >= len(required) and all(column in found for column in required)
            below = rows[position + 1 :]
            splits_rows = len(row) == 1 or not below or any(len(cells) > 1 for _, cells in below)
            if complete and splits_rows and len(found) > most:
                best, most = Start(separator, row, line), len(found)
    return best


def _by_shape(heads: _Heads) -> Start | None:
    data = {each: [sum(map(is_datum, row)) > 1 for _, row in rows] for each, rows in heads.items()}
    separator = max(data, key=lambda each: sum(data[each]))
    if not any(data[separator]):
        return None
    rows, first = heads[separator], data[separator].index(True)
    width = len(rows[first][1])
    while first and is_datum(rows[first - 1][1][0]):
        first -= 1
    above = rows[first - 1][1] if first else []
    is_header = len(above) >= max(2, width - 1) and any(above[1:])
    return Start(separator, above if is_header else [""] * width, rows[first][0] - 1)


def _no_header(heads: _Heads, columns: Sequence[Column]) -> str:
    rows = [row for rows in heads.values() for _, row in rows]
    if not rows:
        return "is empty. Export it again."
    found = max((_found(row, columns) for row in rows), key=len)
    missing = [column.name for column in columns if column.required and column not in found]
    wanted = ",".join(column.name for column in columns if column.required)
    problem = f"has no column {', '.join(missing)}" if missing else "holds no table"
    return f'{problem}. It needs a header such as "{wanted}", then one line for each row.'


def _check_one_separator(file: File, start: Start, columns: Sequence[Column]) -> None:
    """A column that a spreadsheet adds to rows which it did not split would hide the last of their own."""
    last = start.header[-1]
    joined = re.fullmatch(r'[^\s,;(\[]+([,;])"?[^\W\d].*', last)
    if joined and start.separator in ("|", ALIGNED, SPACED) and not _found([last], columns):
        raise file.error(
            f'the heading "{last}" holds a "{joined[1]}", which does not separate the other columns. '
            "Use one separator throughout, or rename the column.",
            start.line,
        )


def _units(head: list[tuple[int, list[str]]], start: Start) -> list[str]:
    """The row below the header, if it holds nothing but units."""
    row = dict(head).get(start.line + 1, [])
    return row if all(re.fullmatch(_UNIT, cell) and not is_datum(cell) for cell in row if cell) else []
