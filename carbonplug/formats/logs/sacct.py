"""The delimited output of Slurm's `sacct`, with any columns in any order."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import tzinfo

import numpy as np

from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.logs import slurm_values as values
from carbonplug.formats.logs.records import Flags, Records, first_known, positive
from carbonplug.formats.logs.slurm_jobs import Jobs, Steps, slurm_records
from carbonplug.formats.table import Column, Table, read_table
from carbonplug.formats.times import is_local, parse_times
from carbonplug.formats.zones import stated_zones
from carbonplug.model.units import DAY, HOUR, LONGEST_SECONDS, MINUTE, Floats, Ints

EXPORT_FIELDS = (
    "JobID,User,Account,Partition,State,ExitCode,Submit,Start,End,Elapsed,Timelimit,NodeList,AllocTRES,"
    "TotalCPU,NTasks,MaxRSS,TRESUsageInTot,JobName"
)
_ID = Column("JobID", "job ?id ?raw")
_NEEDED = (
    ("Submit", "Eligible", "Start"),
    ("Elapsed", "ElapsedRaw", "End"),
    ("AllocTRES", "NCPUS", "AllocCPUS", "ReqTRES", "ReqCPUS"),
)
_JOB_ID = re.compile(r"(\d+(?:_\d+|_\[.*|\+\d+)?)(?:\.(.+))?")
_LAST_DAY_NUMBER = 75_000
"""A spreadsheet counts days, with the time of day as a fraction. Slurm's own seconds are whole."""
_SLACK_SECONDS = 2 * MINUTE
"""How far Slurm's own times may disagree."""


def read_sacct(file: File, zone: tzinfo, names: Sequence[str] = ()) -> Records:
    """`zone` applies to times that carry none. `names` are the columns of a file without a header."""
    known = [_ID, *(Column(name, required=False) for choices in _NEEDED for name in choices)]
    table = read_table(file, known, names=names, free_text=Column("JobName"))
    for choices in (("JobID", "JobIDRaw"), *_NEEDED):
        if not any(Column(name) in table for name in choices):
            raise file.error(
                f"has no column {' or '.join(choices)}. Export it with "
                f"sacct --parsable2 --format={EXPORT_FIELDS}"
            )
    everything = _Fields(table, None)
    ids = table[Column("JobID") if Column("JobID") in table else _ID]
    owner, rows, orphans = _owners(ids)
    jobs = _Fields(table, rows)
    steps, tasks_unknown = _steps(everything, owner, jobs, ids)

    hosts = jobs.cells("NodeList").parsed(
        values.node_names, f"which is not a list of up to {values.MAX_NODES:,} nodes such as node[01-04,07]."
    )
    cores, nodes, memory, gpus = jobs.resources(positive(np.array(list(map(len, hosts)), float)))
    job_ids = ids.take(rows).text()
    submit, start, seconds, clock_changed = _times(jobs, job_ids, zone)
    exit_codes = jobs.floats("ExitCode", values.exit_code, "which is not a code and a signal such as 1:0.")
    found = Jobs(
        job_ids,
        jobs.text("User", "UID"),
        jobs.text("Account", "WCKey", "Group"),
        jobs.text("JobName"),
        jobs.text("Partition"),
        jobs.text("State"),
        hosts,
        submit,
        start,
        seconds,
        first_known(jobs.durations("Timelimit"), jobs.raw("TimelimitRaw") * MINUTE),
        cores,
        nodes,
        memory,
        gpus,
        jobs.cpu_seconds(),
        exit_codes,
    )
    assumptions = {
        "ran across a change of clocks that the time zone lacks: give --timezone": clock_changed,
        "have a step without NTasks, whose memory counts one task a node": tasks_unknown,
    }
    records = slurm_records(found, steps, {"step without its job": orphans}, assumptions)
    return replace(records, has_local_times=is_local(jobs.cells(jobs.submit_field), zone))


class _Fields:
    """Some rows of the table. A field that it lacks is unknown in all of them."""

    def __init__(self, table: Table, rows: list[int] | None) -> None:
        self._table, self._rows = table, rows
        self.count = len(table) if rows is None else len(rows)

    def has(self, name: str) -> bool:
        return Column(name) in self._table

    @property
    def submit_field(self) -> str:
        return next(filter(self.has, _NEEDED[0]))

    def cells(self, name: str) -> Cells:
        cells = self._table[Column(name)]
        return cells if self._rows is None else cells.take(self._rows)

    def text(self, *names: str) -> list[str]:
        return self.cells(next(filter(self.has, names), names[0])).parsed(str, "")

    def floats(self, name: str, parse: Callable[[str], float], problem: str) -> Floats:
        if not self.has(name):
            return np.full(self.count, np.nan)
        return np.array(self.cells(name).parsed(parse, problem), float)

    def several(self, name: str, parse: Callable[[str], Sequence[float]], example: str) -> Floats:
        """One row of the result for each of the values that `parse` returns."""
        if not self.has(name):
            return np.repeat(np.array(parse(""), float)[:, None], self.count, 1)
        distinct: dict[Sequence[float], int] = {}
        index = self.cells(name).parsed(
            lambda text: distinct.setdefault(parse(text), len(distinct)),
            f"which is not written like {example}.",
        )
        columns: Floats = np.array(list(distinct), float)[index].T
        return columns

    def durations(self, name: str) -> Floats:
        return self.floats(name, values.duration, "which is not a duration such as 1-02:30:00.")

    def counts(self, name: str) -> Floats:
        return positive(self.floats(name, values.count, "which is not a count such as 16."))

    def sizes(self, name: str) -> Floats:
        return self.floats(name, values.size, "which is not a size such as 4000M.")

    def raw(self, name: str) -> Floats:
        cells = self.cells(name)
        cells.require_no_thousands_point()
        texts = ["" if text.strip().lower() in values.UNSET else text for text in cells.raw]
        numbers = Cells(cells.name, texts, cells.place, cells.mark).numbers(blanks=True)
        cells.require(
            ~((numbers < 0) | (numbers > LONGEST_SECONDS)), f"which is not from 0 to {LONGEST_SECONDS:g}."
        )
        return numbers

    def dates(self, name: str, zone: tzinfo) -> tuple[Floats, Floats]:
        """The earlier and the later reading, which differ only in the hour that repeats in autumn."""
        cells = self.cells(name)
        early = positive(parse_times(cells, zone, blanks=True)[0])
        cells.require(
            ~((early < _LAST_DAY_NUMBER) & (early % 1 > 0)),
            "which looks like a spreadsheet's day number. Format the column as dates.",
        )
        fixed = zone.utcoffset(None) is not None and not stated_zones(cells, zone)
        return early, early if fixed else positive(parse_times(cells, zone, blanks=True, late=True)[0])

    def cpu_seconds(self) -> Floats:
        if self.has("TotalCPU"):
            return self.durations("TotalCPU")
        return self.durations("UserCPU") + np.nan_to_num(self.durations("SystemCPU"))

    def resources(self, named_nodes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Cores, nodes, memory and GPUs: what the job was given, else what it asked for."""
        given, asked = (
            self.several(name, values.resources, "cpu=8,mem=32G,node=1") for name in ("AllocTRES", "ReqTRES")
        )
        cores = first_known(
            given[0], *map(self.counts, ("NCPUS", "AllocCPUS")), asked[0], self.counts("ReqCPUS")
        )
        nodes = first_known(
            given[1],
            named_nodes,
            *map(self.counts, ("NNodes", "AllocNodes")),
            asked[1],
            self.counts("ReqNodes"),
        )
        amount, per_core, per_node = self.several("ReqMem", values.requested_memory, "32G, 4000Mc or 250Gn")
        amount *= np.where(per_core, cores, np.where(per_node, first_known(nodes, 1.0), 1.0))
        gres = [
            self.floats(name, values.gpus_in_gres, "which is not like gpu:2.")
            for name in ("AllocGRES", "ReqGRES")
        ]
        gpus = first_known(given[3], positive(gres[0]), asked[3], gres[1] * first_known(nodes, 1.0))
        return cores, nodes, first_known(positive(given[2]), positive(amount), asked[2]), gpus


def _owners(ids: Cells) -> tuple[Ints, list[int], Flags]:
    """For each row, the number of its job. For each job, its row, and whether that is only a step's."""
    texts = ids.text()
    matches = list(map(_JOB_ID.fullmatch, texts))
    if None in matches:
        raise ids.error(
            matches.index(None),
            "which is not an id such as 812, 812_3 or 812.batch. Give Slurm's own ids, and leave out fields "
            "that hold line breaks.",
        )
    parts = [match.groups() for match in matches if match]
    rows = [row for row, (_, step) in enumerate(parts) if not step]
    whole = len(rows)
    # A requeued job has several rows, each followed by its own steps.
    latest = {texts[row]: number for number, row in reversed(list(enumerate(rows)))}
    owner, seen = [], 0
    for row, (job, step) in enumerate(parts):
        if not step:
            latest[job], seen = seen, seen + 1
        elif job not in latest:
            latest[job] = len(rows)
            rows.append(row)
        owner.append(latest[job])
    return np.array(owner, np.int64), rows, np.arange(len(rows)) >= whole


def _steps(rows: _Fields, owner: Ints, jobs: _Fields, ids: Cells) -> tuple[Steps, Flags]:
    """The use of every row, and the jobs whose memory is in doubt. RSS fields tell of one task."""
    memory, busy_gpus, gpu_memory = rows.several("TRESUsageInTot", values.used, "cpu=00:10:00,mem=4000K")
    names = [text.partition(".")[2] for text in ids.text()]
    tasks, per_task = rows.counts("NTasks"), rows.sizes("MaxRSS")
    memory = first_known(memory, rows.sizes("AveRSS") * tasks, per_task * tasks)
    doubtful = np.zeros(jobs.count, bool)
    doubtful[owner[np.isnan(memory) & (per_task > 0) & np.array(list(map(str.isdigit, names)))]] = True
    memory = first_known(memory, per_task * first_known(rows.counts("NNodes"), 1.0))
    cpu_seconds = np.where(list(map(bool, names)), rows.cpu_seconds(), 0.0)
    return Steps(owner, cpu_seconds, memory, busy_gpus, gpu_memory), doubtful


def _times(jobs: _Fields, ids: list[str], zone: tzinfo) -> tuple[Floats, Floats, Floats, Flags]:
    """Submission, start and run time, and the jobs whose dates are an hour off their run time."""
    elapsed = first_known(jobs.raw("ElapsedRaw"), jobs.durations("Elapsed"))
    paused = np.nan_to_num(jobs.durations("Suspended"))
    submits, starts, ends = (jobs.dates(name, zone) for name in (jobs.submit_field, "Start", "End"))

    def misses(start: Floats) -> Floats:
        gaps = [abs(end - start - elapsed - paused) for end in ends]
        least: Floats = np.minimum(*gaps)
        return least

    # A start in the repeated hour is the one that agrees with the job's end, else with its submission.
    submit = np.where(_after_the_change(ids, *submits), submits[1], submits[0])
    early, late = misses(starts[0]), misses(starts[1])
    decided = abs(early - late) > _SLACK_SECONDS
    start = np.where(np.where(decided, late < early, starts[0] < submit), starts[1], starts[0])
    submit = np.where(submit > start, submits[0], submit)
    end = np.where(ends[0] < start, ends[1], ends[0])
    seconds = first_known(elapsed, end - start - paused)
    if not jobs.has("Start"):
        start = end - seconds - paused
    return submit, start, seconds, abs(misses(start) - HOUR) <= 1


def _after_the_change(ids: list[str], early: Floats, late: Floats) -> Flags:
    """Ids rise with time, so in the repeated hour they show where the clock was put back."""
    after = np.zeros(len(ids), bool)
    latest, changed = -math.inf, False
    for row in sorted(
        np.flatnonzero(early < late).tolist(), key=lambda row: int(re.split(r"\D", ids[row])[0])
    ):
        if abs(early[row] - latest) > DAY:
            latest, changed = early[row], False
        after[row] = changed = changed or early[row] < latest - _SLACK_SECONDS
        latest = max(latest, early[row])
    return after
