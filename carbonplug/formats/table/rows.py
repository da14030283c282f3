"""The rows below a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from sys import intern

from carbonplug.formats.files import File
from carbonplug.formats.table.columns import Column, Table, simplified
from carbonplug.formats.table.header import Start
from carbonplug.formats.table.lines import cells_of, is_datum, is_filler, split

_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A\b)")  # but not a spreadsheet's #DIV/0! or #N/A
_CHUNK_ROWS = 200


def read_rows(file: File, lines: list[str], start: Start, free_text: Column | None) -> Table:
    body = _without_notes(lines[start.line :], start.separator)
    return _regular(file, start, body) or _irregular(file, start, body, free_text)


def _without_notes(body: list[str], separator: str) -> list[str]:
    """The lines without the totals, disclaimers and other remarks that follow a table of data."""
    first = cells_of(next((line for line in body if not is_filler(line) and line[0] != "#"), ""), separator)
    data = [position for position, cell in enumerate(first) if is_datum(cell)]

    def is_note(row: list[str]) -> bool:
        opening = next(filter(None, row), "")
        if re.fullmatch(r"(grand )?totals?|sum|mean|average", simplified(opening)):
            return True
        is_whole = len(first) > 2 and len(row) == len(first) and all(row[position] for position in data)
        is_prose = len(row) == 1 or " " in opening or ":" in opening
        return is_prose and not is_whole and not any(map(is_datum, row))

    while body and (is_filler(body[-1]) or (data and is_note(cells_of(body[-1], separator)))):
        body.pop()
    return body


def _regular(file: File, start: Start, body: list[str]) -> Table | None:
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


def _unquoted(lines: Iterable[str], start: Start, free_text: Column) -> Iterator[list[str]]:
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


def _irregular(file: File, start: Start, body: list[str], free_text: Column | None) -> Table:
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
            else split(counted(), start.separator)
        ):
            if row and row[-1].count("\n") > start.line + read - line:
                raise file.error("a quote opens here and never closes. Close or remove it.", line)
            if not is_filler("".join(row)) and (row[0].strip() != header[0] or _strip(row) != header):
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
