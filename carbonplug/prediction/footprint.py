"""The makespan, static energy and carbon of a predicted workflow, by simulating it on the target."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from carbonplug.api import Run
from carbonplug.errors import InputError
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.formats.workflows.workload import cores_held, link, workflow_workload
from carbonplug.model.platform import UNLIMITED, HostType, Platform
from carbonplug.model.power import Wattage
from carbonplug.model.workload import Workload
from carbonplug.prediction.predictions import Predictions
from carbonplug.results.result import Result
from carbonplug.scenario import Scenario
from carbonplug.scheduling.catalogue import make_scheduler

MAX_HOSTS = 100_000


class Footprint(NamedTuple):
    makespan_seconds: float
    static_energy_joules: float
    """Idle power for as long as a host runs any task, as the paper counts it."""
    idle_energy_joules: float
    """Idle power for the rest of the makespan, in which a host runs none."""
    dynamic_energy_joules: float
    memory_energy_joules: float
    carbon_grams: float | None
    """Of all four energies. None without an intensity, or without a whole power line."""
    notes: list[str]
    result: Result
    """The simulation, whose hosts draw idle power only."""


def simulate_predictions(predictions: Predictions, hosts: int = 1, **inputs: Any) -> Footprint:
    """Run the tasks first-fit on so many hosts like the node. `inputs` are `intensity`, `start` and so on."""
    platform = _platform(predictions, hosts)
    workload = _workload(predictions)
    scenario = Scenario.load(platform, workload, **inputs)
    result = Run(scenario, make_scheduler("first-fit", {})).finish()
    node, summary, outcome = predictions.node, result.summary, result.outcome
    if summary.jobs_unfinished or summary.jobs < len(workload.jobs):
        raise InputError(
            f"The workflow has not ended at until={inputs.get('until')}. Give a later one, or none."
        )
    static = (node.idle_watts or 0.0) * float(outcome.bill.seconds_computing().sum())
    dynamic, memory = map(
        np.nan_to_num, (predictions.dynamic_energy_joules, predictions.memory_energy_joules)
    )
    rows = {job.id: row for row, job in enumerate(workload.jobs)}
    joules = (dynamic + memory)[[rows[job.id] for job in outcome.jobs]]
    watts = joules / np.maximum(outcome.finish - outcome.start, 1e-9)
    grams = summary.carbon_grams + float(
        scenario.grids.of(0).grams(watts, outcome.start, outcome.finish).sum()
    )
    priced = inputs.get("intensity") is not None and None not in (node.idle_watts, node.watts_per_percent)
    return Footprint(
        summary.makespan_seconds,
        static,
        max(0.0, summary.energy_joules - static),
        float(dynamic.sum()),
        float(memory.sum()),
        grams if priced else None,
        summary.notes,
        result,
    )


def _platform(predictions: Predictions, hosts: int) -> Platform:
    node = predictions.node
    if node.cores is None:
        raise InputError(f'The node "{node.node}" has no cores, so nothing can be simulated on it. Add them.')
    if not 1 <= hosts <= MAX_HOSTS:
        raise InputError(f"The number of hosts is {hosts}. Give 1 to {MAX_HOSTS:,}.")
    idle = node.idle_watts or 0.0
    kind = HostType(
        speeds=(1e9,),
        cores=node.cores,
        wattages=(Wattage(idle, idle, idle),),
        memory_bytes=math.ceil(node.memory_bytes or UNLIMITED),
        intensity=0.0,
    )
    return Platform({kind: [f"{node.node}-{number}" for number in range(hosts)]})


def _workload(predictions: Predictions) -> Workload:
    """A task holds its cores for the node's overhead too. It loads none: its energy is added afterwards."""
    node, tasks = predictions.node, [replace(task) for task in predictions.tasks]
    cores, memory = node.cores or 1, node.memory_bytes or math.inf
    assumed: Counter[str] = Counter()
    if not any(task.parents for task in tasks):
        for row, task in enumerate(tasks, 1):
            task.id = str(row)
        assumed = link(tasks)
    records = []
    columns = predictions.runtime_seconds, predictions.cpu_percent, np.nan_to_num(predictions.memory_bytes)
    for task, seconds, percent, size in zip(tasks, *(each.tolist() for each in columns), strict=True):
        held = seconds + (node.overhead_seconds or 0.0)
        cpus = cores_held(task.cpus, percent)
        assumed["ask for more than the node has, and get all of it"] += cpus > cores or size > memory
        record = TaskRecord(task.task, None, held, id=task.id, parents=task.parents, cpus=min(cpus, cores))
        record.cpu_percent, record.memory_bytes = 0.0, min(size, memory)
        records.append(record)
    workload = workflow_workload(records)
    workload.assumed += assumed
    return workload
