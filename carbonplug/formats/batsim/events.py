"""Batsim's external events: one JSON object to a line."""

import re
from typing import Any

from msgspec import Struct

from carbonplug.errors import InputError, alike
from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.json_values import Time, checked, decode
from carbonplug.model.hostset import HostSet
from carbonplug.model.workload import ExternalEvent

_HOST_EVENTS = {"machine_available": 0, "machine_unavailable": 1}
"""Each with its rank among events of the same time, as in Batsim. Other types come last."""


class _Fields(Struct):
    type: str
    timestamp: Time


class _HostFields(Struct):
    resources: str | int


def read_events(path: PathLike, hosts: int) -> list[ExternalEvent]:
    """The events in order of time, for a platform of `hosts` hosts."""
    file = read_file(path)
    if file.text.lstrip().startswith("["):
        raise file.error(
            "is a JSON list. Write one event to a line, without brackets or commas between them."
        )
    events = [
        _event(decode(file, line, number), hosts, f"{file.name}:{number}: event")
        for number, line in enumerate(re.split(r"\r\n?|\n", file.text), 1)
        if line.strip()
    ]
    return sorted(events, key=lambda event: (event.time, _HOST_EVENTS.get(event.type, len(_HOST_EVENTS))))


def _event(description: Any, hosts: int, subject: str) -> ExternalEvent:
    fields = checked(description, _Fields, subject)
    if fields.type not in _HOST_EVENTS:
        if meant := alike(fields.type.lower(), _HOST_EVENTS, 0.9):
            raise InputError(
                f'{subject} has the type "{fields.type}", which no host obeys. Write {meant[0]}.'
            )
        return ExternalEvent(fields.timestamp, fields.type, None, description)
    resources = str(checked(description, _HostFields, subject).resources)
    try:
        affected = HostSet.parse(resources)
    except ValueError as error:
        raise InputError(f"{subject}: {error}. Give host numbers, not names.") from None
    if unknown := str(affected - HostSet.span(0, hosts)):
        raise InputError(
            f"{subject} names hosts that the platform lacks: {unknown}. Give numbers from 0 to {hosts - 1}."
        )
    return ExternalEvent(fields.timestamp, fields.type, affected, description)
