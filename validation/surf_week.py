"""One week of a SURF cluster: its tasks, their CPU use, and the measured power of all its hosts.

Credit: SURF and AtLarge Research (OpenDC, OpenDT). Reading it needs pyarrow.
"""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
from suite import data_folder

STEP_SECONDS = 30


class Week(NamedTuple):
    """Times are seconds since the first task started."""

    hosts: int
    cores: int
    tasks: pd.DataFrame
    """By `id`: `start`, `seconds`, `cores`. The trace has no waits, so a task starts when it is submitted."""
    fragments: pd.DataFrame
    """`id`, `start`, `cpu`: the busy share of one whole host for 30 s. Brief tasks may have none."""
    power: pd.DataFrame
    """`time`, `watts`: the whole cluster, every 30 s."""


def load_week() -> Week:
    folder = data_folder("clusters", "power", "surf")
    [host] = json.loads((folder / "topology.json").read_text())["clusters"][0]["hosts"]
    cores, megahertz = host["cpu"]["coreCount"], host["cpu"]["coreSpeed"]
    logged = pd.read_parquet(folder / "tasks.parquet").set_index("id")
    start = (logged.submission_time - logged.submission_time.min()).dt.total_seconds()
    tasks = pd.DataFrame({"start": start, "seconds": logged.duration / 1000, "cores": logged.cpu_count})
    use = pd.read_parquet(folder / "fragments.parquet", columns=["id", "cpu_usage"])
    starts = use.id.map(start) + use.groupby("id").cumcount() * STEP_SECONDS
    fragments = pd.DataFrame({"id": use.id, "start": starts, "cpu": use.cpu_usage / (cores * megahertz)})
    meter = pd.read_parquet(folder / "consumption.parquet", columns=["timestamp", "power_draw"])
    power = pd.DataFrame({"time": meter.timestamp / 1000, "watts": meter.power_draw})
    return Week(host["count"], cores, tasks, fragments, power)


def power_log(week: Week) -> pd.DataFrame:
    """The week as `fit_power` reads it: at each reading, how many hosts bear each load, under one meter."""
    time = np.ceil(week.fragments.start / STEP_SECONDS) * STEP_SECONDS  # the reading that the fragment spans
    busy = week.fragments.assign(time=time).groupby(["time", "cpu"]).size().reset_index(name="hosts")
    working = busy.groupby("time").hosts.sum().reindex(week.power.time, fill_value=0)
    idle = (week.hosts - working).reset_index()
    rows = pd.concat([busy.assign(jobs=1), idle.assign(cpu=0.0, jobs=0)])
    return rows.merge(week.power, on="time").assign(meter="cluster")
