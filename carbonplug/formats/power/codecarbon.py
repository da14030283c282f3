"""CodeCarbon's `emissions.csv`, in every layout from version 1 to 3."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from carbonplug.formats.files import File
from carbonplug.formats.table import Column, Table, read_table
from carbonplug.model.units import JOULES_PER_KWH, LONGEST_SECONDS, Floats

ENERGIES = {
    "cpu": Column("cpu_energy", "cpu energy kwh", required=False),
    "gpu": Column("gpu_energy", "gpu energy kwh", required=False),
    "total": Column("energy_consumed", "energy consumed kwh"),
}
METER = "cpu_meter"
"""A column that the measuring script adds: CodeCarbon's source of CPU energy, or `NO_METER`."""
NO_METER = "none"

_PROJECT = Column("project_name")
_DURATION = Column("duration", "duration (s|seconds)")
_EMISSIONS = Column("emissions", "emissions kg( ?co2eq?)?")
_RAM = Column("ram_energy", "ram energy kwh", required=False)
_CPU_POWER = Column("cpu_power", "cpu power w", required=False)
_RUN, _THREADS, _MODEL, _PUE, _METER = (
    Column(name, required=False) for name in ("run_id", "cpu_count", "cpu_model", "pue", METER)
)
_COLUMNS = (_PROJECT, _DURATION, _EMISSIONS, *ENERGIES.values(), _RAM, _RUN)

_SHORTEST_SECONDS = 1e-6
_LARGEST = 1e12
_SPIKE_FACTOR, _SPIKE_WATTS_PER_THREAD = 5, 40
"""A CPU must pass both to be disbelieved. Old versions give only the last power reading, which may be low,
and under Slurm `cpu_count` is the job's share of a larger processor."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One row. Energy and carbon are the machine's own: CodeCarbon's PUE is divided out."""

    place: str
    """As `file:line`."""
    project: str
    run_id: str
    seconds: float
    joules: dict[str, float]
    """By the keys of `ENERGIES`. NaN where the file has no value."""
    grams: float
    """For the total energy."""
    cpu_watts: float
    """CodeCarbon's own `cpu_power`: the last reading, or the mean in late versions."""
    threads: float
    cpu_model: str
    pue: float
    meter: str
    fault: str
    """Why the row cannot be believed, if it cannot."""


def read_emissions(file: File) -> list[Reading]:
    """Every row, impossible ones too."""
    table = read_table(file, _COLUMNS)

    def numbers(column: Column) -> Floats:
        cells = table[column]  # Python writes a failed reading as nan
        return replace(cells, raw=["" if text == "nan" else text for text in cells.raw]).numbers(blanks=True)

    pue = np.nan_to_num(numbers(_PUE), nan=1.0)
    seconds, threads, cpu_watts = numbers(_DURATION), numbers(_THREADS), numbers(_CPU_POWER)
    amounts = {column: numbers(column) for column in (*ENERGIES.values(), _RAM, _EMISSIONS)}
    faults = [""] * len(table)
    with np.errstate(all="ignore"):
        for failed, column, why in _impossible(seconds, amounts, cpu_watts, threads, pue):
            cells = table[column].raw
            for row in np.flatnonzero(failed).tolist():
                faults[row] = faults[row] or f"{column.name} is {cells[row].strip() or 'blank'}, {why}"
        joules = [(amounts[column] * JOULES_PER_KWH / pue).tolist() for column in ENERGIES.values()]
        grams = amounts[_EMISSIONS] * 1000 / pue
    _mark_running_totals(table, seconds, amounts[ENERGIES["total"]], faults)
    columns = [  # in the order of Reading's fields
        [f"{file.name}:{line}" for line in table.lines],
        [name or "codecarbon" for name in table[_PROJECT].text()],
        table[_RUN].text(),
        seconds.tolist(),
        [dict(zip(ENERGIES, row, strict=True)) for row in zip(*joules, strict=True)],
        *(values.tolist() for values in (grams, cpu_watts, threads)),
        [re.sub(r"\s+", " ", model) for model in table[_MODEL].text()],
        pue.tolist(),
        table[_METER].text(),
        faults,
    ]
    return [Reading(*row) for row in zip(*columns, strict=True)]


def _impossible(
    seconds: Floats, amounts: dict[Column, Floats], cpu_watts: Floats, threads: Floats, pue: Floats
) -> Iterator[tuple[np.ndarray, Column, str]]:
    """Each test of a row: the rows that fail it, the column to blame and the reason. The first one counts."""
    cpu, gpu, total = ENERGIES.values()
    yield ~((seconds >= _SHORTEST_SECONDS) & (seconds <= LONGEST_SECONDS)), _DURATION, "which no run can last"
    yield ~((pue >= 0.01) & (pue <= 100)), _PUE, "which no building has"
    for column, values in amounts.items():
        yield values < 0, column, "which is negative, as when an energy counter wraps"
        yield values > _LARGEST, column, "which is more than any machine uses"
    yield ~(amounts[total] > 0), total, "so nothing was measured"
    yield np.isnan(amounts[_EMISSIONS]), _EMISSIONS, "so the run has no carbon"
    parts = np.nansum([amounts[column] for column in (cpu, gpu, _RAM)], axis=0)
    yield parts > 1.05 * amounts[total], total, "which is less than the sum of its parts"
    watts = amounts[cpu] * JOULES_PER_KWH / seconds
    spike = (watts > _SPIKE_FACTOR * cpu_watts) & (watts > _SPIKE_WATTS_PER_THREAD * threads * pue)
    yield spike, cpu, "far more than its cpu_power, or a processor of its size, allows in that time"


def _mark_running_totals(table: Table, seconds: Floats, kwh: Floats, faults: list[str]) -> None:
    """A tracker that is flushed, or started again, writes several rows and never resets its energy."""
    runs: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, key in enumerate(zip(table[_RUN].text(), table[_PROJECT].text(), strict=True)):
        if key[0] and not faults[row]:
            runs[key].append(row)
    for rows in (rows for rows in runs.values() if len(rows) > 1):
        rows.sort(key=kwh.__getitem__)
        flushed = (np.diff(seconds[rows]) >= 0).all()
        kept = rows.pop(-1 if flushed else 0)
        relation = "is part of" if flushed else "includes"
        for row in rows:
            faults[row] = f"its energy {relation} that on line {table.lines[kept]}, which has the same run_id"
