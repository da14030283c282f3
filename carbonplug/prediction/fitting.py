"""From files or records to a predictor."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike
from carbonplug.formats.workflows.nodes import Node, read_nodes
from carbonplug.formats.workflows.runs import read_runs
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.prediction.default import DefaultPredictor
from carbonplug.prediction.paper import PaperPredictor
from carbonplug.prediction.predictor import Predictor

Runs: TypeAlias = PathLike | Iterable[PathLike | TaskRecord]
"""Files, folders or records. `NODE=FILE` says where a file's tasks ran, whatever the file says."""
Nodes: TypeAlias = PathLike | Iterable[PathLike | Node]

_METHODS = {"default": DefaultPredictor, "paper": PaperPredictor}


def fit_predictor(profile: Runs, nodes: Nodes, history: Runs = (), method: str = "default") -> Predictor:
    """`profile` holds small runs of the workflow to predict, and `history` earlier runs of any workflow."""
    if method not in _METHODS:
        raise InputError(f'The method is "{method}". Choose {" or ".join(_METHODS)}.')
    known = load_nodes(nodes)
    runs = list(_placed(profile, known))
    if not runs:
        raise InputError("The profile holds no runs. Give those of `carbonplug profile workflow`.")
    left_out: Counter[str] = Counter()
    predictor = _METHODS[method](runs, list(_placed(history, known, left_out)), known)
    predictor.left_out = dict(left_out)
    return predictor


def load_nodes(nodes: Nodes) -> dict[str, Node]:
    given = [nodes] if isinstance(nodes, str | os.PathLike) else list(nodes)
    listed = read_nodes(*(each for each in given if not isinstance(each, Node)))
    return listed | {each.node: each for each in given if isinstance(each, Node)}


def split_node(source: PathLike) -> tuple[str, PathLike]:
    """The parts of `NODE=FILE`. A file that exists under the whole name is taken as it is."""
    node, equals, path = os.fspath(source).partition("=")
    return (node, path) if equals and not Path(source).exists() else ("", source)


def _placed(runs: Runs, nodes: dict[str, Node], left_out: Counter[str] | None = None) -> Iterator[TaskRecord]:
    """The usable runs, each on one of the nodes.

    With `left_out`, runs on unknown nodes are counted there, as long as their file has others.
    """
    spellings = {name.casefold(): name for name in nodes} | {name: name for name in nodes}
    if len(nodes) == 1:
        spellings[""] = next(iter(nodes))
    for source in [runs] if isinstance(runs, str | os.PathLike) else runs:
        if isinstance(source, TaskRecord):
            records = [source] if source.succeeded and source.runtime_seconds is not None else []
            node, origin = "", f'The run of "{source.task}"'
        else:
            node, path = split_node(source)
            records, origin = read_runs(path), os.fspath(path)
        names = [node or record.node for record in records]
        found = [spellings.get(name) or spellings.get(name.casefold()) for name in names]
        for record, name, known in zip(records, names, found, strict=True):
            if known:
                yield record if known == record.node else replace(record, node=known)
            elif left_out is not None and any(found):
                left_out[name] += 1
            else:
                problem = f'its node "{name}" is not among the nodes' if name else "names no node"
                raise InputError(
                    f"{origin}: {problem}. Write NODE=FILE to say where a file's tasks ran, "
                    f"with one of: {', '.join(list(nodes)[:12])}."
                )
