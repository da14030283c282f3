"""Pegasus's DAX as Batsim reads it: jobs with a `runtime`, and their dependencies."""

import math

from lxml import etree

from carbonplug.formats.files import File
from carbonplug.formats.workflows.task_records import LARGEST_AMOUNT, TaskRecord
from carbonplug.model.units import LONGEST_SECONDS


def read_dax(file: File) -> list[TaskRecord]:
    """In the file's order. `cpus` is Batsim's `num_procs`, or Pegasus's `cores`."""
    root = _parse(file)
    records: dict[str, TaskRecord] = {}
    if (nested := next(root.iterchildren("{*}dax", "{*}dag"), None)) is not None:
        raise file.error("holds a sub-workflow. Write its jobs into this file.", nested.sourceline)
    for job in root.iterchildren("{*}job"):
        id = job.get("id", "")
        if not id or id in records:
            problem = f'two jobs have the id "{id}"' if id else "a job has no id"
            raise file.error(f"{problem}. Give each its own.", job.sourceline)
        runtime = job.get("runtime", job.findtext("{*}profile[@key='runtime']"))
        cores = job.get("num_procs", job.findtext("{*}profile[@key='cores']"))
        inputs = [use for use in job.iterchildren("{*}uses") if use.get("link") == "input"]
        sizes = [_number(file, use, "size", use.get("size"), LARGEST_AMOUNT) for use in inputs]
        records[id] = TaskRecord(
            job.get("name", id),
            None if None in sizes else sum(filter(None, sizes)),
            _number(file, job, "runtime", runtime, LONGEST_SECONDS),
            root.get("name", ""),
            id=id,
            name=job.get("name", id),
            cpus=_number(file, job, "num_procs", cores, LARGEST_AMOUNT) or 1,
        )
    for child in root.iterchildren("{*}child"):
        links = [child, *child.iterchildren("{*}parent")]
        for link in links:
            if link.get("ref") not in records:
                raise file.error(f'"{link.get("ref", "")}" is no job. Mend the ref.', link.sourceline)
        id, *parents = (link.get("ref", "") for link in links)
        records[id].parents = tuple(dict.fromkeys([*records[id].parents, *parents]))
    return list(records.values())


def _parse(file: File) -> etree._Element:
    try:
        root = etree.fromstring(file.data.lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        raise file.error(f"is not valid XML: {error.msg}. Mend it.", error.lineno) from None
    if root.getroottree().docinfo.internalDTD is not None:
        raise file.error("has a DOCTYPE, whose entities are not expanded. Write their values in place.")
    if etree.QName(root).localname != "adag":
        raise file.error(
            f"starts with <{etree.QName(root).localname}>. Give a DAX, which starts with <adag>."
        )
    return root


def _number(file: File, element: etree._Element, name: str, text: str | None, most: float) -> float | None:
    if text is None:
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= most:
        raise file.error(f'{name} is "{text}". Give a plain number from 0 to {most:g}.', element.sourceline)
    return number
