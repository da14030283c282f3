"""Tables of load and watts: a measured curve, and a log to fit a model to."""

import re
from dataclasses import replace
from datetime import tzinfo

import numpy as np

from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.table import UNITS, ZONES, Column, Table, read_table, simplified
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
    r"((avg|average|mean|measured|wall|total|host|node) )?(active )?"
    r"(power( draw)?|watts?|wattage)( (in )?([km]?w|(kilo)?watts))?",
)
_LOAD = Column("load", rf"((cpu|gpu|actual|target) )?{_USE}{_SHARE}|[cg]pu{_SHARE}")
_ACTUAL_LOAD = Column("actual load", f"actual load{_SHARE}")
_CPU = Column("cpu", rf"(cpu|(cpu ?)?{_USE}){_SHARE}")
_GPU = Column("gpu", rf"(gpu( ?{_USE})?|{_USE} gpu){_SHARE}", required=False)
_ONE_GPU = Column("gpu0_util", rf"gpu ?\d+ ({_USE}{_SHARE}|%)")
_JOBS = Column("jobs", r"(n|num|active|running) ?jobs|job count", required=False)
_GPU_JOBS = Column("gpu_jobs", r"(n|num|active|running) ?gpu jobs|gpu job count", required=False)
_GPU_SECONDS = Column("gpu_seconds", r"gpu (run ?time|seconds)( (s|min|h))?", required=False)
_HOST = Column("host", r"(host|node|machine) ?(name|id)?", required=False)
_SERVER = Column("server", r"(server|instance) ?(name|id)?")
_HOSTS = Column("hosts", r"nodes|(host|node) count", required=False)
_METER = Column("meter", r"pdu", required=False)
_DAY, _CLOCK = Column("date"), Column("time")
_WATT_UNIT = r"(?i)(?<![a-z])([km]?w|(?:kilo)?watts?)(?![a-z])"
_OF_POWER = "power|draw|consumption|values?|readings?|units?"
_NO_READING = (2**16 - 1, 2**32 - 1)
"""What a BMC reports when it has no reading."""
_UNITS = {"ms": 1e-3, "min": MINUTE, "minutes": MINUTE, "h": HOUR, "hours": HOUR, "days": DAY}


def read_curve(file: File) -> Curve:
    """Rows with the same load are averaged."""
    table = read_table(file, [_LOAD, _WATTS])
    if len(hosts := sorted(set(table[_HOST].text()) - {""})) > 1:
        raise file.error(f"has the rows of several hosts: {', '.join(hosts[:5])}. Give each its own file.")
    cells = table[_ACTUAL_LOAD] if _ACTUAL_LOAD in table else _only(table, _LOAD)
    labels = zip(table[_LOAD].text(), cells.raw, strict=True)
    cells = replace(
        cells, raw=["0" if label.lower() in ("idle", "active idle") else text for label, text in labels]
    )
    loads, position = np.unique(_shares(cells, blanks=False), return_inverse=True)
    watts = np.bincount(position, _watts(_draw(table), blanks=False)) / np.bincount(position)
    if loads[0] > 0.01 or loads[-1] < 0.95:
        raise file.error(
            f"has loads from {loads[0]:.1%} to {loads[-1]:.1%}. Add rows for no load and for full load."
        )
    return Curve(tuple(loads.tolist()), tuple(watts.tolist()))


def read_power_log(file: File, zone: tzinfo) -> tuple[PowerLog, bool, list[str]]:
    """The log in order of time, whether its times are dates, and the headings that it did not use.

    A value that is missing is NaN.
    """
    optional = [_GPU, _JOBS, _GPU_JOBS, _GPU_SECONDS, _HOST, _HOSTS, _METER]
    table = read_table(file, [_TIME, _CPU, _WATTS, *optional])
    clock = _clock(table)
    time, dated = parse_times(clock, zone)
    time = time if dated else time * _unit(clock)
    names = _only(table, _HOST) if _HOST in table else table[_SERVER]
    machines, machine = _labels(names)
    if len(machines) > 1:
        names.require(machine != (machines.index("") if "" in machines else -1), "so name the host.")

    def feature(column: Column) -> Floats:
        """A host with no value at all, as one without GPUs, has 0."""
        if column in table:
            values = (_shares if column is _GPU else _amounts)(_only(table, column))
        elif column is _GPU and _ONE_GPU in table:
            values = _mean_share([table[position] for position in table.positions(_ONE_GPU)])
        else:
            return np.zeros(len(table))
        return np.where(np.bincount(machine, ~np.isnan(values))[machine] > 0, values, 0.0)

    load = Load(_shares(_only(table, _CPU)), *map(feature, (_GPU, _JOBS, _GPU_JOBS, _GPU_SECONDS)))
    hosts = _amounts(_only(table, _HOSTS)) if _HOSTS in table else np.ones(len(table))

    meters, meter = _labels(_only(table, _METER))
    alone = meter == (meters.index("") if "" in meters else -1)
    meter = np.where(alone, len(meters) + np.arange(len(table)), meter)
    order = np.lexsort((meter, machine * alone, time))
    opens = np.append(True, (np.diff(time[order]) != 0) | (np.diff(meter[order]) != 0))
    reading = np.cumsum(opens) - 1
    cells = _draw(table)
    by_row = _watts(cells)
    by_row[np.isin(by_row, _NO_READING)] = np.nan
    watts = np.fmax.reduceat(by_row[order], np.flatnonzero(opens))
    cells.require(
        ~(by_row < watts[reading][order.argsort()]),
        "but another row gives more for that meter and time. Give each row the reading of the whole meter.",
    )
    rows = reading, machine[order], hosts[order], Load(*(column[order] for column in load))
    known = [_TIME, _CPU, _WATTS, _ONE_GPU, _SERVER, UNITS, ZONES, *optional]
    unused = [name for name in table.header if name and not any(each.matches(name) for each in known)]
    log = PowerLog(time[order][opens], watts, *rows, machines if len(machines) > 1 else [ANY_HOST])
    return log, dated, unused


def _only(table: Table, column: Column, lesser: str = "") -> Cells:
    """Of several columns that fit, the one that has the plain name, else the one that is not `lesser`."""
    positions = table.positions(column)
    exact = [position for position in positions if Column(column.name).matches(table.header[position])]
    if lesser and not exact:
        exact = [position for position in positions if not re.search(lesser, table.header[position])]
    if len(exact or positions) > 1:
        headings = " and ".join(f'"{table.header[position]}"' for position in positions)
        raise table.file.error(
            f"has {headings}, which may each be {column.name}. Give that name to one alone."
        )
    return table[(exact or positions)[0]] if positions else table[column]


def _draw(table: Table) -> Cells:
    """The plain draw, if the active one or the same in milliwatts stands beside it."""
    return _only(table, _WATTS, lesser=r"(?i)active|mw\b")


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


def _numbers(cells: Cells, blanks: bool) -> Floats:
    """Monitoring systems write NaN for a missed sample."""
    if blanks and "nan" in "".join(cells.raw).lower():
        cells = replace(cells, raw=["" if text.lower() == "nan" else text for text in cells.text()])
    return cells.numbers(blanks=blanks)


def _watts(cells: Cells, blanks: bool = True) -> Floats:
    """In the unit of each cell, else of the heading, else of the table."""

    def size(unit: str) -> float:
        if unit in ("mw", "Mw"):
            raise cells.error(0, f"in {unit}. Write mW for milliwatts, or MW for megawatts.")
        return {"k": 1e3, "K": 1e3, "m": 1e-3, "M": 1e6}.get(unit[0], 1.0)

    declared = (text for text in cells.context.declared(_OF_POWER) if re.fullmatch(_WATT_UNIT, text))
    given = [text for text in set(map(str.strip, cells.context.units)) if re.fullmatch(_WATT_UNIT, text)]
    stated = re.findall(_WATT_UNIT, cells.name)[-1:] or given or list(declared)
    if len(sizes := set(map(size, stated))) > 1:
        raise cells.error(
            0, 'but the table names several units. Give one in the heading, as in "power (kW)".'
        )
    scale: Floats | float = max(sizes, default=1.0)
    if "W" in "".join(cells.raw):
        parts = [re.split(f"{_WATT_UNIT}$", text) for text in cells.text()]
        scale = np.array([size(part[1]) if len(part) > 1 else scale for part in parts])
        cells = replace(cells, raw=[part[0] for part in parts])
    return _amounts(cells, blanks, scale)


def _amounts(cells: Cells, blanks: bool = True, scale: Floats | float = 1.0) -> Floats:
    values, scale = _numbers(cells, blanks), scale * _unit(cells)
    cells.require(
        ~((values < 0) | (values > MAX_VALUE / scale)),
        f"which is not from 0 to {MAX_VALUE:g}. Mend or clear it.",
    )
    return values * scale


def _mean_share(columns: list[Cells]) -> Floats:
    """They are read as one, since an idle GPU does not show whether its numbers are percent."""
    first, rows = columns[0], len(columns[0].raw)
    raw = [text for column in columns for text in column.raw]
    each = _shares(
        replace(
            first,
            name=" or ".join(each.name for each in columns),
            raw=raw,
            place=lambda row: first.place(row % rows),
        )
    ).reshape(-1, rows)
    counts = np.isfinite(each).sum(axis=0)
    means: Floats = np.nansum(each, axis=0) / np.where(counts, counts, np.nan)
    return means


def _shares(cells: Cells, blanks: bool = True) -> Floats:
    """From 0 to 1. Unmarked numbers above 1 may be busy cores, so they are percent only if they reach 100."""
    if marked := "%" in "".join(cells.raw):
        cells = replace(cells, raw=[text.removesuffix("%") for text in cells.text()])
    values = _numbers(cells, blanks)
    most = np.fmax.reduce(values, initial=0.0)
    marked = marked or bool(re.search(r"%|\b(pct|percent)\b", simplified(cells.name)))
    shares = values / 100 if marked or 99 <= most <= 101 else values
    cells.require(
        ~((shares < 0) | (shares > 1.01)),
        'which is not a share of the whole host. Give 0 to 1, or 0 to 100 with "%" in the heading.',
    )
    return np.minimum(shares, 1)
