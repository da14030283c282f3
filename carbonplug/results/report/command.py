"""The command that reproduces a run."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from carbonplug.results.report.standings import Entry

_DEFAULTS = {"forecast": "history", "seed": 0, "engine": "embedded", "sched_cfg": ""}


def command(
    verb: str, entry: Entry, schedulers: Iterable[str], options: Mapping[str, Any], **more: Any
) -> str:
    """What was made in Python, and so has no file, stands in angle brackets."""
    files = {each.role: each.path for each in entry.summary.inputs}
    flags: list[tuple[str, ...]] = [("-p", files.get("platform", "<Platform>"))]
    flags += [("-w", path) for path in entry.timeline.workload_files]
    flags += [("--scheduler", scheduler) for scheduler in schedulers]
    flags += [("-o", assignment(key, value)) for key, value in options.items()]
    events = [each.path for each in entry.summary.inputs if each.role == "events"]
    for key, value in {"events": events, **entry.summary.settings, "batsim_version": None, **more}.items():
        flag = "--" + key.replace("_", "-")
        if value is True:
            flags.append((flag,))
        elif value is not None and value is not False and value != _DEFAULTS.get(key):
            flags += [(flag, str(each)) for each in (value if isinstance(value, list) else [value])]
    return " \\\n  ".join([f"carbonplug {verb}", *map(shlex.join, flags)])


def assignment(key: str, value: Any) -> str:
    """As `-o` reads it."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str):
        return f"{key}={value}"
    return (
        f"{key}={json.dumps(value, separators=(',', ':'), default=lambda each: f'<{type(each).__name__}>')}"
    )
