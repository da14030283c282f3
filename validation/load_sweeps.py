"""SimGrid's line against a measured curve. Each is fitted to every other load, and run at the rest.

Data: CodeCarbon, the Glasgow Carbon-Conscious Computing lab, and SPECpower_ssj2008 results.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from suite import data_folder, like_hosts, replayed, verdict

from carbonplug import simulate
from carbonplug.formats.files import read_file
from carbonplug.formats.power.load_sweep import Sweep, read_sweep
from carbonplug.model.power import Curve, Wattage
from carbonplug.study.calibration.fit import fit_line
from carbonplug.study.calibration.scores import score

LINE, CURVE = "least-squares line", "curve"
CODECARBON, TURBOSTRESS, SPEC = "CodeCarbon, RAPL", "turbostress, RAPL", "SPECpower, wall"
LIMITS = {CODECARBON: {LINE: 16, CURVE: 7}, TURBOSTRESS: {LINE: 8, CURVE: 5}, SPEC: {LINE: 6, CURVE: 3}}


def spec_sweeps(path: Path) -> Iterator[Sweep]:
    results, levels = pd.read_csv(path, sep="|"), range(10, 101, 10)
    loads = results[[f"{level}_ActualLoad" for level in levels]].to_numpy(float).clip(max=100) / 100
    watts = results[["ActiveIdle", *(f"{level}_AvgPower" for level in levels)]].to_numpy(float)
    return (Sweep(np.append(0, row), draws) for row, draws in zip(loads, watts, strict=True))


def errors(sweep: Sweep) -> dict[str, float]:
    """The MAPE of each model, from a job of one second at each load that it was not fitted to."""
    order = np.argsort(sweep.loads)
    sweep = Sweep(sweep.loads[order], sweep.watts[order])
    loads, watts = sweep.loads[::2], sweep.watts[::2]
    models: dict[str, Wattage | Curve] = {
        "idle to max": Wattage(watts[0], watts[0], watts[-1]),
        LINE: fit_line([Sweep(loads, watts)]),
        CURVE: Curve(tuple(loads), tuple(watts)),
    }
    jobs = replayed((second, 1, 1, load) for second, load in enumerate(sweep.loads[1::2]))
    results = {name: simulate(like_hosts(model, 1), jobs) for name, model in models.items()}
    return {
        name: score(sweep.watts[1::2], run.tables["jobs"]()["consumed_energy"]).mape
        for name, run in results.items()
    }


def main() -> int:
    folder = data_folder("clusters", "power")
    files = {CODECARBON: "codecarbon-load-sweeps", TURBOSTRESS: "ichnos-turbostress"}
    sets = {
        name: [read_sweep(read_file(path)) for path in sorted((folder / part).glob("*.csv"))]
        for name, part in files.items()
    }
    sets[SPEC] = list(spec_sweeps(folder / "specpower" / "spec_data.csv.gz"))
    table = pd.DataFrame({name: pd.DataFrame(map(errors, sweeps)).mean() for name, sweeps in sets.items()}).T
    print("MAPE of power in %, at the loads that were not fitted.")
    print(table.assign(sweeps=list(map(len, sets.values()))).to_string(float_format="{:.2f}".format))
    print("The limits guard these figures against regressions. They are no targets.")
    return verdict(
        {
            f"{name}, {model}": (table[model][name], limit)
            for name in sets
            for model, limit in LIMITS[name].items()
        }
    )


if __name__ == "__main__":
    sys.exit(main())
