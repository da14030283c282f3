"""Tables of load and watts: a measured curve, and a log to fit a model to."""

import re
from dataclasses import replace
from datetime import tzinfo

import numpy as np

from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.table import Column, Table, read_table, simplified
from carbonplug.formats.times import parse_times
from carbonplug.model.fitted import ANY_HOST
from carbonplug.model.power import Curve, Load
from carbonplug.model.power_log import PowerLog
from carbonplug.model.units import DAY, HOUR, MINUTE, Floats, Ints

MAX_VALUE = 1e10
"""Of watts, counts and seconds."""

_USE = r"(load|use|usage|util\w*)"
_SHARE = r"( (in )?(%|pct|percent|share|fraction))?"
_TIME = Column("time", r"(time ?stamp|date ?time|time|date|seconds)( \w+)?")
_WATTS = Column(
    "watts",
    r"((avg|average|mean|measured|wall|total|host|node) )?"
    r"(power( draw)?|watts?|wattage)( (in )?(k?w|watts))?",
)
_LOAD = Column("load", rf"((cpu|gpu|actual|target) )?{_USE}{_SHARE}|[cg]pu{_SHARE}")
_CPU = Column("cpu", rf"(cpu|(cpu ?)?{_USE}){_SHARE}")
_GPU = Column("gpu", rf"(gpu( ?{_USE})?|{_USE} gpu){_SHARE}", required=False)
_JOBS = Column("jobs", r"(n|num|active|running) ?jobs|job count", required=False)
_GPU_JOBS = Column("gpu_jobs", r"(n|num|active|running) ?gpu jobs|gpu job count", required=False)
_GPU_SECONDS = Column("gpu_seconds", r"gpu (run ?time|seconds)( (s|min|h))?", required=False)
_HOST = Column("host", r"(host|node|machine) ?(name|id)?", required=False)
_HOSTS = Column("hosts", r"nodes|(host|node) count", required=False)
_METER = Column("meter", r"pdu", required=False)
_DAY, _CLOCK = Column("date"), Column("time")
_UNITS = {"kw": 1e3, "ms": 1e-3, "min": MINUTE, "minutes": MINUTE, "h": HOUR, "hours": HOUR, "days": DAY}


def read_curve(file: File) -> Curve:
    """Rows with the same load are averaged."""
    table = read_table(file, [_LOAD, _WATTS])
    loads, position = np.unique(_shares(_only(table, _LOAD), blanks=False), return_inverse=True)
    watts = np.bincount(position, _amounts(_only(table, _WATTS), blanks=False)) / np.bincount(position)
    if loads[0] > 0.01 or loads[-1] < 0.95:
        raise file.error(
            f"has loads from {loads[0]:.1%} to {loads[-1]:.1%}. Add rows for no load and for full load."
        )
    return Curve(tuple(loads.tolist()), tuple(watts.tolist()))


def read_power_log(file: File, zone: tzinfo) -> tuple[PowerLog, bool]:
    """The log in order of time, and whether its times are dates. A value that is missing is NaN."""
    optional = [_GPU, _JOBS, _GPU_JOBS, _GPU_SECONDS, _HOST, _HOSTS, _METER]
    table = read_table(file, [_TIME, _CPU, _WATTS, *optional])
    clock = _clock(table)
    time, dated = parse_times(clock, zone)
    time = time if dated else time * _unit(clock)
    machines, machine = _labels(_only(table, _HOST))
    if len(machines) > 1:
        table[_HOST].require(machine != (machines.index("") if "" in machines else -1), "so name the host.")

    def feature(column: Column) -> Floats:
        """A host with no value at all, as one without GPUs, has 0."""
        if column not in table:
            return np.zeros(len(table))
        values = (_shares if column is _GPU else _amounts)(_only(table, column))
        return np.where(np.bincount(machine, ~np.isnan(values))[machine] > 0, values, 0.0)

    load = Load(_shares(_only(table, _CPU)), *map(feature, (_GPU, _JOBS, _GPU_JOBS, _GPU_SECONDS)))
    hosts = _amounts(_only(table, _HOSTS)) if _HOSTS in table else np.ones(len(table))

    meters, meter = _labels(_only(table, _METER))
    alone = meter == (meters.index("") if "" in meters else -1)
    meter = np.where(alone, len(meters) + np.arange(len(table)), meter)
    order = np.lexsort((meter, machine * alone, time))
    opens = np.append(True, (np.diff(time[order]) != 0) | (np.diff(meter[order]) != 0))
    reading = np.cumsum(opens) - 1
    cells = _only(table, _WATTS)
    by_row = _amounts(cells)
    watts = np.fmax.reduceat(by_row[order], np.flatnonzero(opens))
    cells.require(
        ~(by_row < watts[reading][order.argsort()]),
        "but another row gives more for that meter and time. Give each row the reading of the whole meter.",
    )
    rows = reading, machine[order], hosts[order], Load(*(column[order] for column in load))
    return PowerLog(time[order][opens], watts, *rows, machines if len(machines) > 1 else [ANY_HOST]), dated


def _only(table: Table, column: Column) -> Cells:
    """Of several columns that fit, the one that has the plain name."""
    positions = table.positions(column)
    exact = [position for position in positions if Column(column.name).matches(table.header[position])]
    if len(exact or positions) > 1:
        headings = " and ".join(f'"{table.header[position]}"' for position in positions)
        raise table.file.error(
            f"has {headings}, which may each be {column.name}. Give that name to one alone."
        )
    return table[(exact or positions)[0]] if positions else table[column]


def _clock(table: Table) -> Cells:
    if _DAY not in table or _CLOCK not in table:
        return _only(table, _TIME)
    both = zip(table[_DAY].text(), table[_CLOCK].text(), strict=True)
    return replace(table[_CLOCK], raw=[f"{day} {clock}" for day, clock in both])


def _labels(cells: Cells) -> tuple[list[str], Ints]:
    texts = cells.text()
    names = sorted(set(texts))
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts))


def _unit(cells: Cells) -> float:
    return _UNITS.get(simplified(cells.name).rpartition(" ")[2], 1.0)


def _numbers(cells: Cells, unit: str, blanks: bool) -> tuple[Floats, bool]:
    """The numbers, and whether `unit` follows them. Monitoring systems write NaN for a missed sample."""
    joined = "".join(cells.raw)
    if unit in joined or "nan" in joined.lower():
        texts = ["" if blanks and text.lower() == "nan" else text.removesuffix(unit) for text in cells.text()]
        cells = replace(cells, raw=texts)
    return cells.numbers(blanks=blanks), unit in joined


def _amounts(cells: Cells, blanks: bool = True) -> Floats:
    values = _numbers(cells, "W", blanks)[0] * _unit(cells)
    cells.require(
        ~((values < 0) | (values > MAX_VALUE)), f"which is not from 0 to {MAX_VALUE:g}. Mend or clear it."
    )
    return values


def _shares(cells: Cells, blanks: bool = True) -> Floats:
    """From 0 to 1. Unmarked numbers above 1 may be busy cores, so they are percent only if they reach 100."""
    values, marked = _numbers(cells, "%", blanks)
    most = np.fmax.reduce(values, initial=0.0)
    marked = marked or bool(re.search(r"%|\b(pct|percent)\b", simplified(cells.name)))
    shares = values / 100 if marked or 99 <= most <= 101 else values
    cells.require(
        ~((shares < 0) | (shares > 1.01)),
        'which is not a share of the whole host. Give 0 to 1, or 0 to 100 with "%" in the heading.',
    )
    return np.minimum(shares, 1)
