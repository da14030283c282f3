"""`calibrate` and `validate` on a Grid'5000 node, against RAPL through CodeCarbon and against its wall meter.

Each repetition is predicted from the others. Data: Jay, Ostapenco et al., CCGrid 2023 (CC BY-SA 4.0).
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from suite import data_folder, replayed, verdict

from carbonplug import simulate
from carbonplug.study.calibration import calibrate, read_measurements, validate
from carbonplug.study.calibration.scores import score

GROUP = r"\d$"
NAMES = {"0": "idle", "1": "MG", "2": "LU", "3": "EP"}
BENCHMARKS = ["MG", "LU", "EP"]
_WALL = "wattmetre_power_watt_energy_consumption(kWh)"


def left_out_repetitions(files: list[Path], energy: str, folder: Path) -> Iterator[dict[str, object]]:
    """For each run, its joules and what each method predicts from the other repetitions."""
    for held in files:
        others = [path for path in files if path != held]
        fitted = calibrate(others, group=GROUP, energy=energy, idle="0")
        result = validate(held, *fitted.save(folder)[:2], group=GROUP)
        for run in result.measurements.runs:
            job, training = result.simulated[run.group], fitted.measurements.groups[run.group]
            yield {
                "job": NAMES[run.group],
                "joules": run.joules,
                "simulated": job.joules,
                "carbon": run.joules * job.grams / run.grams,
                "own duration": job.joules / job.seconds * run.seconds,
                "plain mean": sum(each.joules for each in training) / len(training),
                "never fitted": never_fitted(others, energy, run.group, run.seconds, folder),
            }


def never_fitted(files: list[Path], energy: str, group: str, seconds: float, folder: Path) -> float:
    """The joules of a benchmark that the fit has not seen, given only its duration and that it is busy."""
    if NAMES[group] == "idle":
        return float("nan")
    fitted = calibrate(files, group=f"[^{group}]$", energy=energy, idle="0")
    job = replayed([(0, seconds, fitted.cores, fitted.cores)])
    return simulate(fitted.save(folder)[0], job).summary.energy_joules


def at_the_wall(files: list[Path], meter: Path, folder: Path) -> list[Path]:
    """The same runs, with the wall meter's energy as the total."""
    kwh = pd.read_csv(meter).dropna(subset="tool_run_id").set_index("tool_run_id")[_WALL]
    for path in files:
        runs = pd.read_csv(path)
        wall = runs.run_id.map(kwh)
        runs = runs.assign(emissions=runs.emissions / runs.energy_consumed * wall, energy_consumed=wall)
        columns = ["project_name", "duration", "emissions", "energy_consumed", "cpu_count"]
        runs[columns].to_csv(folder / f"{path.parent.name}.csv", index=False)
    return [folder / f"{path.parent.name}.csv" for path in files]


def errors(title: str, files: list[Path], energy: str, folder: Path) -> pd.DataFrame:
    runs = pd.DataFrame(left_out_repetitions(files, energy, folder))
    rows = {
        name: {method: score(each.joules, each[method]).mape for method in runs.columns[2:]}
        | {"runs": len(each)}
        for name, each in runs.groupby("job", sort=False)
    }
    table = pd.DataFrame(rows).T
    table.loc["mean of MG, LU, EP"] = table.loc[BENCHMARKS].mean()
    table["runs"] = [*table.runs[:-1].astype(int), int(table.runs[BENCHMARKS].sum())]
    print(f"\n{title}\n{table.to_string(float_format='{:.2f}'.format, na_rep='-')}")
    return table


def main() -> int:
    recorded = data_folder("clusters", "codecarbon", "grid5000-gemini")
    meters = data_folder("clusters", "power", "grid5000-gemini")
    cpu, gpu = (sorted(recorded.glob(f"{name}/*/emissions.csv")) for name in ("CPU_08_11", "GPU_20_04"))
    print(f"MAPE in %, leaving out one of {len(cpu)} CPU or {len(gpu)} GPU repetitions at a time.")
    for reading, reason in read_measurements(cpu + gpu).left_out:
        print(f"Left out of CodeCarbon's runs: {reading.project}, whose {reason}.")
    limits = {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        wall = at_the_wall(cpu, meters / "CPU_08_11" / "processed_table.csv.gz", folder)
        rapl = errors("CPU benchmarks, RAPL", cpu, "cpu", folder)
        plug = errors("CPU benchmarks, wall meter, fitted to the wall meter", wall, "total", folder)
        errors("GPU benchmarks, NVML", gpu, "gpu", folder)
        print(share_of_wall(cpu, wall))
    for name in NAMES.values():
        limits[f"RAPL, {name}"] = rapl.simulated[name], 5
    limits["RAPL, mean of MG, LU and EP"] = rapl.simulated.iloc[-1], 3
    limits["RAPL, worst benchmark at its own duration"] = rapl["own duration"].max(), 1
    limits["wall meter, mean of MG, LU and EP"] = plug.simulated.iloc[-1], 5
    limits["wall meter, worst benchmark at its own duration"] = plug["own duration"].max(), 2
    return verdict(limits)


def share_of_wall(files: list[Path], wall: list[Path]) -> str:
    """What a platform that is fitted to CodeCarbon misses at the plug."""
    metered = {run.reading.project: run.joules for run in read_measurements(wall).runs}
    shares = []
    for energy in ("cpu", "total"):
        runs = read_measurements(files, energy=energy).runs
        shares.append(sum(run.joules for run in runs) / sum(metered[run.reading.project] for run in runs))
    return "\nOf the wall meter's energy, CodeCarbon's cpu_energy is {:.0%} and its total {:.0%}.".format(
        *shares
    )


if __name__ == "__main__":
    sys.exit(main())
