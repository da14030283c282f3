"""What `simulate` returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from carbonplug.engine.simulation import Simulation
from carbonplug.errors import InputError
from carbonplug.formats.csv_writer import Table, csv_chunks
from carbonplug.formats.files import PathLike, check_not_input, write_files
from carbonplug.results import traces
from carbonplug.results.outcome import Outcome
from carbonplug.results.schedule import schedule_table
from carbonplug.results.summary import Provenance, summarise
from carbonplug.results.tables import hosts_table, jobs_table
from carbonplug.results.text import describe

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from carbonplug.results.report.standings import Standings
    from carbonplug.results.report.timeline import Timeline

_MISSING = {"carbon_footprint": "NA", "consumed_energy": "NA"}


class Plottable:
    """One run, or several over one horizon."""

    def plot(
        self,
        kind: str = "power",
        path: PathLike | None = None,
        *,
        since: float | str = 0,
        until: float | str | None = None,
    ) -> Figure:
        """A figure of the report: power, day, carbon, gantt, hosts, users, projects or tradeoff.

        `path` saves it as PNG, SVG or PDF. `since` and `until` choose a part of the run, as in "3d".
        """
        from carbonplug.results.report.figures import plot

        return plot(self._standings, kind, path, since, until)

    @property
    def _standings(self) -> Standings:
        raise NotImplementedError


class Result(Plottable):
    """A run's `summary`, and a pandas frame for each file that `save` writes, made on first use."""

    def __init__(self, simulation: Simulation, end: float, provenance: Provenance) -> None:
        self.outcome = outcome = Outcome(simulation.cluster, end)
        self.summary = summary = summarise(outcome, simulation, provenance)
        self._inputs = simulation.grids, simulation.workloads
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

    @cached_property
    def timeline(self) -> Timeline:
        """What the figures are drawn from."""
        from carbonplug.results.report.timeline import Timeline

        return Timeline.of(self.outcome, *self._inputs)

    def report(self, path: PathLike, title: str = "") -> Path:
        """Write the report: one HTML file that works offline."""
        from carbonplug.results.report.command import command
        from carbonplug.results.report.page import report_html

        summary, standings = self.summary, replace(self._standings, title=title)
        check_not_input(path, *(each.path for each in summary.inputs))
        again = command("run", standings.baseline, [summary.scheduler], summary.options, report=path)
        write_files({Path(path): [report_html(standings, again)]})
        return Path(path)

    def detached(self, traces: bool = True) -> Result:
        """The same result without its simulation and `outcome`, so that it can go to another process."""
        copy = object.__new__(Result)
        copy.summary, copy.timeline = self.summary, self.timeline
        copy.tables = {name: partial(dict, make()) for name, make in self.tables.items() if traces}
        return copy

    def __getstate__(self) -> dict[str, object]:
        return vars(self.detached() if hasattr(self, "outcome") else self)

    def save(self, prefix: PathLike) -> list[Path]:
        """Write `PREFIX_jobs.csv` and the other files, all or none. Returns their paths."""
        files = self.files(prefix)
        write_files(files)
        return list(files)

    def files(self, prefix: PathLike) -> dict[Path, Iterable[bytes]]:
        """What `save` writes."""
        stem = os.fspath(prefix)
        if stem.endswith(("/", os.sep)) or Path(stem).name in ("", ".."):
            stem = str(Path(stem, "out"))
        files = {Path(f"{stem}_{name}.csv"): self._csv(name) for name in self.tables}
        summary = msgspec.json.format(msgspec.json.encode(self.summary, enc_hook=repr))
        files[Path(f"{stem}_summary.json")] = [summary, b"\n"]
        return files

    def __repr__(self) -> str:
        return describe(self.summary)

    @property
    def _standings(self) -> Standings:
        from carbonplug.results.report.standings import Entry, Standings

        return Standings([Entry(self.summary.scheduler, self.summary, self.timeline)])

    def _csv(self, name: str) -> Iterable[bytes]:
        """A generator, so that only one table is in memory at a time."""
        yield from csv_chunks(self.tables[name](), _MISSING.get(name, ""))

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd

        if not self.tables:
            raise InputError(f"the table {name} was not kept. Compare with traces=True.")
        return pd.DataFrame(dict(self.tables[name]()))
