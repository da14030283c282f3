"""What `simulate` returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from carbonplug.engine.simulation import Simulation
from carbonplug.formats.csv_writer import Table, csv_chunks
from carbonplug.formats.files import PathLike, write_files
from carbonplug.results import traces
from carbonplug.results.outcome import Outcome
from carbonplug.results.schedule import schedule_table
from carbonplug.results.summary import Provenance, summarise
from carbonplug.results.tables import hosts_table, jobs_table
from carbonplug.results.text import describe

if TYPE_CHECKING:
    import pandas as pd

_MISSING = {"carbon_footprint": "NA", "consumed_energy": "NA"}


class Result:
    """A run's `summary`, and a pandas frame for each file that `save` writes, made on first use."""

    def __init__(self, simulation: Simulation, end: float, provenance: Provenance) -> None:
        self.outcome = outcome = Outcome(simulation.cluster, end)
        self.summary = summary = summarise(outcome, simulation, provenance)
        self.tables: dict[str, Callable[[], Table]] = {
            "carbon_footprint": lambda: traces.carbon_footprint_table(outcome),
            "jobs": lambda: jobs_table(outcome, simulation.profiles),
            "hosts": lambda: hosts_table(outcome),
            "consumed_energy": lambda: traces.consumed_energy_table(outcome),
            "machine_states": lambda: traces.machine_states_table(outcome),
            "pstate_changes": lambda: traces.pstate_changes_table(outcome),
            "schedule": lambda: schedule_table(outcome, summary, simulation.workloads),
        }

    @cached_property
    def carbon_footprint(self) -> pd.DataFrame:
        return self._frame("carbon_footprint")

    @cached_property
    def jobs(self) -> pd.DataFrame:
        return self._frame("jobs")

    @cached_property
    def hosts(self) -> pd.DataFrame:
        return self._frame("hosts")

    @cached_property
    def consumed_energy(self) -> pd.DataFrame:
        return self._frame("consumed_energy")

    @cached_property
    def machine_states(self) -> pd.DataFrame:
        return self._frame("machine_states")

    @cached_property
    def pstate_changes(self) -> pd.DataFrame:
        return self._frame("pstate_changes")

    @cached_property
    def schedule(self) -> pd.DataFrame:
        return self._frame("schedule")

    def save(self, prefix: PathLike) -> list[Path]:
        """Write `PREFIX_jobs.csv` and the other files, all or none. Returns their paths."""
        stem = os.fspath(prefix)
        stem += "out" if stem.endswith(("/", os.sep)) else ""
        files = {Path(f"{stem}_{name}.csv"): self._csv(name) for name in self.tables}
        summary = msgspec.json.format(msgspec.json.encode(self.summary, enc_hook=repr))
        files[Path(f"{stem}_summary.json")] = [summary, b"\n"]
        write_files(files)
        return list(files)

    def __repr__(self) -> str:
        return describe(self.summary)

    def _csv(self, name: str) -> Iterable[bytes]:
        """A generator, so that only one table is in memory at a time."""
        yield from csv_chunks(self.tables[name](), _MISSING.get(name, ""))

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(dict(self.tables[name]()))
