"""Any workload or job log, told apart by its content."""

import re
from collections.abc import Callable
from typing import NamedTuple

from carbonplug.errors import InputError
from carbonplug.formats.batsim_jobs import job_description, parse_job
from carbonplug.formats.batsim_profiles import parse_profile
from carbonplug.formats.batsim_workload import read_batsim_workload
from carbonplug.formats.files import File, PathLike, read_file
from carbonplug.formats.swf import read_swf
from carbonplug.model.workload import Workload

__all__ = ["job_description", "parse_job", "parse_profile", "read_workload"]


class _Format(NamedTuple):
    title: str
    opening: str
    """A pattern for the start of the file, after any white space."""
    read: Callable[[File, str, str | None], Workload]


# The first that matches reads the file, so a narrower opening goes before a wider one.
_FORMATS = (
    _Format("a Batsim JSON workload", r"\{", read_batsim_workload),
    _Format("an SWF log", r";|\d+[ \t]+-?\d", read_swf),
)
_OPENING_BYTES = 1 << 16


def read_workload(path: PathLike, name: str = "w0", *, timezone: str | None = None) -> Workload:
    """`timezone` is where the cluster stands, in place of the zone that a log names."""
    if not name or "!" in name:
        raise InputError(f'"{name}" cannot name a workload. Give a name that is not empty and has no "!".')
    file = read_file(path)
    opening = file._replace(data=file.data[:_OPENING_BYTES]).text.lstrip()
    for candidate in _FORMATS:
        if re.match(candidate.opening, opening):
            return candidate.read(file, name, timezone)
    problem = f"starts with {opening[:40]!r}, which is not a known workload format" if opening else "is empty"
    raise file.error(f"{problem}. Give {' or '.join(candidate.title for candidate in _FORMATS)}, in UTF-8.")
