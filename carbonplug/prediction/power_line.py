"""A node's power as a line over its load: from RAPL during a load sweep, or from a file of such a sweep."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.table import Column, read_table, simplified
from carbonplug.formats.workflows.task_records import amounts
from carbonplug.model.units import Floats
from carbonplug.prediction.programs import run_program

POWERCAP = Path("/sys/class/powercap")
_STEPS = 10
_LOAD = Column("load", "(cpu |target )?(load|utili[sz]ation)( %| percent)?")
_WATTS = Column("watts", "pkg ?watts?|(average )?power( w| watts)?")
_MEMORY_WATTS = Column("RAMWatt", "(memory|d?ram) watts?", required=False)
_TEST = Column("test", required=False)


class PowerLine(NamedTuple):
    idle_watts: float
    watts_per_percent: float
    memory_watts: float | None
    """The mean draw of all the memory."""
    source: str


class _Counter(NamedTuple):
    path: Path
    wraps_at: int
    is_memory: bool

    def read(self) -> int:
        return int(self.path.read_text())


def read_sweep(path: PathLike) -> PowerLine:
    """A table of `load` in percent and `watts`, or turbostress's output, of which the CPU sweep counts."""
    file = read_file(path)
    table = read_table(file, [_LOAD, _WATTS, _MEMORY_WATTS, _TEST])
    tests = [simplified(text).replace(" ", "") for text in table[_TEST].text()]
    rows = [row for row, test in enumerate(tests) if test == "cpustress" or "cpustress" not in tests]
    loads = table[_LOAD].take(rows)
    load, watts = (np.array(amounts(each, blanks=False)) for each in (loads, table[_WATTS].take(rows)))
    loads.require(load <= 100, "which is over 100. Give the load in percent of the whole machine.")
    if np.ptp(load) <= 1:
        raise file.error("its loads span at most 1 %. Give loads in percent, from 0 to 100.")
    memory = np.array(amounts(table[_MEMORY_WATTS].take(rows)), float)
    if line := _fitted(load, watts, memory, f"sweep in {Path(file.name).name}"):
        return line
    raise file.error("the watts do not rise with the load from 0 or more. Check the columns.")


def measure_sweep(sysbench: str, seconds: int, powercap: Path = POWERCAP) -> PowerLine | None:
    """None where RAPL is missing, closed to this user, or does not follow the load."""
    if not (counters := _counters(powercap)):
        return None
    cores = os.cpu_count() or 1
    is_memory = np.array([counter.is_memory for counter in counters])
    points = []
    for threads in sorted({round(cores * step / _STEPS) for step in range(_STEPS + 1)}):
        before, started, cpu_seconds = [counter.read() for counter in counters], time.perf_counter(), 0.0
        if threads:
            command = [sysbench, "cpu", f"--threads={threads}", f"--time={seconds}", "run"]
            cpu_seconds = run_program(command).cpu_seconds
        else:
            time.sleep(seconds)
        elapsed = time.perf_counter() - started
        microjoules = [(c.read() - first) % c.wraps_at for c, first in zip(counters, before, strict=True)]
        watts = np.array(microjoules) / 1e6 / elapsed
        memory = watts[is_memory].sum() if is_memory.any() else np.nan
        points.append((100 * cpu_seconds / elapsed / cores, watts[~is_memory].sum(), memory))
    load, package, memory = np.array(points).T
    return _fitted(load, package, memory, "RAPL")


def _counters(powercap: Path) -> list[_Counter]:
    """Packages and memory. The other zones lie within a package or around it, and would count twice."""
    try:
        return [
            _Counter(zone / "energy_uj", int((zone / "max_energy_range_uj").read_text()), name == "dram")
            for zone in sorted(powercap.glob("intel-rapl:*"))
            if (name := (zone / "name").read_text().strip()).startswith(("package", "dram"))
            and (zone / "energy_uj").read_text()
        ]
    except OSError:
        return []


def _fitted(load: Floats, watts: Floats, memory: Floats, source: str) -> PowerLine | None:
    slope, intercept = np.polyfit(load, watts, 1).tolist()
    if slope < 1e-6 or intercept < -1e-6:
        return None
    memory_watts = None if np.isnan(memory).any() else float(memory.mean())
    return PowerLine(max(intercept, 0.0), slope, memory_watts, source)
