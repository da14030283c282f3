"""Runs the grid of a study into one table, and picks up where an earlier attempt stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from carbonplug.api import Progress
from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.csv_writer import csv_chunks
from carbonplug.formats.files import PathLike, at_home, write_files
from carbonplug.study.rows import Row, frame_of, table_of
from carbonplug.study.sweep.grid import Point, groups_of
from carbonplug.study.sweep.pools import Pool, dask_pool, local_pool
from carbonplug.study.sweep.records import FORMAT_VERSION, Case, Record, read_record, sha256_of, write_record
from carbonplug.study.sweep.study_file import read_study
from carbonplug.study.worker import usable_cores

if TYPE_CHECKING:
    import pandas as pd


class Sweep:
    """What `sweep` returns."""

    def __init__(self, path: Path, rows: list[Row], errors: dict[str, CarbonplugError], kept: int) -> None:
        self.path = path
        """Of sweep.csv."""
        self.errors = {run: str(error) for run, error in errors.items()}
        """For each failed run, by its name in the column `run`, the whole message."""
        self.kept = kept
        """How many runs had been done before."""
        self.is_bad_input = all(isinstance(errors.get(row["run"]), InputError) for row in rows)
        """Whether every run failed, each for bad input."""
        self._rows = rows

    @cached_property
    def table(self) -> pd.DataFrame:
        return frame_of(self._rows)

    def __repr__(self) -> str:
        runs, failed = len({row["run"] for row in self._rows}), len(self.errors)
        return (
            f"{runs:,} run{'s' * (runs != 1)}: {runs - failed - self.kept:,} done now, {self.kept:,} done "
            f"before, {failed:,} failed. The table is {self.path}."
        )


def sweep(
    study: PathLike,
    export: PathLike | None = None,
    *,
    processes: int | None = None,
    dask: Any = None,
    progress: Progress | None = None,
    on_failure: Callable[[Mapping[str, Any], str], None] | None = None,
) -> Sweep:
    """Do the runs of a study that are not yet done, and write `sweep.csv` in the folder `export`.

    `dask` is a client, a cluster or a scheduler's address. It or `processes` comes before the study's choice.
    `on_failure` hears of each failed run at once. docs/sweeps.md describes the file and the table.
    """
    plan = read_study(study)
    if processes is not None and (processes < 1 or dask):
        raise InputError("give either a Dask cluster or a number of local processes, of at least 1.")
    folder = at_home(export or Path(plan.name).with_name(f"{Path(plan.name).stem}-results"))
    groups = groups_of(plan)
    state = _State(groups, folder / "runs", cache(lambda path: sha256_of(plan.folder, path)))
    with ExitStack() as stack:
        pool: Pool | None = None
        while cases := state.next_round():
            pool = pool or stack.enter_context(
                dask_pool(plan, dask)
                if dask or (plan.cluster and not processes)
                else local_pool(plan.folder, processes or usable_cores())
            )
            for case, outcome in pool(cases):
                state.note(case.key, outcome)
                if on_failure and isinstance(outcome, CarbonplugError):
                    on_failure(state.points[case.key].columns, str(outcome))
                if progress:
                    progress(len(state.records) + len(state.errors), len(state.points))
    rows = [row for group in groups for row in state.rows(group)]
    write_files({folder / "sweep.csv": csv_chunks(table_of(rows))})
    return Sweep(folder / "sweep.csv", rows, state.errors, len(state.kept))


class _State:
    """The runs that are done, and those that are to be done next."""

    def __init__(self, groups: list[list[Point]], folder: Path, sha256: Callable[[str], str | None]) -> None:
        self._groups, self._folder = groups, folder
        self.points = {point.key: point for group in groups for point in group}
        stored = {key: read_record(self._path(key)) for key in self.points}
        self.records = {key: record for key, record in stored.items() if record and record.is_current(sha256)}
        self.errors: dict[str, CarbonplugError] = {}
        self.kept = set(self.records)

    def note(self, key: str, outcome: Record | CarbonplugError) -> None:
        self.kept.discard(key)
        if isinstance(outcome, CarbonplugError):
            self.records.pop(key, None)
            self.errors[key] = outcome
        else:
            write_record(self._path(key), outcome)
            self.records[key] = outcome

    def next_round(self) -> list[tuple[Case, float]]:
        """A group's runs share the latest end among them, which is known only once all have run.

        So the last of each group goes ahead, as the likeliest to end latest, and the others idle on to its
        end. Only if one of them ends later still must those before it run again.
        """
        cases: dict[str, tuple[Case, float]] = {}
        for group in self._groups:
            done = [point for point in group if point.key in self.records]
            due = [point for point in group if point.key not in self.records and point.key not in self.errors]
            horizon = max((self.records[point.key].end_seconds for point in done), default=0.0)
            if not due:
                due = [point for point in done if self.records[point.key].figures["span_seconds"] != horizon]
            elif len(due) == len(group) and "until" not in group[0].case.inputs:
                due = due[-1:]
            cases |= {point.key: (point.case, horizon) for point in due}
        return list(cases.values())

    def rows(self, group: list[Point]) -> Iterator[Row]:
        baseline = self.records.get(group[0].key)
        for point in group:
            record, error = self.records.get(point.key), str(self.errors.get(point.key, ""))
            row = {**point.columns, "status": "failed" if error else "done"}
            row |= dict.fromkeys(("carbon_grams", "carbon_saved_share", "added_mean_wait_seconds"))
            if record:
                row |= {**record.figures, "start_date": record.start}
            if record and baseline:
                now: Mapping[str, Any] = record.figures
                before: Mapping[str, Any] = baseline.figures
                saved = before["carbon_grams"] - now["carbon_grams"]
                row["carbon_saved_share"] = saved / before["carbon_grams"] if before["carbon_grams"] else 0.0
                row["added_mean_wait_seconds"] = now["mean_wait_seconds"] - before["mean_wait_seconds"]
            yield row | {
                "error": error.rpartition("\n")[2],
                "run": point.key,
                "format_version": FORMAT_VERSION,
            }

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"
