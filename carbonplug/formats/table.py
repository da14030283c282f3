"""The reader of delimited tables, as programs export them and as people and spreadsheets save them.

    NODE, CORES = Column("node", "host(name)?"), Column("cores", required=False)
    table = read_table(file, [NODE, CORES])
    table[NODE].text(), table[CORES].numbers(blanks=True)

`times.parse_times` reads a column of dates.
"""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice, repeat
from sys import intern
from typing import NamedTuple

from carbonplug.formats.cells import Cells, decimal_mark
from carbonplug.formats.context import Context
from carbonplug.formats.files import File
from carbonplug.formats.times import is_date

_ALIGNED = r"\s{2,}"
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A\b)")  # but not a spreadsheet's #DIV/0! or #N/A
_SPACED = r"(?!(?<=\d) \d\d?:\d\d)\s+"  # any space but that between a date and its time
_SEPARATORS = ("\t", ";", "|", ",", _ALIGNED, _SPACED)
_UNIT = r"(?i)[(\[].*[)\]]|%|-|m?s|min|h|utc|[kmg]?(g|w|wh|j|i?b)|.*\w{2}/\w+|g/\w+|y{4}.*"
_CHUNK_ROWS = 200
_HEAD_LINES = 60
"""The table must start within this many lines that are not empty."""


class Column(NamedTuple):
    name: str
    aliases: str = ""
    """A regular expression for its other headings, as `simplified` spells them."""
    required: bool = True

    def matches(self, heading: str) -> bool:
        simple = simplified(heading)
        if simple.replace(" ", "") == simplified(self.name).replace(" ", ""):
            return True
        return bool(self.aliases and re.fullmatch(self.aliases, simple))


UNITS, ZONES = Column("unit", "units|uom|einheit"), Column("timezone", "tz")
"""Columns that tell how to read the others."""


@lru_cache(maxsize=4096)
def simplified(heading: str) -> str:
    """A heading as lower-case words: `Carbon_Intensity (gCO₂/kWh)` gives `carbon intensity gco2 kwh`."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", heading.casefold()))
    return " ".join(re.findall(r"[^\W_]+|%", bare))


@dataclass(frozen=True)
class Table:
    file: File
    header: list[str]
    """Empty strings if the table has no header."""
    columns: list[Sequence[str]]
    lines: Sequence[int]
    """The line of each row."""
    units: Sequence[str] = ()
    """The cells of a row of units below the header. They become part of the names of `Cells`."""
    context: Context = field(default_factory=Context)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: Column) -> bool:
        return bool(self.positions(column))

    def __getitem__(self, column: Column | int) -> Cells:
        """A column by description or position. One that the table lacks has empty cells."""
        if isinstance(column, int):
            name, raw = self.header[column] or f"column {column + 1}", self.columns[column]
            if column < len(self.units) and self.units[column]:
                name = f"{name} ({self.units[column].strip('()[]')})"
        elif positions := self.positions(column):
            return self[positions[0]]
        else:
            name, raw = column.name, [""] * len(self)
        return Cells(name, raw, lambda row: f"{self.file.name}:{self.lines[row]}", self._mark, self.context)

    def positions(self, column: Column) -> list[int]:
        return [position for position, heading in enumerate(self.header) if column.matches(heading)]

    @cached_property
    def _mark(self) -> str | None:
        return decimal_mark(cell for column in self.columns for cell in column[:50] if "," in cell) or (
            decimal_mark(cell for column in self.columns for cell in column[:50] if "." in cell)
        )


class _Start(NamedTuple):
    separator: str
    header: list[str]
    line: int
    """How many lines come before the rows."""


def read_table(
    file: File,
    columns: Sequence[Column],
    *,
    names: Sequence[str] = (),
    by_shape: bool = False,
    free_text: Column | None = None,
) -> Table:
    """The table whose header holds the required `columns`.

    `names` is the header of a file that has none. With `by_shape`, a table without those headings starts at
    its first row of numbers or dates, and its header is whatever stands above that row.

    `free_text` is for programs that separate cells by any symbol and quote nothing. It is the column that may
    hold the separator, and so takes the cells that a row has too many.
    """
    text = file.text
    if "\0" in text:
        raise file.error("is not UTF-8 text. Save it as CSV UTF-8, or unpack it if it is an archive.")
    text = text.replace("\n\ufeff", "\n")  # where files with a BOM were joined
    lines = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n").split("\n")
    separators = (*_own_separator(lines), *_SEPARATORS) if free_text else _SEPARATORS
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
    start = start._replace(line=start.line + bool(units))
    body = _without_notes(lines[start.line :], start.separator)
    table = _regular(file, start, body) or _irregular(file, start, body, free_text)
    if not len(table):
        raise file.error("has no rows below its header. Export it again.")
    row_units, zones = (table[column].raw if column in table else () for column in (UNITS, ZONES))
    return replace(table, units=units, context=Context(title, row_units, zones, start.separator == ";"))


def is_datum(cell: str) -> bool:
    """Whether a cell holds a number, a time or a date, and so cannot be a heading or a remark."""
    cell = cell.strip()
    if not any(map(str.isdigit, cell)):
        return False
    return bool(re.fullmatch(r"[-+]?[\d.,:' \xa0\u202f]+([eE][-+]?\d+)?", cell)) or is_date(cell)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if len(separator) > 1:
        return _split((re.sub(separator, "\t", _unwrapped(line)) for line in lines), "\t")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _unwrapped(line: str) -> str:
    """A spreadsheet takes a row with spaces for one cell, and may save it in quotes or before empty cells."""
    line = line.strip().rstrip(",;")
    return line[1:-1].strip() if line[:1] == '"' and line.find('"', 1) == len(line) - 1 else line


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(_split([line[: csv.field_size_limit()]], separator), [])]


def _is_filler(text: str) -> bool:
    """Whether a line holds only separators and rules."""
    return not text.strip(' \t,;|"-=+:\x1a')


_Heads = dict[str, list[tuple[int, list[str]]]]
"""For each separator, the number and cells of the first lines."""


def _head(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if not _is_filler(line))
    return ((number, _cells(line, separator)) for number, line in islice(filled, _HEAD_LINES))


def _own_separator(lines: list[str]) -> list[str]:
    """The most frequent unusual symbol, if it stands several times in a line."""
    head = lines[:_HEAD_LINES]
    symbols = Counter(re.findall(r"""[^\w \t,;|"'.:=/\\+*%()\[\]-]""", "".join(head)))
    return [symbol for symbol, count in symbols.most_common(1) if count >= 2 * sum(map(bool, head))]


def _named(file: File, heads: _Heads, names: Sequence[str]) -> _Start:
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
    return _Start(separator, [*names, ""] if ended else list(names), 0)


def _found(row: list[str], columns: Sequence[Column]) -> list[Column]:
    headings = [cell for cell in row if cell and not cell[0].isdigit()]
    return [column for column in columns if any(map(column.matches, headings))]


def _by_header(heads: _Heads, columns: Sequence[Column]) -> _Start | None:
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
                best, most = _Start(separator, row, line), len(found)
    return best


def _by_shape(heads: _Heads) -> _Start | None:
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
    return _Start(separator, above if is_header else [""] * width, rows[first][0] - 1)


def _no_header(heads: _Heads, columns: Sequence[Column]) -> str:
    rows = [row for rows in heads.values() for _, row in rows]
    if not rows:
        return "is empty. Export it again."
    found = max((_found(row, columns) for row in rows), key=len)
    missing = [column.name for column in columns if column.required and column not in found]
    wanted = ",".join(column.name for column in columns if column.required)
    problem = f"has no column {', '.join(missing)}" if missing else "holds no table"
    return f'{problem}. It needs a header such as "{wanted}", then one line for each row.'


def _check_one_separator(file: File, start: _Start, columns: Sequence[Column]) -> None:
    """A column that a spreadsheet adds to rows which it did not split would hide the last of their own."""
    last = start.header[-1]
    joined = re.fullmatch(r'[^\s,;(\[]+([,;])"?[^\W\d].*', last)
    if joined and start.separator in ("|", _ALIGNED, _SPACED) and not _found([last], columns):
        raise file.error(
            f'the heading "{last}" holds a "{joined[1]}", which does not separate the other columns. '
            "Use one separator throughout, or rename the column.",
            start.line,
        )


def _units(head: list[tuple[int, list[str]]], start: _Start) -> list[str]:
    """The row below the header, if it holds nothing but units."""
    row = dict(head).get(start.line + 1, [])
    return row if all(re.fullmatch(_UNIT, cell) and not is_datum(cell) for cell in row if cell) else []


def _without_notes(body: list[str], separator: str) -> list[str]:
    """The lines without the totals, disclaimers and other remarks that follow a table of data."""
    first = _cells(next((line for line in body if not _is_filler(line) and line[0] != "#"), ""), separator)
    data = [position for position, cell in enumerate(first) if is_datum(cell)]

    def is_note(row: list[str]) -> bool:
        opening = next(filter(None, row), "")
        if re.fullmatch(r"(grand )?totals?|sum|mean|average", simplified(opening)):
            return True
        is_whole = len(first) > 2 and len(row) == len(first) and all(row[position] for position in data)
        is_prose = len(row) == 1 or " " in opening or ":" in opening
        return is_prose and not is_whole and not any(map(is_datum, row))

    while body and (_is_filler(body[-1]) or (data and is_note(_cells(body[-1], separator)))):
        body.pop()
    return body


def _regular(file: File, start: _Start, body: list[str]) -> Table | None:
    """The table, if every line is a whole row without quotes. That takes a third of the time of `csv`."""
    separator, width = start.separator, len(start.header)
    if len(separator) > 1 or width < 2 or set(map(str.count, body, repeat(separator))) != {width - 1}:
        return None
    if not "".join({line[0] for line in body}).isalnum():
        return None
    columns: list[list[str]] = [[] for _ in range(width)]
    repetitive: list[bool] = []
    for row in range(0, len(body), _CHUNK_ROWS):
        joined = separator.join(body[row : row + _CHUNK_ROWS])
        if '"' in joined:
            return None
        cells = joined.split(separator)
        if start.header[0] and start.header[0] in joined and start.header[0] in cells:  # a header again
            return None
        repetitive = repetitive or [len(set(cells[at::width])) < _CHUNK_ROWS / 2 for at in range(width)]
        for at, column in enumerate(columns):  # shared strings keep a long table in the processor's cache
            column += map(intern, cells[at::width]) if repetitive[at] else cells[at::width]
    return Table(file, start.header, list(columns), range(start.line + 1, start.line + 1 + len(body)))


def _unquoted(lines: Iterable[str], start: _Start, free_text: Column) -> Iterator[list[str]]:
    """Rows in which a quote is text, unless a spreadsheet has put a pair around a cell."""
    separator, width = start.separator, len(start.header)
    free = next((position for position, name in enumerate(start.header) if free_text.matches(name)), None)
    for line in lines:
        row = line[:-1].split(separator)
        if free is not None and len(row) > width:
            stop = free + 1 + len(row) - width
            row[free:stop] = [separator.join(row[free:stop])]
        if '"' in line:
            row = [
                cell[1:-1].replace('""', '"') if re.fullmatch('".*"', cell) else cell for cell in _strip(row)
            ]
        yield row


def _irregular(file: File, start: _Start, body: list[str], free_text: Column | None) -> Table:
    """The table without its empty rows, comments and repeated headers. Short rows are padded."""
    header, width = start.header, len(start.header)
    headings = set(header) - {""}
    rows, lines, read = [], [], 0

    def counted() -> Iterator[str]:
        nonlocal read
        for text in body:
            read += 1
            yield "\n" if _COMMENT.match(text) else f"{text}\n"

    line, spaced = start.line + 1, len(start.separator) > 1
    bare = free_text and not spaced and start.separator not in ",;"
    try:
        for row in (
            _unquoted(counted(), start, free_text)
            if free_text and bare
            else _split(counted(), start.separator)
        ):
            if row and row[-1].count("\n") > start.line + read - line:
                raise file.error("a quote opens here and never closes. Close or remove it.", line)
            if not _is_filler("".join(row)) and (row[0].strip() != header[0] or _strip(row) != header):
                if header[0] in row and len(headings.intersection(row)) > max(1, len(headings) // 2):
                    raise file.error(
                        "is a second header, unlike the first. Keep such tables in two files.", line
                    )
                if free_text and spaced and len(row) != width:
                    raise file.error(
                        f"has {len(row)} cells for {width} columns, and spaces do not show which is which. "
                        "Export it with separators: sacct --parsable2, or -af:th in HTCondor.",
                        line,
                    )
                if len(row) > width and any(_strip(row[width:])):
                    raise file.error(
                        f"has {len(row)} cells, but the table has {width} columns. "
                        "Put quotes around any cell that holds the separator.",
                        line,
                    )
                rows.append(row)
                lines.append(line)
            line = start.line + read + 1
    except csv.Error as error:
        raise file.error(f"cannot be read as a row ({error}). Check its quotes.", line) from None
    columns = [[row[position] if position < len(row) else "" for row in rows] for position in range(width)]
    return Table(file, header, list(columns), lines)


def _strip(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row]
