"""Workloads as the real Batsim runs them."""

from dataclasses import replace
from typing import NamedTuple

import msgspec

from carbonplug.errors import InputError
from carbonplug.formats.batsim.convert import refuse_workflow, to_batsim
from carbonplug.formats.batsim.workload import read_batsim_workload
from carbonplug.formats.files import File, read_file
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import Logged
from carbonplug.model.source import Source
from carbonplug.model.workload import Workload


class ForBatsim(NamedTuple):
    file: File
    workload: Workload
    losses: list[str]


def for_batsim(workload: Workload, platform: Platform) -> ForBatsim:
    """Batsim knows nothing of logs: their jobs take whole hosts, and load one core of each."""
    refuse_workflow(workload)
    file = read_file(workload.sources[0].path) if workload.sources else None
    losses: list[str] = []
    if file is None or not file.text.lstrip().startswith("{"):
        if not all(isinstance(profile, Logged) for profile in workload.profiles):
            raise InputError(f"workload {workload.name} is in no file, which Batsim needs. Give its path.")
        data, losses = to_batsim(workload, platform)
        file = file._replace(data=data) if file else File(workload.name, data, Source(workload.name, ""))
    elif b'"carbonplug"' not in file.data:
        return ForBatsim(file, workload, [])
    document = msgspec.json.decode(file.text)
    for description in document["jobs"]:
        description.pop("carbonplug", None)
    bare = read_batsim_workload(file._replace(data=msgspec.json.encode(document)), workload.name, None)
    return ForBatsim(file, replace(bare, start=workload.start, sources=workload.sources), losses)
