"""Nodes' benchmark scores and power lines, from a table or from the profile that `profile node` writes."""

from collections.abc import Iterable
from typing import Annotated, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta, Struct

from carbonplug.errors import InputError, alike
from carbonplug.formats.files import File, PathLike, read_file
from carbonplug.formats.json_values import Count, checked, decode, is_json
from carbonplug.formats.table import Column, read_table
from carbonplug.formats.workflows.task_records import LARGEST_AMOUNT, amounts

FORMAT_VERSION = 1
_SMALLEST = 1e-9
_Positive: TypeAlias = Annotated[float, Meta(ge=_SMALLEST, le=LARGEST_AMOUNT)]
_Amount: TypeAlias = Annotated[float, Meta(ge=0, le=LARGEST_AMOUNT)]


class Node(Struct, frozen=True, omit_defaults=True):
    """A kind of machine. Scores are rates, in any unit that all nodes share."""

    node: str
    cpu_score: _Positive
    """Of one thread. `profile node` gives sysbench's events per second."""
    io_score: _Positive
    """`profile node` gives fio's sequential write rate in MiB/s."""
    cores: Count | None = None
    """Hardware threads."""
    memory_bytes: _Positive | None = None
    idle_watts: _Amount | None = None
    """Where the power line starts."""
    watts_per_percent: _Amount | None = None
    """Its slope, for each percent of the whole machine."""
    memory_watts_per_gib: _Amount | None = None
    zip_score: _Positive | None = None
    """7-Zip's MIPS for each fully used thread."""
    read_score: _Positive | None = None
    """fio's sequential read rate in MiB/s."""
    overhead_seconds: _Amount | None = None
    """What it takes to stage, start and collect a task that does nothing."""
    power_source: str = ""


class _Stored(Struct):
    format_version: int
    profile: Node


_NAME = Column("node", "name|host(name)?|machine")
_SCORES = (Column("cpu_score"), Column("io_score"))
_POSITIVE = (*_SCORES, *map(Column, ("cores", "memory_bytes", "zip_score", "read_score")))
_OTHERS = tuple(map(Column, ("idle_watts", "watts_per_percent", "memory_watts_per_gib", "overhead_seconds")))


def read_nodes(*paths: PathLike) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for file in map(read_file, paths):
        for node in [_stored(file)] if is_json(file) else _listed(file):
            if nodes.setdefault(node.node, node) != node:
                raise file.error(f'node "{node.node}" is given twice, with other values. Keep one.')
            if node.watts_per_percent is not None and node.cores is None:
                raise file.error(f'node "{node.node}" has watts_per_percent but no cores. Add its threads.')
    return nodes


def node_json(node: Node) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_Stored(FORMAT_VERSION, node))) + b"\n"


def _stored(file: File) -> Node:
    value = decode(file, file.text)
    if not isinstance(value, dict) or value.get("format_version") != FORMAT_VERSION:
        raise file.error(
            f"is not a node profile of format version {FORMAT_VERSION}. "
            "Make it with `carbonplug profile node`, or upgrade carbonplug if a later one wrote it."
        )
    node = checked(value, _Stored, file.name).profile
    given, known = value["profile"].keys(), set(Node.__struct_fields__)
    for field in sorted(given - known):
        if meant := alike(field.lower(), known - given, 0.8):
            raise file.error(f'has the unknown field "{field}". Write "{meant[0]}", or remove it.')
    return node


def _listed(file: File) -> Iterable[Node]:
    table = read_table(file, [_NAME, *_SCORES])
    names = table[_NAME].text()
    table[_NAME].require(np.array(list(map(bool, names))), "but a node needs a name. Add it.")
    columns = {}
    for column in (*_POSITIVE, *_OTHERS):
        cells = table[column]
        columns[column.name] = amounts(cells, blanks=column not in _SCORES)
        numbers = np.array(columns[column.name], float)
        if column in _POSITIVE:
            cells.require(~(numbers < _SMALLEST), "but it must be above 0. Give the measured value.")
        if column.name == "cores":
            cells.require(~(numbers % 1 > 0), "which is not a whole number. Count the hardware threads.")
    for row, name in enumerate(names):
        values = {field: column[row] for field, column in columns.items()}
        yield checked({"node": name, **values}, Node, f"{file.name}:{table.lines[row]}")


def find_node(nodes: dict[str, Node], name: str, what: str) -> Node:
    """`what` says where the name came from."""
    alike = [node for known, node in nodes.items() if known.casefold() == name.casefold()]
    if name in nodes or len(alike) == 1:
        return nodes.get(name) or alike[0]
    known = ", ".join(list(nodes)[:12]) + ", ..." * (len(nodes) > 12)
    raise InputError(f'{what} is "{name}", which is not among the nodes ({known}). Add it to them.')
