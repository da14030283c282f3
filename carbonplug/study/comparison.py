"""What `compare` returns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from carbonplug.formats.csv_writer import csv_chunks
from carbonplug.formats.files import PathLike, at_home, check_not_input, split_choice, write_files
from carbonplug.results.report.scoreboard import footprint, scoreboard
from carbonplug.results.report.standings import Entry, Standings
from carbonplug.results.result import Plottable, Result
from carbonplug.results.text import start_sentence
from carbonplug.study.folder import replace_files
from carbonplug.study.rows import Row, figures_of, frame_of, table_of
from carbonplug.study.text import text_table

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
"""Of compare.csv."""


class Comparison(Plottable):
    """Runs over one horizon. The first is the baseline."""

    def __init__(
        self, results: Mapping[str, Result], bound_grams: float | None, command: str, title: str = ""
    ) -> None:
        self.results = dict(results)
        """By label."""
        self.bound_grams = bound_grams
        """The least carbon that any schedule could emit, if it was worked out."""
        self.command = command
        """The command line that reproduces the comparison."""
        self.title = title

    @property
    def answer(self) -> str:
        """The report's opening sentence."""
        return self._standings.answer()

    @cached_property
    def table(self) -> pd.DataFrame:
        """compare.csv."""
        return frame_of(self._rows())

    def report(self, path: PathLike) -> Path:
        """Write the report alone."""
        check_not_input(path, *self._inputs)
        write_files({Path(path): self._html()})
        return Path(path)

    def save(self, folder: PathLike, figures: Sequence[str] = ()) -> list[Path]:
        """Write compare.csv, report.html and the runs' traces if they were kept, all or none.

        `figures` names the formats, of png, svg and pdf, in which each figure is saved too. The figures
        and traces of an earlier comparison in that folder are removed, unless they were changed since.
        """
        from carbonplug.results.report import figures as drawing

        folder, standings = at_home(folder), self._standings
        given = [figures] if isinstance(figures, str) else figures
        formats = [drawing.checked_format(each, "figures") for each in given]
        files: dict[Path, Iterable[bytes]] = {
            folder / "compare.csv": csv_chunks(table_of(self._rows())),
            folder / "report.html": self._html(),
        }
        for kind in drawing.available(standings) if formats else ():
            chart = drawing.plot(standings, kind, None, 0, None)
            files |= {folder / "figures" / f"{kind}.{each}": [chart.render(each)] for each in formats}
        for number, (label, result) in enumerate(self.results.items(), 1):
            if result.tables:
                stem = re.sub(r"[^\w+=-]+", "_", label, flags=re.ASCII)[-80:]
                files |= result.files(folder / "traces" / f"{number}_{stem}")
        for path in files:
            check_not_input(path, *self._inputs)
        replace_files(folder, files, self._inputs)
        return list(files)

    def __repr__(self) -> str:
        essential = [column for column in scoreboard(self._standings) if column.essential]
        tables = [
            text_table(
                ["Scheduler", *(each.heading for each in columns)],
                zip(self.results, *(each.cells for each in columns), strict=True),
            )
            for columns in (essential, footprint(self._standings.summaries))
            if columns
        ]
        said = {label: result.summary.notes for label, result in self.results.items()}
        notes = dict.fromkeys(
            note if all(note in each for each in said.values()) else f"{label}: {note}"
            for label, own in said.items()
            for note in own
        )
        standings = self._standings
        first = standings.baseline.summary
        start = [start_sentence(first)] if first.start else []
        return "\n\n".join([*tables, "\n".join([self.answer, *standings.caveats(), *start, *notes])])

    @property
    def _standings(self) -> Standings:
        entries = [Entry(label, result.summary, result.timeline) for label, result in self.results.items()]
        return Standings(entries, self.bound_grams, self.title)

    def _html(self) -> list[bytes]:
        from carbonplug.results.report.page import report_html

        return [report_html(self._standings, self.command)]

    @property
    def _inputs(self) -> set[str]:
        summaries = (result.summary for result in self.results.values())
        return {split_choice(each.path)[0] for summary in summaries for each in summary.inputs}

    def _rows(self) -> list[Row]:
        standings = self._standings
        return [
            {
                "scheduler": entry.label,
                "carbon_grams": entry.summary.carbon_grams,
                "carbon_saved_grams": standings.saved_grams(entry),
                "carbon_saved_share": standings.saved_share(entry),
                "added_mean_wait_seconds": standings.added_wait(entry),
                "share_of_possible_saving": standings.share_of_possible(entry),
                "lower_bound_grams": self.bound_grams,
                **figures_of(entry.summary),
                "forecast": str(entry.summary.settings["forecast"]),
                "start": entry.summary.start,
                "format_version": FORMAT_VERSION,
            }
            for entry in standings.entries
        ]
