"""What a job asks for, beside what similar earlier jobs used."""

import getpass
import math
import re
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from carbonplug.cluster.sizing import Size, Sizer, Use
from carbonplug.condor.history import latest_runs
from carbonplug.condor.programs import first_job
from carbonplug.errors import CarbonplugError
from carbonplug.formats.files import File, PathLike
from carbonplug.formats.logs.condor_history import read_history
from carbonplug.formats.logs.records import MIB
from carbonplug.model.source import Source


class _Run(NamedTuple):
    key: tuple[str, int, int]
    """The executable, the units and the GPUs: what `+right-size` tells one user's jobs apart by."""
    asked: Size
    use: Use
    succeeded: bool


class Advice(NamedTuple):
    executable: str
    asked: Size
    """0 stands for a request that is absent, or is an expression."""
    uses: list[Use]
    enough: Size | None
    """What `+right-size` would ask for. None if the earlier jobs had other requests."""

    def table(self) -> str:
        if not self.uses:
            return f"Found no earlier job of {self.executable}."
        count = f"last {len(self.uses)} successful jobs" if len(self.uses) > 1 else "last successful job"
        request = "this request" if self.enough else "other requests"
        lines = [
            f"Your {count} of {self.executable} with {request}:",
            _row("", "Asks for", "Median use", "Most used", "Enough"),
        ]
        for index, (name, unit) in enumerate((("Cores", 1), ("Memory (MB)", MIB), ("GPU memory (MB)", MIB))):
            asked = self.asked[index]
            used = [value for use in self.uses if (value := use[index]) is not None]
            if asked or used:
                seen = (median(used), max(used)) if used else (None, None)
                lines.append(
                    _row(
                        name,
                        _number(asked or None, unit),
                        *(_number(value, unit, decimals=int(unit == 1)) for value in seen),
                        _number(
                            self.enough[index] if self.enough and self.enough[index] < asked else None, unit
                        ),
                    )
                )
        return "\n".join(lines)


def advise(arguments: Sequence[str], owner: str | None = None, history: PathLike | None = None) -> Advice:
    """For the first job that `condor_submit` would make of these arguments."""
    ad = first_job(arguments)
    if not (executable := re.search(rb"(?m)^Cmd = (.*)$", ad)):
        raise CarbonplugError("condor_submit -dry-run showed no job.")
    job, *earlier = _runs([ad, *reversed(latest_runs(owner or getpass.getuser(), executable[1], history))])
    earlier = [run for run in earlier if run.succeeded and run.key[0] == job.key[0]]
    sizer = Sizer()
    for run in earlier:
        sizer.record(run.key, run.asked, run.use)
    if uses := sizer.similar(job.key, job.asked):
        return Advice(job.key[0], job.asked, uses, sizer.advise(job.key, job.asked))
    return Advice(job.key[0], job.asked, [run.use for run in earlier[-sizer.recent_jobs :]], None)


def _runs(ads: list[bytes]) -> list[_Run]:
    name = "the job history"
    log = read_history(File(name, b"\n\n".join(ads), Source(name, "")))
    asked = (log.cores, log.memory_bytes, log.gpu_memory_bytes, log.gpus)
    used = (log.busy_cores, log.peak_memory_bytes, log.peak_gpu_memory_bytes)
    runs = []
    for row, executable in enumerate(log.kind):
        cores, memory, gpu_memory, gpus = (
            0 if column is None or math.isnan(column[row]) else math.ceil(column[row]) for column in asked
        )
        units = int(log.count[row])
        use = Use(
            *(
                None if column is None or math.isnan(column[row]) else float(column[row]) / units
                for column in used
            )
        )
        succeeded = bool(log.return_code[row] == 0 and log.seconds[row] > 0)
        runs.append(_Run((executable, units, gpus), Size(cores, memory, gpu_memory), use, succeeded))
    return runs


def _number(value: float | None, unit: float, decimals: int = 0) -> str:
    return "-" if value is None else f"{value / unit:.{decimals}f}"


def _row(name: str, *cells: str) -> str:
    return f"{name:<16}" + "".join(f"{cell:>12}" for cell in cells)
