"""Replays 24 Nextflow runs against RAPL's package energy, with wattages from each node's load sweeps alone.

Data: West, Reid, Elkhatib and Thamsen, "Ichnos", LOCO 2024.
"""

import math
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from suite import data_folder, like_hosts, replayed, verdict

from carbonplug import simulate
from carbonplug.formats.files import read_file
from carbonplug.formats.power.load_sweep import read_sweep
from carbonplug.formats.workflows.nextflow import read_trace
from carbonplug.model.power import Curve, Wattage
from carbonplug.model.units import JOULES_PER_KWH
from carbonplug.model.workload import Workload
from carbonplug.study.calibration import calibrate

CALIBRATED = "calibrate"


def power_models(sweeps: list[Path]) -> tuple[dict[str, Wattage | Curve], int]:
    """The line that `calibrate` fits, the other ways to read a sweep, and the node's threads."""
    fitted = calibrate(sweeps=sweeps)
    points = pd.concat(
        pd.Series(each.watts, each.loads) for each in (read_sweep(read_file(p)) for p in sweeps)
    )
    curve = points.groupby(level=0).mean()
    idle, most = curve.iloc[0], curve.iloc[-1]
    models = {
        CALIBRATED: fitted.wattage,
        "measured idle": fitted.wattage._replace(idle=idle),
        "curve": Curve(tuple(curve.index), tuple(curve)),
        "idle to max": Wattage(idle, idle, most),
    }
    return models, fitted.cores


def tasks_of(trace: Path) -> Workload:
    """Each task holds the threads that it kept busy, which may be more than it asked for."""
    tasks = [task for task in read_trace(read_file(trace)) if task.runtime_seconds and task.cpu_percent]
    first = min(task.submit for task in tasks)
    return replayed(
        (task.start - first, task.runtime_seconds, math.ceil(task.cpu_percent / 100), task.cpu_percent / 100)
        for task in tasks
    )


def number(path: Path, pattern: str) -> float:
    return float(re.search(pattern, path.read_text("utf-8"))[1].replace(",", ""))


def errors(trace: Path, models: dict[str, Wattage | Curve], threads: int) -> dict[str, float]:
    """Each model's error in percent, over the time for which `perf` counted."""
    perf = trace.with_name(f"perf-{trace.stem[-1]}.txt")
    measured = number(perf, r"([\d,.]+) Joules power/energy-pkg")
    elapsed = number(perf, r"([\d.]+) seconds time elapsed")
    workload, joules = tasks_of(trace), {}
    for name, model in models.items():
        summary = simulate(like_hosts(model, threads), workload, "as-logged", until=elapsed).summary
        assert summary.jobs_completed == len(workload.jobs), f"{trace}: not every task ran"
        joules[name] = summary.energy_joules
    ichnos = number(
        trace.with_name(f"{trace.stem}-ichnos-summary.txt"), r"- Energy Consumption \(exc. PUE\): ([\d.]+)"
    )
    return {
        name: 100 * (each / measured - 1)
        for name, each in {**joules, "Ichnos": ichnos * JOULES_PER_KWH}.items()
    }


def main() -> int:
    folder = data_folder("workflows", "ichnos-rapl")
    rows = {}
    for setting in sorted({trace.parent for trace in folder.glob("*/*/ampliseq-?.csv")}):
        models, threads = power_models(sorted(setting.parent.glob(f"ts/ts-{setting.name}-*.csv")))
        for trace in sorted(setting.glob("ampliseq-?.csv")):
            rows[f"{setting.parent.name} {setting.name} {trace.stem[-1]}"] = errors(trace, models, threads)
    table = pd.DataFrame(rows).T
    mape = np.abs(table).mean()
    table.loc[f"MAPE of {len(rows)} runs"] = mape
    print("Error against RAPL's package energy, in %.")
    print(table.to_string(float_format="{:.2f}".format))
    print("The goal is 2.2 %.")
    return verdict({"the replay's MAPE": (mape[CALIBRATED], 3)})


if __name__ == "__main__":
    sys.exit(main())
