"""Intensity in the saved JSON replies of NESO, WattTime, Energy-Charts and Electricity Maps."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any, NamedTuple

import msgspec

from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.grid.points import Points, choose, grams_per_kwh, unit_in
from carbonplug.formats.times import parse_times
from carbonplug.model.units import HOUR, MINUTE


class _Service(NamedTuple):
    time: str
    values: tuple[str, ...]
    """Its value fields. The first that is not null throughout is read."""
    step_seconds: float
    needs_units: bool = False


_SERVICES = (
    _Service("from", ("actual", "forecast"), 30 * MINUTE),  # NESO
    _Service("point_time", ("value",), 5 * MINUTE, needs_units=True),  # WattTime
    _Service("unix_seconds", ("co2eq", "co2eq_forecast"), 15 * MINUTE),  # Energy-Charts
    _Service("datetime", ("carbonIntensity",), HOUR),  # Electricity Maps
)
_ZONE_FIELDS = ("shortname", "region", "zone")
_MERGED_FIELDS = ("meta", "intensity")
_LIST_FIELDS = ("data", "forecast", "history", "regions")

_Record = dict[str, Any]


def read_intensity_reply(file: File, choice: str | None) -> Points:
    try:
        records = list(_records(msgspec.json.decode(file.text), {}, file))
    except (msgspec.DecodeError, RecursionError) as error:
        raise file.error(f"is not valid JSON ({error}). Save the whole reply again.") from None
    for service in _SERVICES:
        readings = [each for each in records if service.time in each and each.keys() & service.values]
        if readings:
            return _points(file, service, readings, choice)
    raise file.error(
        "holds no CO2 intensity. Give a reply of NESO's /intensity, WattTime's /historical or /forecast, "
        "Energy-Charts' /co2eq or Electricity Maps' /carbon-intensity, or a table of times and g/kWh."
    )


def _records(node: Any, outer: _Record, file: File) -> Iterator[_Record]:
    """The innermost objects of a reply, each with the fields of those around it."""
    if isinstance(node, list):
        for item in node:
            yield from _records(item, outer, file)
    elif isinstance(node, dict):
        fields = outer | node
        for name in _MERGED_FIELDS:
            if isinstance(fields.get(name), dict):
                fields |= fields.pop(name)
        inner = [fields.pop(name) for name in _LIST_FIELDS if isinstance(fields.get(name), list | dict)]
        if isinstance(fields.get("unix_seconds"), list):
            arrays = {name: array for name, array in fields.items() if isinstance(array, list) and array}
            if len(set(map(len, arrays.values()))) > 1:
                raise file.error(f"its arrays {', '.join(arrays)} differ in length. Save the reply again.")
            yield from (dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True))
        elif inner:
            yield from _records(inner, fields, file)
        else:
            yield fields


def _points(file: File, service: _Service, readings: list[_Record], choice: str | None) -> Points:
    zones = [next((str(each[name]) for name in _ZONE_FIELDS if name in each), "") for each in readings]
    fields, zone = service.values, zones[0]
    if len(set(zones)) > 1:
        zone = choose(file.name, zones, choice)
    elif choice is not None and (chosen := choose(file.name, filter(None, [*fields, zone]), choice)) != zone:
        fields = (chosen,)
    readings = [reading for reading, its_zone in zip(readings, zones, strict=True) if its_zone == zone]
    if "generated_at" in readings[0]:
        issued = sorted(readings, key=lambda reading: str(reading.get("generated_at")))
        readings = list({str(reading[service.time]): reading for reading in issued}.values())

    units = str(readings[0].get("units", "not stated"))
    unit = unit_in(units) if service.needs_units else 1.0
    if unit is None:
        raise file.error(f"holds no CO2 intensity: its units are {units}. Ask for co2_moer in lbs/MWh.")

    def place(row: int) -> str:
        return f"{file.name}, reading {row + 1}"

    field = next((name for name in fields if any(each.get(name) is not None for each in readings)), fields[0])
    values = [str(each.get(field)) for each in readings]
    times, dated = parse_times(
        Cells(service.time, [str(each[service.time]) for each in readings], place), UTC
    )
    intensities = grams_per_kwh(Cells(field, values, place), unit)
    return Points(file.name, times, intensities, dated, place, zone, service.step_seconds)
