"""What the readers of workflow runs give: one record for each task, whatever the file's format."""

import math
from dataclasses import dataclass

from carbonplug.formats.cells import Cells
from carbonplug.model.units import Floats

LARGEST_AMOUNT = 1e18
"""No count of bytes, cores or milliseconds may exceed this."""


@dataclass(slots=True)
class TaskRecord:
    """A task that ran, or is to run. What the file does not say is None, or empty."""

    task: str
    """The kind of task, which all its instances share: a process name without the tag."""
    input_bytes: float | None = None
    runtime_seconds: float | None = None
    """Of the command alone, without queueing and staging."""
    workflow: str = ""
    node: str = ""
    id: str = ""
    name: str = ""
    """Of this instance, with its tag."""
    cpus: float | None = None
    """Hardware threads requested."""
    cpu_percent: float | None = None
    """100 is one busy hardware thread."""
    memory_bytes: float | None = None
    """Requested."""
    peak_memory_bytes: float | None = None
    read_bytes: float | None = None
    write_bytes: float | None = None
    """Like `read_bytes`, through system calls where the file has that figure, else from the disk."""
    submit: float | None = None
    start: float | None = None
    complete: float | None = None
    """Unix time in seconds, like `submit` and `start`."""
    status: str = "COMPLETED"
    """Or Nextflow's CACHED (the figures are an earlier run's), FAILED or ABORTED."""
    hash: str = ""
    parents: tuple[str, ...] = ()
    """The ids of the tasks that it waits for."""

    @property
    def succeeded(self) -> bool:
        return self.status in ("COMPLETED", "CACHED")


def amounts(cells: Cells, scale: Floats | float = 1.0, *, blanks: bool = True) -> list[float | None]:
    """A column of numbers that cannot be negative, with None for each blank."""
    numbers = cells.numbers(blanks=blanks)
    cells.require(~(numbers < 0), "which is negative. Give 0 or more.")
    cells.require(
        ~(numbers > LARGEST_AMOUNT / scale), f"which is over the limit of {LARGEST_AMOUNT:g}. Check its unit."
    )
    return optional(numbers * scale)


def counts(cells: Cells) -> list[float | None]:
    """Bytes or milliseconds, which nobody writes with three decimals."""
    cells.require_no_thousands_point()
    return amounts(cells)


def optional(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers.tolist()]
