"""What Slurm's accounting means, whether it came as a table or as JSON."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from carbonplug.accounting.arrays import sum_by
from carbonplug.formats.logs.records import Flags, Records, first_known, greatest_by, positive, repeats
from carbonplug.formats.table import simplified
from carbonplug.model.units import Floats, Ints

_UNDER_WAY = ("RUNNING", "SUSPENDED")


class Jobs(NamedTuple):
    """Resources are totals over a job's nodes. Dates are Unix seconds."""

    ids: Sequence[str]
    user: Sequence[str]
    project: Sequence[str]
    kind: Sequence[str]
    partition: Sequence[str]
    state: Sequence[str]
    hosts: Sequence[tuple[str, ...]]
    submit: Floats
    start: Floats
    seconds: Floats
    walltime: Floats
    cores: Floats
    nodes: Floats
    memory_bytes: Floats
    gpus: Floats
    cpu_seconds: Floats
    exit_code: Floats


class Steps(NamedTuple):
    """What each step used, over all its tasks."""

    job: Ints
    cpu_seconds: Floats
    memory_bytes: Floats
    busy_gpus: Floats
    gpu_memory_bytes: Floats


def slurm_records(
    jobs: Jobs, steps: Steps, faults: dict[str, Flags], assumptions: dict[str, Flags]
) -> Records:
    greatest = partial(greatest_by, steps.job, len(jobs.ids))
    state = np.array([simplified(text).partition(" ")[0].upper() for text in jobs.state], object)
    under_way = np.isin(state, _UNDER_WAY)
    ended_badly = ~np.isin(state, ("", "COMPLETED", *_UNDER_WAY))

    # Slurm writes 0 where it measured nothing, and has no figures for a step until it ends.
    summed = sum_by(steps.job, np.nan_to_num(steps.cpu_seconds), len(jobs.ids))
    busy_cores = first_known(positive(jobs.cpu_seconds), positive(summed)) / positive(jobs.seconds)
    peak = positive(greatest(steps.memory_bytes))
    busy_gpus, gpu_peak = greatest(steps.busy_gpus), positive(greatest(steps.gpu_memory_bytes))
    busy_gpus[np.isnan(peak) & (busy_gpus == 0)] = np.nan
    for measured in (busy_cores, peak, busy_gpus, gpu_peak):
        measured[under_way] = np.nan

    # Slurm logs only totals. Cores that do not divide among the nodes can go anywhere, unless GPUs tie them.
    gpus = np.nan_to_num(jobs.gpus)
    nodes = first_known(positive(jobs.nodes), np.where(gpus > 0, 1.0, np.nan))
    by_node = (jobs.cores % nodes == 0) | (gpus > 0)
    count = np.where(by_node, nodes, positive(jobs.cores))
    rounded_up = (jobs.cores % count > 0) | (gpus % count > 0)
    busy_gpus = np.where(rounded_up, np.fmin(busy_gpus, gpus), np.minimum(busy_gpus, gpus))
    repeated = repeats(jobs.ids, jobs.user, first_known(jobs.start, jobs.submit), jobs.seconds)
    return Records(
        ids=jobs.ids,
        submit=jobs.submit,
        start=jobs.start,
        seconds=jobs.seconds,
        count=count,
        cores=np.ceil(jobs.cores / count),
        memory_bytes=np.floor(jobs.memory_bytes / count),
        gpus=gpus / count,
        one_per_host=by_node & (count > 1),
        partition=["" if "," in name else name for name in jobs.partition],
        walltime=jobs.walltime,
        busy_cores=first_known(busy_cores, np.where(rounded_up, jobs.cores, np.nan)),
        busy_gpus=np.where(gpus > 0, busy_gpus, np.nan),
        peak_memory_bytes=peak,
        peak_gpu_memory_bytes=np.where(gpus > 0, gpu_peak, np.nan),
        return_code=first_known(positive(jobs.exit_code), ended_badly.astype(float)),
        user=jobs.user,
        project=jobs.project,
        kind=jobs.kind,
        hosts=jobs.hosts,
        faults={
            **faults,
            "repeats another row": repeated,
            "still waiting": state == "PENDING",
            "cancelled before it started": (state == "CANCELLED") & ~(jobs.seconds > 0),
        },
        assumptions={
            **assumptions,
            "were still running, and end where the log does": under_way,
            "have cores or GPUs that do not divide among their nodes, and were rounded up": rounded_up,
        },
    )
