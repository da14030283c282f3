"""Any workload, job log or workflow, told apart by its content."""

import re
from datetime import UTC, datetime, tzinfo

from carbonplug.errors import InputError
from carbonplug.formats.batsim.jobs import job_description, parse_job
from carbonplug.formats.batsim.profiles import parse_profile
from carbonplug.formats.batsim.workload import read_batsim_workload
from carbonplug.formats.files import File, PathLike
from carbonplug.formats.logs.named_columns import read_with_columns
from carbonplug.formats.zones import find_zone
from carbonplug.model.workload import Workload

__all__ = ["job_description", "parse_job", "parse_profile", "read_workload"]

_HEADING = r"(?im)^(?![ \t]*;).*?(?<![a-z]){}(?![a-z])"  # not in an SWF comment
# Patterns for the opening of a file, after any white space. The first that is found decides.
_FORMATS = (
    ("batsim", r'(?s)\A\{.*"subtime"\s*:'),
    ("wfformat", r'(?s)\A\{.*"(workflow"\s*:\s*\{|schemaVersion")'),
    ("dax", r"\A<"),
    ("condor", r'(?is)\A\[\s*[{\]]|\A\{.*"(QDate|ClusterId)"\s*:'),
    ("slurm", r'(?s)\A\{.*"(allocation_nodes|submission|[Ss]lurm)"\s*:'),
    ("batsim", r"\A\{"),
    ("wrapped", r'(?m)\A(?:[#`/].*\n){1,20}\s*[\[{]\s*[{"]'),
    ("condor", _HEADING.format("(q[ _]?date|remote[ _]?wall[ _]?clock[ _]?time)")),
    ("sacct", _HEADING.format("job[ _]?id([ _]?raw)?")),
    ("nextflow", r"(?im)^(?![ \t]*;)(?=.*(name|process)).*(real[ _]?time|\bnative_id)"),
    ("condor_summary", _HEADING.format("OWNER +SUBMITTED")),
    ("headless", r"\A(?!;)(?=.*[A-Za-z]{3}).*(\d{4}-\d\d-\d\d|\b1\d{9}\b)"),
    ("swf", r"\A(;|\d+[ \t]+-?\d)"),
)
_OPENING_BYTES = 1 << 16


def read_workload(path: PathLike, name: str = "w0", *, timezone: str | None = None) -> Workload:
    """`timezone` is that of the log's times, unless the log names its own.

    `FILE#JobID,User,...` names the columns of a log that has no header.
    """
    if not name or "!" in name:
        raise InputError(f'"{name}" cannot name a workload. Give a name that is not empty and has no "!".')
    file, columns = read_with_columns(path)
    opening = ",".join(columns) or file._replace(data=file.data[:_OPENING_BYTES]).text.lstrip()
    workload = _read(file, opening.replace("\r", "\n"), columns, name, timezone)
    workload.lacks_zone = bool(not timezone and workload.start and workload.start.tzinfo is UTC)
    return workload


def _read(file: File, opening: str, columns: list[str], name: str, timezone: str | None) -> Workload:
    zone = find_zone(timezone) if timezone else UTC
    # Readers are imported where they are used, so that a run starts sooner.
    match next((kind for kind, pattern in _FORMATS if re.search(pattern, opening)), None):
        case "batsim":
            return read_batsim_workload(file, name, timezone)
        case "dax" | "wfformat" | "nextflow" as kind:
            from carbonplug.formats.workflows.workload import read_workflow

            return read_workflow(file, kind, name, zone)
        case "swf":
            from carbonplug.formats.logs.swf import read_swf

            return read_swf(file, name, timezone)
        case "sacct" | "slurm" | "condor" as kind:
            return _read_accounting(file, kind, name, zone, columns)
        case kind:
            raise file.error(_why_unreadable(file, kind, opening, columns))


def _read_accounting(file: File, kind: str, name: str, zone: tzinfo, columns: list[str]) -> Workload:
    from carbonplug.formats.logs.condor_history import read_history
    from carbonplug.formats.logs.records import to_workload
    from carbonplug.formats.logs.sacct import read_sacct
    from carbonplug.formats.logs.slurm_json import read_slurm_json

    if kind == "sacct":
        records = read_sacct(file, zone, columns)
    else:
        records = read_slurm_json(file) if kind == "slurm" else read_history(file, columns)
    return to_workload(records, file, name, lambda first: datetime.fromtimestamp(first, zone))


def _why_unreadable(file: File, kind: str | None, opening: str, columns: list[str]) -> str:
    if columns:
        return "the columns after # include neither Slurm's JobID nor HTCondor's QDate. Name all, in order."
    if kind == "headless":
        return (
            "has no header with Slurm's JobID or HTCondor's QDate. Export it with one, or name all its "
            f"columns in order after the file's name, as in "
            f"'{file.name}#JobID,User,Submit,Start,Elapsed,NCPUS'."
        )
    if kind == "wrapped":
        return "has a comment or a code fence before its JSON. Remove all but the JSON."
    if kind == "condor_summary":
        return (
            "is condor_history's summary, which has no years, cores or memory. Export it with -long or -json."
        )
    problem = f"starts with {opening[:40]!r}, which is not a known workload format" if opening else "is empty"
    return (
        f"{problem}. Give a Batsim JSON workload, an SWF log, or the output of sacct or condor_history, "
        "in UTF-8. docs/logs.md has the commands, and docs/workflows.md the formats of workflows."
    )
