"""Intensity in delimited tables. The exports differ only in what this file lists at its top."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from carbonplug.formats.cells import BLANKS
from carbonplug.formats.files import File
from carbonplug.formats.grid.clock import TIME, Clock
from carbonplug.formats.grid.points import Points, choose, mentions, one_spelling
from carbonplug.formats.grid.units import in_stated_unit, unit_in
from carbonplug.formats.table import UNITS, ZONES, Column, Table, is_datum, read_table, simplified

_VALUE = Column("carbon_intensity", r".*(intensit|co2|moer).*|actual|value|ci")
_FORECAST = Column(
    "forecast", r".*\bforecast\b.*|(forecast|predict)\w*( (carbon|co2|intensity|g|gco2\w*)\b.*)?"
)
_HOST = Column("host_id", "host( ?name)?", required=False)
_ZONES = (Column("zone id"), Column("zone", "region|p.?.?rim.?.?tre"), Column("zone name"), Column("country"))

_PREFERRED = (
    Column("Electricity Maps", r".*intensity.* (lca|life ?cycle)"),
    Column("NESO and Ichnos", r"actual( carbon intensity.*)?|intensity actual"),
    Column("RTE", r"taux de co2.*"),
    _VALUE,
)
"""The value column is the first of these that the table has."""
_OTHER_QUANTITY = r"%|\b(percent\w*|share|signal|price|eur|usd|load|[kmg]wh?|watts?|power|energy|temp\w*)\b"


class HostPoints(NamedTuple):
    """The table of SimGrid's carbon plugin: readings, and the rows that belong to each host."""

    points: Points
    rows: dict[str, list[int]]

    def of(self, host: str) -> Points:
        points, rows = self.points, self.rows[host]
        return points._replace(
            name=f"{points.name}#{host}",
            times=points.times[rows],
            grams_per_kwh=points.grams_per_kwh[rows],
            place=lambda row: points.place(rows[row]),
        )


def read_intensity_table(file: File, choice: str | None, zone: tzinfo, forecast: bool) -> Points | HostPoints:
    table = read_table(file, [TIME, _VALUE, _HOST], by_shape=True)
    if not any(table.header):
        table = _with_headings(table)
    clock = Clock.of(table)
    key = next((column for column in (_HOST, *_ZONES) if column in table), None)
    rows: dict[str, list[int]] = defaultdict(list)
    labels = table[key].text() if key else []
    for row, label in enumerate(labels if key is _HOST else one_spelling(labels)):
        rows[label].append(row)

    label = ""
    by_host = key is _HOST and choice is None
    names_a_key = choice is not None and simplified(choice) in map(simplified, rows)
    if rows and not by_host:
        label = choose(file.name, rows, choice if names_a_key or len(rows) > 1 else None)
        choice = None if names_a_key or len(rows) > 1 else choice
    values = table[_value_position(table, clock.columns, choice, forecast)]
    if len(rows) > 1 and not by_host:
        clock, values = clock._replace(cells=clock.cells.take(rows[label])), values.take(rows[label])
    if not label and choice and not _VALUE.matches(values.name):
        label = values.name

    times, dated = clock.seconds(zone, series=not by_host)
    intensities = in_stated_unit(values, dated)
    points = Points(
        file.name, times, intensities, dated, clock.cells.place, label, local=clock.needs_zone(zone)
    )
    return HostPoints(points, rows) if by_host else points


def _with_headings(table: Table) -> Table:
    """Name the columns of a table without a header."""
    filled = [position for position, column in enumerate(table.columns) if any(map(str.strip, column))]
    first = [table.columns[position][0] for position in filled]
    names = ["time", "carbon_intensity"]
    if len(filled) == 3 and re.fullmatch(r"\d\d?:\d\d(:\d\d)?", first[1].strip()):
        names = ["date", *names]
    elif len(filled) == 3 and not is_datum(first[0]):
        names = ["host_id", *names]
    elif len(filled) != 2:
        raise table.file.error(
            f'has {len(filled)} columns and no header. Add one that names "time" and "carbon_intensity".',
            table.lines[0],
        )
    return replace(table, header=names, columns=[table.columns[position] for position in filled])


def _value_position(table: Table, used: set[int], choice: str | None, forecast: bool) -> int:
    free = sorted(set(range(len(table.header))).difference(used, *map(table.positions, (UNITS, ZONES))))
    named = ([each for each in table.positions(column) if each in free] for column in _PREFERRED)
    forecasts = [each for each in free if forecast and _is_forecast(table, each)]
    preferred = (forecasts or next(filter(None, named), [])) if choice is None else []
    options = preferred or [position for position in free if table.header[position]]
    asked = [each for each in options if choice and mentions(table.header[each], choice)]
    options = [each for each in options if _holds_numbers(table, each, or_blanks=each in asked)] or preferred
    headings = [table.header[position] for position in options]
    rates = [each for each in headings if unit_in(each) or not _is_other_quantity(each)]
    if not rates:
        raise table.file.error(
            f"holds no CO2 intensity: its columns are {', '.join(filter(None, table.header[:12]))}. "
            'Name the column of g/kWh "carbon_intensity".'
        )
    heading = choose(table.file.name, rates, choice)
    if headings.count(heading) > 1:
        raise table.file.error(f'has several columns named "{heading}". Rename all but one.')
    return options[headings.index(heading)]


def _holds_numbers(table: Table, position: int, *, or_blanks: bool) -> bool:
    """A column that was asked for counts even if it starts blank, so that no other stands in for it."""
    cells = table.columns[position][:500]
    return any(map(is_datum, cells)) or (
        or_blanks and BLANKS.issuperset(cell.strip().lower() for cell in cells)
    )


def _is_forecast(table: Table, position: int) -> bool:
    heading = table.header[position]
    is_rate = bool(unit_in(heading)) or not _is_other_quantity(heading)
    return _FORECAST.matches(heading) and is_rate and _holds_numbers(table, position, or_blanks=True)


def _is_other_quantity(heading: str) -> bool:
    simple = simplified(heading)
    return bool(re.search(_OTHER_QUANTITY, simple)) and not re.search(r"(intensit|co2).*kwh", simple)
