"""The runs in CodeCarbon files that can be believed, in groups."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.power.codecarbon import ENERGIES, NO_METER, Reading, read_emissions
from carbonplug.model.source import Source

Paths: TypeAlias = PathLike | Sequence[PathLike]

ESTIMATED = (
    "NOT A MEASUREMENT: CodeCarbon had no meter for this CPU and estimated its energy. "
    "These figures describe CodeCarbon's model, not the machine."
)
_ROWS_NAMED_PER_REASON = 20
_UNLIKE_FACTOR = 3


class MeasuredRun(NamedTuple):
    group: str
    seconds: float
    joules: float
    grams: float
    """The share of the run's emissions that goes with `joules`."""
    reading: Reading


@dataclass(frozen=True)
class Measurements:
    runs: list[MeasuredRun]
    energy: str
    """Which energy the runs hold: cpu, gpu or total."""
    left_out: list[tuple[Reading, str]]
    """Rows, each with the reason."""
    sources: list[Source]

    @cached_property
    def groups(self) -> dict[str, list[MeasuredRun]]:
        groups: dict[str, list[MeasuredRun]] = {}
        for run in sorted(self.runs, key=lambda run: run.group):
            groups.setdefault(run.group, []).append(run)
        return groups

    @property
    def machine(self) -> str:
        return next((run.reading.cpu_model for run in self.runs if run.reading.cpu_model), "")

    @property
    def estimated(self) -> bool:
        """Whether CodeCarbon is known to have had no meter for the CPU. Its own columns do not say."""
        readings = [run.reading for run in self.runs]
        watts = {reading.cpu_watts for reading in readings}
        constant = len(readings) > 1 and len(watts) == 1 and watts.pop() > 0
        return self.energy != "gpu" and (constant or any(each.meter == NO_METER for each in readings))

    def notes(self) -> list[str]:
        """What a reader of figures made from these runs must know."""
        notes = []
        if self.estimated:
            notes.append(ESTIMATED)
        elif self.energy != "gpu" and not all(run.reading.meter for run in self.runs):
            notes.append("CodeCarbon's files do not say whether it measured the CPU or estimated it.")
        if self.energy == "total":
            notes.append("Total energy includes CodeCarbon's estimate for RAM.")
        if any(run.reading.pue != 1 for run in self.runs):
            notes.append("CodeCarbon's PUE was divided out, so energy and carbon are the machine's own.")
        lengths = {name: [run.seconds for run in runs] for name, runs in self.groups.items()}
        if unlike := [name for name, each in lengths.items() if max(each) > _UNLIKE_FACTOR * min(each)]:
            notes.append(
                f"Run times differ more than {_UNLIKE_FACTOR}-fold within {', '.join(unlike[:5])}"
                f"{', ...' * (len(unlike) > 5)}. One job cannot stand for different work: "
                "give each kind its own project_name."
            )
        return notes + _left_out_lines(self.left_out)


def read_measurements(
    emissions: Paths,
    *,
    group: str | None = None,
    energy: str | None = None,
    machine: str | None = None,
    usual: str = "",
) -> Measurements:
    """The runs of one machine: one whose `cpu_model` contains `machine`, else `usual`, else the commonest.

    A run's group is its `project_name`, or the part of it that `group` matches or first captures.
    `energy` is cpu, gpu or total. By default it is cpu, or total for a layout that has nothing else.
    """
    files = [read_file(path) for path in as_list(emissions)]
    readings = [reading for file in files for reading in read_emissions(file)]
    if energy is None:
        energy = "total" if all(math.isnan(each.joules["cpu"]) for each in readings) else "cpu"
    if energy not in ENERGIES:
        raise InputError(f'there is no energy "{energy}". Choose cpu, gpu or total.')
    pattern = _pattern(group)
    runs: list[MeasuredRun] = []
    left_out: list[tuple[Reading, str]] = []
    seen: dict[tuple[str, str, float], str] = {}
    for each in readings:
        name, joules = _group(each.project, pattern), each.joules[energy]
        identity = each.run_id or each.place, each.project, each.seconds
        if not name:
            left_out.append((each, f'the group pattern "{group}" matches no part of its name'))
        elif each.fault:
            left_out.append((each, each.fault))
        elif not joules > 0:
            left_out.append((each, f"it has no {ENERGIES[energy].name}; try another energy"))
        elif identity in seen:
            left_out.append((each, f"it repeats {seen[identity]}"))
        else:
            seen[identity] = each.place
            runs.append(
                MeasuredRun(name, each.seconds, joules, each.grams * joules / each.joules["total"], each)
            )
    if not runs:
        raise InputError("\n".join(["no run can be used. Give other files.", *_left_out_lines(left_out[:5])]))
    return Measurements(
        _of_one_machine(runs, machine, usual, left_out), energy, left_out, [f.source for f in files]
    )


def as_list(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _pattern(group: str | None) -> re.Pattern[str]:
    try:
        return re.compile(group or "(?s).+")
    except re.error as error:
        raise InputError(
            f'--group "{group}" is not a regular expression: {error}. Give one such as "[a-z]+".'
        ) from None


def _group(project: str, pattern: re.Pattern[str]) -> str:
    match = pattern.search(project)
    name = next(filter(None, match.groups()), match[0]) if match else ""
    return name.replace("!", "_")  # Batsim's job ids cannot hold it


def _of_one_machine(
    runs: list[MeasuredRun], wanted: str | None, usual: str, left_out: list[tuple[Reading, str]]
) -> list[MeasuredRun]:
    counts = Counter(run.reading.cpu_model for run in runs if run.reading.cpu_model)
    if not counts:
        return runs
    fitting = [model for model, _ in counts.most_common() if (wanted or "").lower() in model.lower()]
    if not fitting:
        raise InputError(f'no run is from a "{wanted}". Give --machine with part of: {"; ".join(counts)}.')
    chosen = usual if usual in fitting else fitting[0]
    kept = []
    for run in runs:
        if run.reading.cpu_model in (chosen, ""):
            kept.append(run)
        else:
            left_out.append(
                (run.reading, f"it ran on another machine ({run.reading.cpu_model}); see --machine")
            )
    return kept


def _left_out_lines(left_out: list[tuple[Reading, str]]) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for reading, reason in left_out:
        reasons.setdefault(reason, []).append(f"{reading.place} ({reading.project})")
    lines = []
    for reason, rows in reasons.items():
        more = len(rows) - _ROWS_NAMED_PER_REASON
        named = ", ".join(rows[:_ROWS_NAMED_PER_REASON]) + (f" and {more:,} more" if more > 0 else "")
        lines.append(f"Left out {named}: {reason}.")
    return lines
