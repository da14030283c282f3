"""The configuration that switches the traffic light on for execute nodes."""

import math
import re
import sys
from pathlib import Path

from carbonplug.condor.feed import service_url
from carbonplug.condor.status import GRID_EXPIRES, GRID_LIGHT, PERIOD_SECONDS
from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike
from carbonplug.formats.logs.condor_history import LIGHT, MAX_WAIT
from carbonplug.model.light import Light
from carbonplug.model.units import DAY, parse_duration

# Every job attribute that START names splits the schedd's autoclusters, so the rule names no job id.
# A claim is checked again as its job starts, with JobStatus already 2 but the slot still Idle.
_TEMPLATE = """\
# carbonplug's energy traffic light, for execute nodes. This must be read after the site's own START.

STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) CARBONPLUG
STARTD_CRON_CARBONPLUG_EXECUTABLE = {python}
STARTD_CRON_CARBONPLUG_ARGS = "-P -m carbonplug condor signal {arguments}"
STARTD_CRON_CARBONPLUG_MODE = Periodic
STARTD_CRON_CARBONPLUG_PERIOD = {period_minutes}m
STARTD_CRON_CARBONPLUG_KILL = True
STARTD_CRON_CARBONPLUG_RECONFIG_RERUN = True

# In seconds, for jobs that have no {max_wait} of their own.
CARBONPLUG_DEFAULT_MAX_WAIT = {default_seconds}

CARBONPLUG_TOO_DIRTY = {too_dirty}
CARBONPLUG_MAX_WAIT = ifThenElse((TARGET.{max_wait} >= 0) =?= true, \\
    TARGET.{max_wait}, $(CARBONPLUG_DEFAULT_MAX_WAIT))
CARBONPLUG_STARTED = TARGET.NumJobStarts > 0 || (TARGET.JobStatus == 2 && MY.Activity != "Idle")

# A job is held only if all of this is known to be true.
CARBONPLUG_HOLDS = ($(CARBONPLUG_TOO_DIRTY)) \\
    && time() < MY.{expires} \\
    && time() < TARGET.QDate + $(CARBONPLUG_MAX_WAIT) \\
    && (($(CARBONPLUG_STARTED)) =!= true)
START = ($(START:True)) && (($(CARBONPLUG_HOLDS)) =!= true)
"""


def configuration(
    max_wait: str | float = DAY,
    country: str | None = None,
    url: str | None = None,
    file: PathLike | None = None,
) -> str:
    """`max_wait` is for jobs that give none. The rest says where the cron job gets the signal."""
    if file is None:
        arguments = f"--url '{_plain(service_url(country, url))}' --cache '$(SPOOL)/carbonplug-signal.json'"
    else:
        arguments = f"--file '{_plain(str(Path(file).absolute()))}'"
    too_dirty = (
        f"(MY.{GRID_LIGHT} < {flag.value} && "
        f'member(TARGET.{LIGHT}, {{{flag.value}, "{flag.value}", "{flag.name.lower()}"}}))'
        for flag in (Light.YELLOW, Light.GREEN)
    )
    return _TEMPLATE.format(
        python=_plain(sys.executable),
        arguments=arguments,
        period_minutes=PERIOD_SECONDS // 60,
        default_seconds=math.ceil(parse_duration(max_wait, "--max-wait")),
        too_dirty=" \\\n    || ".join(too_dirty),
        max_wait=MAX_WAIT,
        expires=GRID_EXPIRES,
    )


def _plain(text: str) -> str:
    if re.search(r"""["'$\\]""", text) or not text.isprintable():
        raise InputError(
            f"{text!r} cannot stand in HTCondor's configuration. Choose a name without quotes, $, \\ or "
            "line breaks."
        )
    return text
