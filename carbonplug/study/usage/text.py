"""A log's usage as tables for a terminal."""

from collections.abc import Sequence

import numpy as np

from carbonplug.formats.csv_writer import Table
from carbonplug.model.units import JOULES_PER_KWH, format_duration
from carbonplug.results.report.scoreboard import footprint
from carbonplug.results.text import figure, mass
from carbonplug.study.text import text_table
from carbonplug.study.usage.totals import Usage

_LONGEST_LABEL = 28
_FIGURES = {
    "Jobs": ("jobs", 1.0),
    "kWh": ("energy_joules", JOULES_PER_KWH),
    "kg CO2e": ("carbon_grams", 1000.0),
    "Wasted kWh": ("wasted_energy_joules", JOULES_PER_KWH),
    "Core h": ("core_hours", 1.0),
}
_SHARES = {"Idle cores": "core_hours", "Unused memory": "memory_gib_hours", "Idle GPUs": "gpu_hours"}


def describe_usage(usage: Usage, groupings: Sequence[str], rows: int) -> str:
    """A table for each grouping, then the totals and notes. One row sums up those past `rows`, unless 0."""
    lines = [line for by in groupings for line in (_table(usage.table(by), by, rows), "")]
    if columns := footprint([usage.footprint]):
        cells = ["Jobs", *(column.cells[0] for column in columns)]
        lines += [text_table(["", *(column.heading for column in columns)], [cells]), ""]
    lines.append(f"Jobs         {_cost(usage.energy_joules, usage.carbon_grams)}")
    if usage.is_whole_log:
        rest = _cost(usage.unallocated_energy_joules, usage.unallocated_carbon_grams)
        lines.append(f"Unallocated  {rest}, if no host was ever off")
    return "\n".join([*lines, *(f"- {note}" for note in usage.notes)])


def _cost(joules: float, grams: float) -> str:
    return f"{figure(round(joules / JOULES_PER_KWH, 9) + 0.0)} kWh, {mass(round(grams, 6) + 0.0)} CO2e"


def _table(table: Table, by: str, limit: int) -> str:
    numbers = {name: column for name, column in table.items() if isinstance(column, np.ndarray)}
    count = len(table[by])
    hidden = max(count - limit, 0) if limit else 0
    shown, rest = (
        (range(hidden, count), slice(hidden))
        if by == "day"
        else (range(count - hidden), slice(count - hidden, None))
    )
    headings = [by.capitalize(), *(("Name", "Start", "Ran") if by == "job" else ())]
    figures = {title: each for title, each in _FIGURES.items() if (title, by) != ("Jobs", "job")}
    shares = {title: name for title, name in _SHARES.items() if numbers[f"measured_{name}"].any()}

    def labels(row: int) -> list[str]:
        own = [_label(str(table[by][row]))]
        if by != "job":
            return own
        start = table["start"][row]
        when = start[:16] if isinstance(start, str) else format_duration(start)
        return [*own, _label(str(table["name"][row])), when, format_duration(numbers["run_seconds"][row])]

    def line(texts: list[str], part: slice) -> list[str]:
        sums = {name: float(column[part].sum()) for name, column in numbers.items()}
        return [
            *texts,
            *[""] * (len(headings) - len(texts)),
            *(
                f"{sums[name]:,.0f}" if name == "jobs" else f"{sums[name] / unit:,.3f}"
                for name, unit in figures.values()
            ),
            *(
                f"{sums[f'unused_{name}'] / sums[f'measured_{name}']:.0%}" if sums[f"measured_{name}"] else ""
                for name in shares.values()
            ),
        ]

    body = [line(labels(row), slice(row, row + 1)) for row in shown]
    if hidden:
        body.insert(0 if by == "day" else len(body), line([f"{hidden:,} more"], rest))
    return text_table([*headings, *figures, *shares], [*body, line(["Total"], slice(None))], len(headings))


def _label(text: str) -> str:
    """Users name their own jobs, so a name must not steer the terminal."""
    text = text if len(text) <= _LONGEST_LABEL else f"...{text[3 - _LONGEST_LABEL :]}"
    return "".join(character if character.isprintable() else "?" for character in text) or "(none)"
