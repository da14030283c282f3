"""Intensity in the saved JSON replies of NESO, WattTime, Energy-Charts and Electricity Maps."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any, NamedTuple

from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.grid.points import Points, choose, one_spelling
from carbonplug.formats.grid.units import grams_per_kwh, unit_in
from carbonplug.formats.json_values import decode
from carbonplug.formats.times import parse_times
from carbonplug.model.units import HOUR, MINUTE


class _Service(NamedTuple):
    time: str
    values: tuple[str, ...]
    """Its value fields, the forecast last. The first that is not null throughout is read."""
    step_seconds: float
    needs_units: bool = False


_SERVICES = (
    _Service("from", ("actual", "forecast"), 30 * MINUTE),  # NESO
    _Service("point_time", ("value",), 5 * MINUTE, needs_units=True),  # WattTime
    _Service("unix_seconds", ("co2eq", "co2eq_forecast"), 15 * MINUTE),  # Energy-Charts
    _Service("datetime", ("carbonIntensity",), HOUR),  # Electricity Maps
)
_KIND_FIELDS = ("units", "signal_type", "emissionFactorType")
_MERGED_FIELDS = ("meta", "intensity")
_LIST_FIELDS = ("data", "forecast", "history", "regions")
_NESTING_FIELDS = frozenset({*_MERGED_FIELDS, *_LIST_FIELDS, "unix_seconds"})
_MAX_NESTING = 32

_Record = dict[str, Any]


def read_intensity_reply(file: File, choice: str | None, forecast: bool) -> Points:
    records = list(_records([decode(file, file.text)], {}, file))
    for record in records:
        if record.get("error"):  # in a list of replies, its span would pass for a hole
            raise file.error(
                f"holds the service's error {str(record['error'])[:200]}. Ask for the data again."
            )
    for service in _SERVICES:
        if readings := [each for each in records if service.time in each and each.keys() & service.values]:
            return _points(file, service, readings, choice, forecast)
    raise file.error(
        "holds no CO2 intensity. Give a reply of NESO's /intensity, WattTime's /historical or /forecast, "
        "Energy-Charts' /co2eq or Electricity Maps' /carbon-intensity, or a table of times and g/kWh."
    )


def _records(nodes: list[Any], outer: _Record, file: File, depth: int = 0) -> Iterator[_Record]:
    """The innermost objects of a reply, each with the fields of those around it."""
    if depth > _MAX_NESTING:
        raise file.error(f"is nested more than {_MAX_NESTING} deep, the limit. Give the reply as it came.")
    for node in nodes:
        if isinstance(node, list):
            yield from _records(node, outer, file, depth + 1)
        elif isinstance(node, dict):
            fields = outer | node
            if _NESTING_FIELDS.isdisjoint(node):
                yield fields
                continue
            for name in _MERGED_FIELDS:
                if isinstance(fields.get(name), dict):
                    fields |= fields.pop(name)
            inner = [fields.pop(name) for name in _LIST_FIELDS if isinstance(fields.get(name), list | dict)]
            if isinstance(fields.get("unix_seconds"), list):
                yield from _rows(fields, file)
            else:
                yield from _records(inner, fields, file, depth + 1) if inner else [fields]


def _rows(fields: _Record, file: File) -> Iterator[_Record]:
    """Energy-Charts gives an array for each field."""
    arrays = {name: array for name, array in fields.items() if isinstance(array, list) and array}
    if len(set(map(len, arrays.values()))) > 1:
        raise file.error(f"its arrays {', '.join(arrays)} differ in length. Save the reply again.")
    return (dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True))


def _points(
    file: File, service: _Service, readings: list[_Record], choice: str | None, forecast: bool
) -> Points:
    zones = [str(each.get("shortname") or each.get("region") or each.get("zone") or "") for each in readings]
    zones = one_spelling(zones)
    fields, zone = service.values[-1:] if forecast else service.values, zones[0]
    if len(set(zones)) > 1:
        zone = choose(file.name, zones, choice)
    elif choice is not None:
        chosen = choose(file.name, filter(None, [*service.values, zone]), choice)
        fields = fields if chosen == zone else (chosen,)
    readings = [reading for reading, its_zone in zip(readings, zones, strict=True) if its_zone == zone]
    for name in _KIND_FIELDS:
        if len(kinds := {str(each[name]) for each in readings if name in each}) > 1:
            raise file.error(
                f"mixes readings whose {name} is {' and '.join(sorted(kinds))}. Give only one kind."
            )
    units = str(readings[0].get("units", "not stated"))
    unit = unit_in(units) if service.needs_units else 1.0
    if unit is None:
        raise file.error(f"holds no CO2 intensity: its units are {units}. Ask for co2_moer in lbs/MWh.")
    if "generated_at" in readings[0]:
        issued = sorted(readings, key=lambda reading: str(reading.get("generated_at")))
        readings = list({str(reading[service.time]): reading for reading in issued}.values())

    def place(row: int) -> str:
        return f"{file.name}, reading {row + 1}"

    field = next((name for name in fields if any(each.get(name) is not None for each in readings)), fields[0])
    values = [str(each.get(field)) for each in readings]
    times, dated = parse_times(
        Cells(service.time, [str(each[service.time]) for each in readings], place), UTC
    )
    intensities = grams_per_kwh(Cells(field, values, place), unit)
    return Points(file.name, times, intensities, dated, place, zone, service.step_seconds)
