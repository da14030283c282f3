"""Replays a week of a SURF cluster against its measured power, with a line fitted to the first three days."""

import sys

import numpy as np
import pandas as pd
from suite import like_hosts, replayed, verdict
from surf_week import STEP_SECONDS, Week, load_week, power_log

from carbonplug import simulate
from carbonplug.formats.power.load_sweep import Sweep
from carbonplug.model.power import Wattage
from carbonplug.model.units import DAY, JOULES_PER_KWH
from carbonplug.model.workload import Workload
from carbonplug.study.calibration.fit import fit_line

FITTED_DAYS, DAYS = 3, 7


def fitted_line(week: Week) -> Wattage:
    """Through the mean load and the mean draw of a host, at each reading."""
    log = power_log(week).query(f"time < {FITTED_DAYS * DAY}")
    readings = log.assign(cpu=log.cpu * log.hosts).groupby("time").agg({"cpu": "sum", "watts": "first"})
    return fit_line([Sweep(readings.cpu.to_numpy() / week.hosts, readings.watts.to_numpy() / week.hosts)])


def tasks_of(week: Week) -> Workload:
    """Each task at its mean CPU use, which is all that an ordinary job log gives. Without any, it is idle."""
    tasks = week.tasks[week.tasks.seconds > 0]
    core_seconds = week.fragments.groupby("id").cpu.sum() * week.cores * STEP_SECONDS
    busy = core_seconds.reindex(tasks.index, fill_value=0) / tasks.seconds
    return replayed(zip(tasks.start, tasks.seconds, tasks.cores, busy, strict=True))


def main() -> int:
    week = load_week()
    line = fitted_line(week)
    result = simulate(like_hosts(line, week.cores, week.hosts), tasks_of(week), "as-logged", until=DAYS * DAY)
    trace = result.carbon_footprint
    times, joules = [*trace.time, DAYS * DAY], [*trace.energy, result.summary.energy_joules]
    simulated = np.diff(np.interp(np.arange(DAYS + 1) * DAY, times, joules))
    measured = week.power.groupby(week.power.time // DAY).watts.mean().to_numpy() * DAY
    days = pd.DataFrame({"measured kWh": measured, "replay kWh": simulated}) / JOULES_PER_KWH
    days.index = [f"day {day + 1}{' (fitted)' * (day < FITTED_DAYS)}" for day in range(DAYS)]
    days["constant kWh"] = days["measured kWh"][:FITTED_DAYS].mean()
    days.loc["days not fitted"] = days[FITTED_DAYS:].sum()
    for method in ("replay", "constant"):
        days[f"{method} error %"] = 100 * (days[f"{method} kWh"] / days["measured kWh"] - 1)
    summary = result.summary
    assert summary.jobs_completed == summary.jobs and not summary.max_wait_seconds, "the replay left the log"
    print(f"{summary.jobs:,} tasks on {week.hosts} hosts.")
    print(f"A host draws {line.idle:.1f} W idle and {line.all_cores:.1f} W at full load.")
    print(days.drop(columns="constant kWh").to_string(float_format="{:,.2f}".format))
    errors = days["replay error %"][FITTED_DAYS:]
    print(f"A single day is off by up to {errors.abs().max():.2f} %.")
    return verdict({"the energy of the days not fitted": (errors.iloc[-1], 2)})


if __name__ == "__main__":
    sys.exit(main())
