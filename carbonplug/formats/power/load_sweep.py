"""A load sweep: the draw of one host at several known loads."""

from typing import NamedTuple

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.power.log import MAX_VALUE, read_curve
from carbonplug.formats.table import Column, Table, read_table
from carbonplug.model.units import JOULES_PER_KWH, Floats

_LOAD = Column("load", "(cpu )?load( %)?")
_PACKAGE, _TEST, _THREADS = (Column(name, required=False) for name in ("PkgWatt", "test", "threads"))
_RAPL, _SECONDS, _CORES = (Column(name, required=False) for name in ("rapl_energy", "duration", "cores_used"))


class Sweep(NamedTuple):
    loads: Floats
    """Shares of the whole host, from 0 to 1."""
    watts: Floats
    threads: int | None = None


def read_sweep(file: File) -> Sweep:
    """The output of turbostress or of CodeCarbon's load profiling, or a table of `load` and `watts`."""
    try:
        table = read_table(file, [_LOAD, _PACKAGE, _TEST, _THREADS, _RAPL, _SECONDS, _CORES])
    except InputError:  # the curve's reader knows more headings, and names any other fault
        table = None
    if table and _PACKAGE in table:
        # turbostress ends with other stressors at full load, which are no part of the sweep.
        loads, watts = _shares(table[_LOAD]), _positive(table[_PACKAGE])
        stress = np.array([name.lower() == "cpustress" for name in table[_TEST].text()])
        swept = stress | (loads < 1) | ~stress.any()
        return Sweep(loads[swept], watts[swept], _most(table, _THREADS))
    if table and _RAPL in table:
        # Each row's `rapl_power` is that of the row before it, so the energy is used.
        watts = _positive(table[_RAPL]) * JOULES_PER_KWH / _positive(table[_SECONDS])
        return Sweep(_shares(table[_LOAD]), watts, _most(table, _CORES))
    curve = read_curve(file)
    return Sweep(np.array(curve.loads), np.array(curve.draws))


def _positive(cells: Cells) -> Floats:
    values = cells.numbers()
    cells.require((values > 1e-12) & (values <= MAX_VALUE), "which no meter can have read. Remove the row.")
    return values


def _shares(cells: Cells) -> Floats:
    percent = cells.numbers()
    cells.require((percent >= 0) & (percent <= 100), "which is not a percentage. Give 0 to 100.")
    return percent / 100


def _most(table: Table, column: Column) -> int | None:
    return int(np.nan_to_num(table[column].numbers(blanks=True)).max()) or None
