"""The reader of delimited tables, as programs export them and as people and spreadsheets save them.

    NODE, CORES = Column("node", "host(name)?"), Column("cores", required=False)
    table = read_table(file, [NODE, CORES])
    table[NODE].text(), table[CORES].numbers(blanks=True)

`times.parse_times` reads a column of dates.
"""

from collections.abc import Sequence
from dataclasses import replace

from carbonplug.formats.context import Context
from carbonplug.formats.files import File
from carbonplug.formats.table.columns import UNITS, ZONES, Column, Table, simplified
from carbonplug.formats.table.header import find_start
from carbonplug.formats.table.lines import is_datum
from carbonplug.formats.table.rows import read_rows

__all__ = ["UNITS", "ZONES", "Column", "Table", "is_datum", "read_table", "simplified"]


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
    start = find_start(file, lines, columns, names, by_shape, any_separator=bool(free_text))
    table = read_rows(file, lines, start, free_text)
    if not len(table):
        raise file.error("has no rows below its header. Export it again.")
    row_units, zones = (table[column].raw if column in table else () for column in (UNITS, ZONES))
    context = Context(start.title, row_units, zones, may_group=start.separator == ";")
    return replace(table, units=start.units, context=context)
