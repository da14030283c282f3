"""The time of each row of a series, however the table lays it out."""

import re
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from carbonplug.formats.cells import Cells
from carbonplug.formats.grid.points import starts_of
from carbonplug.formats.table import Column, Table, is_datum, simplified
from carbonplug.formats.times import is_date, is_local, parse_times
from carbonplug.formats.zones import find_zone
from carbonplug.model.units import DAY, HOUR, MINUTE, Floats

_ZONE = r"( (utc|gmt)( \d+)*| local| ces?t( cest)?| [ecmp][sd]t| (europe|america|asia|australia|africa) .+)?"
TIME = Column(
    "time",
    r"((utc|gmt|local) )?"
    r"(date ?(time|heure)|time ?stamp|(point |start |unix )?time|unix seconds|date|datum|day|from|start)"
    rf"{_ZONE}( (s|seconds|ms|min|minutes|h|hours|d|days))?",
)
_DAY = Column("date", f"(date|datum|day){_ZONE}")
_CLOCK = Column("time", f"(start|start time|from|time|hours?|hour ending|heures?|uhrzeit|zeit){_ZONE}")
_PARTS = Column("year"), Column("month"), Column("day"), Column("hour", f"hour( ending)?{_ZONE}")
_MINUTE = Column("minute")
_END = Column("end", rf"(to|until)( time)?{_ZONE}|.*\b(end|ending|ende|bis)\b.*")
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
        cells, columns, hours = _time_cells(table)
        marks_ends = _END.matches(cells.name) or ("24" in hours and not {"0", "00"} & hours)
        marked = (name for name, marks in _FIXED_ZONES.items() if all(each in table for each in marks))
        return cls(cells, columns, marks_ends, next(map(find_zone, marked), None))

    def seconds(self, zone: tzinfo, *, series: bool = True) -> tuple[Floats, bool]:
        """When each row begins, and whether that is Unix time."""
        times, dated = parse_times(self.cells, self.fixed_zone or zone, series=series)
        if not dated:
            heading = simplified(self.cells.name)
            times = times * next((unit for word, unit in _TIME_UNITS.items() if re.search(word, heading)), 1)
        return starts_of(times) if self.marks_ends else times, dated

    def needs_zone(self, zone: tzinfo) -> bool:
        return not self.fixed_zone and is_local(self.cells, zone)


def _time_cells(table: Table) -> tuple[Cells, set[int], set[str]]:
    """The time of each row, the columns that hold times, and the values of a separate clock."""
    firsts = [column[0].strip() for column in table.columns]
    days, clocks = table.positions(_DAY), table.positions(_CLOCK)
    in_utc = [at for at, name in enumerate(table.header) if "utc" in name.lower() and is_date(firsts[at])]
    ends = [at for at in table.positions(_END) if is_date(firsts[at]) or re.match(r"\d\d?:\d\d", firsts[at])]
    times = sorted({*in_utc, *table.positions(TIME)}, key=lambda at: (at in ends, at not in in_utc, at))
    parts = [table.positions(part)[:1] for part in (*_PARTS, _MINUTE)]
    used = {*days, *clocks, *times, *ends, *(at for part in parts for at in part)}
    whole = [at for at in times if at not in days and not re.match(r"\d\d?:\d\d", firsts[at])]
    if all(parts[:4]) and not (whole and is_date(firsts[whole[0]])):
        rows = zip(*(table[part].text() for part in (*_PARTS, _MINUTE)), strict=True)
        joined = [f"{year}-{month}-{day} {hour}:{minute:0>2}" for year, month, day, hour, minute in rows]
        clock = table[_PARTS[3]]
        return replace(clock, name=f"the date and {clock.name}", raw=joined), used, set(clock.text())
    if days and (clocks or ends) and (not whole or len(firsts[whole[0]]) <= 2):
        day, clock = table[days[0]], table[(clocks or ends)[0]]
        if not is_date(firsts[(clocks or ends)[0]]):
            joined = list(map(" ".join, zip(day.text(), clock.text(), strict=True)))
            return replace(day, name=f"{day.name} and {clock.name}", raw=joined), used, set(clock.text())
    data = [at for test in (is_date, is_datum) for at, cell in enumerate(firsts) if test(cell)]
    position = (whole or times or data or [0])[0]
    return table[position], used | {position}, set()
