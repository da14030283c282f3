"""The time of each row of a series, however the table lays it out."""

import re
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from carbonplug.formats.cells import Cells
from carbonplug.formats.grid.points import starts_of
from carbonplug.formats.table import Column, Table, is_datum, simplified
from carbonplug.formats.times import is_date, is_local, parse_times
from carbonplug.formats.zones import find_zone
from carbonplug.model.units import DAY, HOUR, MINUTE, Floats

_ZONE = r"( ?(utc|gmt)( \d+)*| local| ces?t( cest)?| [ecmp][sd]t| (europe|america|asia|australia|africa) .+)?"
TIME = Column(
    "time",
    r"((utc|gmt|local) )?"
    r"(date ?(time|heure)|time ?stamp|(point |start |unix )?time|unix seconds|date|datum|day|from|start)"
    rf"{_ZONE}( (s|seconds|ms|min|minutes|h|hours|d|days))?",
)
_DAY = Column("date", f"(start |local )?(date|datum|day){_ZONE}")
_CLOCK = Column(
    "time",
    f"(start|start time|from|begin+|von|anfang|time|hours?|hour ending|he|heures?|uhrzeit|zeit){_ZONE}",
)
_PARTS = Column("year"), Column("month"), Column("day"), Column("hour", f"hour( ending)?{_ZONE}")
_MINUTE = Column("minute")
_END = Column(
    "end", rf"(.* )?(to|until|bis)( time)?{_ZONE}|.*\b(period|interval)?(end(time|date)?|ending|ende|he)\b.*"
)
_START = r"\b(start\w*|begin\w*|from|von|anfang)\b"
_OF_THE_READING = (
    r"(?!.*(creat|updat|modif|export|download|fetch|record|issue)).*(time|hour|minute|period|interval)"
)
_FIXED_ZONES = {
    "Europe/Paris": (Column("RTE", "taux de co2.*"),),
    "UTC": (Column("date"), Column("start"), Column("actual")),  # Ichnos
}
"""Formats whose times carry no zone but are known to be in one, by the columns that mark them."""
_TIME_UNITS = {r"\b(ms)$": 1e-3, r"\bmin(ute)?s?$": MINUTE, r"\b(h|hours?)$": HOUR, r"\b(d|days?)$": DAY}


class Clock(NamedTuple):
    cells: Cells
    columns: set[int]
    """All that hold times."""
    marks_ends: bool
    """Whether each value holds up to its time, and not from it."""
    fixed_zone: tzinfo | None

    @classmethod
    def of(cls, table: Table) -> "Clock":
        layout = _Layout(table)
        cells, hours = layout.in_parts() or layout.by_day_and_clock() or (table[layout.whole_column], [])
        is_span = re.search(_START, simplified(cells.name)) or " - " in cells.raw[0]
        whole_hours = {re.sub(r"(:00)+$", "", text).lstrip("0") or "0" for text in set(hours)}
        runs_to_24 = "24" in whole_hours and "0" not in whole_hours
        marked = (name for name, marks in _FIXED_ZONES.items() if all(each in table for each in marks))
        marks_ends = runs_to_24 or (_END.matches(cells.name) and not is_span)
        return cls(cells, layout.columns, marks_ends, next(map(find_zone, marked), None))

    def seconds(self, zone: tzinfo, *, series: bool = True) -> tuple[Floats, bool]:
        """When each row begins, and whether that is Unix time."""
        times, dated = parse_times(self.cells, self.fixed_zone or zone, series=series)
        if not dated:
            heading = simplified(self.cells.name)
            times = times * next((unit for word, unit in _TIME_UNITS.items() if re.search(word, heading)), 1)
        return starts_of(times) if self.marks_ends else times, dated

    def needs_zone(self, zone: tzinfo) -> bool:
        return not self.fixed_zone and is_local(self.cells, zone)


class _Layout:
    """The columns that may hold a time or a part of it, by their headings and their first cells."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._firsts = firsts = [column[0].strip() for column in table.columns]
        names = [name.lower() for name in table.header]
        is_clock = [bool(re.match(r"\d\d?:\d\d", cell)) for cell in firsts]
        self._dates = dates = [at for at, cell in enumerate(firsts) if is_date(cell) and not cell.isdigit()]
        self._ends = [at for at in table.positions(_END) if at in dates or is_clock[at]]

        def likeliest_first(columns: list[int]) -> list[int]:
            """A start before an end, and UTC before local time."""
            return sorted(
                columns, key=lambda at: (at in self._ends, "utc" not in names[at], "local" in names[at])
            )

        self._days, self._clocks, times = (
            likeliest_first(table.positions(each)) for each in (_DAY, _CLOCK, TIME)
        )
        self._whole = [at for at in times if at not in self._days and not is_clock[at]]
        if not self._whole and not any(is_clock):
            in_utc = (at for at in dates if "utc" in names[at] and re.match(_OF_THE_READING, names[at]))
            self._whole = likeliest_first(list(in_utc))
        data = [at for at, cell in enumerate(firsts) if is_datum(cell)]
        self.whole_column = (self._whole or times or data or [0])[0]
        parts = [at for part in (*_PARTS, _MINUTE) for at in table.positions(part)]
        self.columns = {self.whole_column, *self._days, *self._clocks, *self._ends, *times, *parts, *dates}

    def in_parts(self) -> tuple[Cells, list[str]] | None:
        """The times and the hours, if there are columns for year, month, day and hour."""
        table = self._table
        if self._dates or not all(part in table for part in _PARTS) or self._has_long_time():
            return None
        minutes = table[_MINUTE].numbers() if _MINUTE in table else np.zeros(len(table))
        parts = [[f"{number:g}" for number in table[part].numbers().tolist()] for part in _PARTS]
        joined = list(map("{}-{}-{} {}:{:02g}".format, *parts, minutes.tolist()))
        hours = table[_PARTS[-1]]
        return replace(hours, name=f"the date and {hours.name}", raw=joined), parts[-1]

    def by_day_and_clock(self) -> tuple[Cells, list[str]] | None:
        """The times and the clock's cells, if date and time of day have a column each."""
        clocks = [at for at in self._clocks or self._ends if not is_date(self._firsts[at])]
        if not (self._days and clocks) or ":" in self._firsts[self._days[0]] or self._has_long_time():
            return None
        day, clock = self._table[self._days[0]], self._table[clocks[0]]
        texts = clock.text() if self._clocks else _midnight_as_24(day.text(), clock.text())
        joined = list(map(" ".join, zip(day.text(), texts, strict=True)))
        return replace(day, name=f"{day.name} and {clock.name}", raw=joined), texts

    def _has_long_time(self) -> bool:
        """Whether a column named for time holds more than an hour of the day."""
        return bool(self._whole) and len(self._firsts[self._whole[0]]) > 2


def _midnight_as_24(days: list[str], ends: list[str]) -> list[str]:
    """A day's last reading may end at 00:00, and still stand under that day."""
    for row in range(1, len(ends)):
        follows_the_day = days[row] == days[row - 1] and re.match(r"[12]\d", ends[row - 1])
        if follows_the_day and re.fullmatch("0?0(:00)+", ends[row]):
            ends[row] = "24:00"
    return ends
