"""`condor_submit`, with the traffic light's job attributes and a look at earlier jobs first."""

import math
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence

from carbonplug.condor.advice import advise
from carbonplug.condor.prompt import count_down, someone_is_there
from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.logs.condor_history import LIGHT, MAX_WAIT, PROJECT
from carbonplug.model.light import parse_light
from carbonplug.model.units import parse_duration

LONGEST_PROJECT = 200


def submit_lines(
    sustainability: str | int | None = None, max_wait: str | float | None = None, project: str | None = None
) -> list[str]:
    """The lines that these options add to a submit description."""
    values: dict[str, object] = {}
    if sustainability is not None:
        values[LIGHT] = parse_light(sustainability, "--sustainability").value
    if max_wait is not None:
        values[MAX_WAIT] = math.ceil(parse_duration(max_wait, "--max-wait"))
    if project is not None:
        values[PROJECT] = _quoted(project.strip(" "))
    return [f"MY.{name} = {value}" for name, value in values.items()]


def submit(
    arguments: Sequence[str],
    sustainability: str | int | None = None,
    max_wait: str | float | None = None,
    project: str | None = None,
    countdown_seconds: float = 10,
) -> int:
    """Run `condor_submit ARGUMENTS`, and return its exit status. A countdown of 0 turns the prompt off."""
    lines = submit_lines(sustainability, max_wait, project)
    arguments = [*(part for line in lines for part in ("-append", line)), *arguments]
    if not shutil.which("condor_submit"):
        raise CarbonplugError("condor_submit is not on PATH. Run this on an HTCondor access point.")
    if countdown_seconds and someone_is_there() and _advised(arguments) and not count_down(countdown_seconds):
        raise CarbonplugError("cancelled. Nothing was submitted.")
    return subprocess.call(["condor_submit", *arguments], close_fds=False)  # the shell's <(...) stays open


def _advised(arguments: Sequence[str]) -> bool:
    """Show what similar jobs used, and tell whether there were any."""
    try:
        advice = advise(arguments)
    except Exception as error:  # advice is a courtesy, and no fault in it may cost a submission
        print(f"Earlier jobs cannot be shown: {error}", file=sys.stderr)
        return False
    print(advice.table(), file=sys.stderr)
    return bool(advice.uses)


def _quoted(project: str) -> str:
    """Escaping is not enough: HTCondor expands $(...) at submission, and $$(...) again at the match."""
    if re.search(r'["$\\]', project) or not project.isprintable() or not 0 < len(project) <= LONGEST_PROJECT:
        raise InputError(
            f"--project is {project[: LONGEST_PROJECT + 1]!r}. Give a name of 1 to {LONGEST_PROJECT} "
            'characters, without ", $, \\, tabs or line breaks.'
        )
    return f'"{project}"'
