"""A table, and how its columns are found by their headings."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from carbonplug.formats.cells import Cells, decimal_mark
from carbonplug.formats.context import Context
from carbonplug.formats.files import File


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
