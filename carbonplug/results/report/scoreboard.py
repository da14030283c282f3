"""The table of a comparison, as text for people."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from carbonplug.model.units import JOULES_PER_KWH, format_duration
from carbonplug.results.report.standings import Entry, Standings, percent
from carbonplug.results.summary import Summary
from carbonplug.results.text import figure

_Figures: TypeAlias = Summary | Mapping[str, Any]

_MASS = {"g": 1.0, "kg": 1e3, "t": 1e6}
_ENERGY = {"Wh": JOULES_PER_KWH / 1e3, "kWh": JOULES_PER_KWH, "MWh": JOULES_PER_KWH * 1e3}
_WATER = {"L": 1.0, "m³": 1e3}
_FOOTPRINT = (
    ("Overhead CO2e", "overhead_carbon_grams", _MASS),
    ("Embodied CO2e", "embodied_carbon_grams", _MASS),
    ("Overhead energy", "overhead_energy_joules", _ENERGY),
    ("Water on site", "onsite_water_litres", _WATER),
    ("Water at power stations", "offsite_water_litres", _WATER),
)


class Column(NamedTuple):
    heading: str
    cells: list[str]
    essential: bool
    """Whether a terminal shows it too."""


def scoreboard(standings: Standings) -> list[Column]:
    """A column with nothing to say is left out."""
    entries, summaries = standings.entries, standings.summaries
    columns: list[Column] = []

    def add(heading: str, cell: Callable[[Entry], str], essential: bool = False) -> None:
        if any(cells := list(map(cell, entries))):
            columns.append(Column(heading, cells, essential))

    def against_baseline(share: Callable[[Entry], float | None]) -> Callable[[Entry], str]:
        return lambda entry: "" if entry is entries[0] or (value := share(entry)) is None else percent(value)

    columns += _amounts(summaries, "CO2e", "carbon_grams", _MASS, essential=True)
    add("Saved", against_baseline(standings.saved_share), True)
    add("Of possible", against_baseline(standings.share_of_possible), True)
    columns += _amounts(summaries, "Energy", "energy_joules", _ENERGY)
    add("g/kWh", _intensity)
    add("Mean wait", lambda entry: format_duration(entry.summary.mean_wait_seconds), True)
    add("Longest wait", lambda entry: format_duration(entry.summary.max_wait_seconds), True)
    add("Last job ends", lambda entry: format_duration(entry.summary.makespan_seconds))
    add("Successful jobs", lambda entry: f"{entry.summary.jobs_successful:,}")
    return columns


def footprint(rows: Sequence[_Figures]) -> list[Column]:
    """What the platform gives of cooling, manufacture and water."""
    return [column for each in _FOOTPRINT for column in _amounts(rows, *each)]


def _amounts(
    rows: Sequence[_Figures], heading: str, field: str, units: dict[str, float], essential: bool = False
) -> list[Column]:
    """One unit and one number of decimals for the whole column. No column if the field is unknown."""
    values: list[Any] = [row.get(field) if isinstance(row, Mapping) else row[field] for row in rows]
    if None in values:
        return []
    unit = next((unit for unit, size in units.items() if max(values) < 10_000 * size), list(units)[-1])
    values = [value / units[unit] for value in values]
    decimals = len(f"{max(values):#.4g}".partition(".")[2]) if 0.001 <= max(values) < 1000 else 0
    cells = [f"{value:,.{decimals}f}" if max(values) >= 0.001 else figure(value) for value in values]
    return [Column(f"{heading} ({unit})", cells, essential)]


def _intensity(entry: Entry) -> str:
    kwh = entry.summary.energy_joules / JOULES_PER_KWH
    return f"{entry.summary.carbon_grams / kwh:,.1f}" if kwh else ""
