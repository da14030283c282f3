"""Compares `augur+shutdown` with the plain placements on Lotaru's five target nodes (Bader et al., 2024).

The truth is each full-size task's measured time and CPU use on each node. `augur` gets the default
predictions, from small runs on another node and the other workflows' history, as in lotaru.py. The traces
have no wattages, intensities, core counts or dependencies. All of those are ASSUMED.

    python validation/augur_placement.py
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from lotaru import TARGETS, Setting, ours, read_traces, records, splits
from suite import data_folder, verdict

from carbonplug import compare
from carbonplug.formats.workflows.nodes import read_nodes
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.formats.workflows.workload import workflow_workload
from carbonplug.model.platform import HostType, Platform
from carbonplug.model.power import Wattage
from carbonplug.prediction.fitting import fit_predictor

CORES = 8
"""No task used more than 794 % of a thread on any node."""
OFF_WATTS = 10.0
OLDER, NEWER = Wattage(58.5, 58.5, 123.5), Wattage(70.3, 70.3, 160.7)
"""The power lines of Neptune and Jupiter, two other machines, from Augur's authors (West et al.)."""
SETUPS = {
    "like power, one grid": ((OLDER, 300.0), (OLDER, 300.0)),
    "unlike power, one grid": ((OLDER, 300.0), (NEWER, 300.0)),
    "unlike power, asok cleaner": ((OLDER, 100.0), (NEWER, 300.0)),
    "unlike power, asok dirtier": ((OLDER, 300.0), (NEWER, 100.0)),
}
"""The watts and g/kWh of the two asok nodes, and of the three cloud nodes."""
PLAIN = ("first-fit", "fastest-host")
POLICIES = (*PLAIN, "augur", "true times")


def platform(folder: Path, setup: str) -> Platform:
    scores, hosts = read_nodes(folder / "benchmarks" / "lotaru-g.csv"), {}
    for node in TARGETS:
        watts, grams = SETUPS[setup][not node.startswith("asok")]
        speeds = (scores[node].cpu_score * 1e6,)
        kind = HostType(speeds=speeds, cores=CORES, wattages=(watts,), wattage_off=OFF_WATTS, intensity=grams)
        hosts[kind] = [node]
    return Platform(hosts)


def linked(truth: pd.DataFrame) -> pd.DataFrame:
    """The samples that ran on all nodes. A sample's tasks form a chain, in the first node's order."""
    truth = truth.assign(id=truth.workflow + "/" + truth.task + "/" + truth.WorkflowInputSize.astype(str))
    truth = truth[truth.groupby("id").node.transform("nunique") == len(TARGETS)]
    first = truth[truth.node == TARGETS[0]].set_index("id", drop=False)
    return truth.assign(parent=truth.id.map(first.groupby("WorkflowInputSize").id.shift()))


def tasks(rows: pd.DataFrame) -> list[TaskRecord]:
    return [
        replace(record, id=row.id, cpus=min(row.cpus, CORES), parents=(row.parent,) * pd.notna(row.parent))
        for record, row in zip(records(rows), rows.itertuples(), strict=True)
    ]


def workflows(folder: Path) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """The truth and the predictions for each workflow, and for all four at once."""
    found = {}
    for profile, history, full in splits(read_traces(folder), Setting("default", ours(folder, "default"))):
        truth = linked(full)
        predictor = fit_predictor(records(profile), folder / "benchmarks" / "lotaru-g.csv", records(history))
        frames = []
        for node, rows in truth.groupby("node"):
            unrun = [replace(task, runtime_seconds=None, cpu_percent=None) for task in tasks(rows)]
            frames.append(predictor.predict(unrun, str(node)).frame())
        found[truth.workflow.iloc[0]] = truth, pd.concat(frames)
    truths, predictions = zip(*found.values(), strict=True)
    return found | {"all at once": (pd.concat(truths), pd.concat(predictions))}


def measure(folder: Path) -> pd.DataFrame:
    """The grams of each policy over the horizon that all four share, and its own makespan."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for workflow, (truth, predicted) in workflows(folder).items():
            workload = workflow_workload(tasks(truth))
            schedulers: dict[str, object] = {name: f"{name}+shutdown" for name in PLAIN}
            for label, frame in (("augur", predicted), ("true times", truth)):
                path = Path(scratch, f"{label}.csv")
                frame[["id", "task", "node", "runtime_seconds", "cpu_percent"]].to_csv(path, index=False)
                schedulers[label] = ("augur+shutdown", {"predictions": path})
            for setup in SETUPS:
                comparison = compare(platform(folder, setup), workload, schedulers, bound=False, traces=False)
                for policy, result in comparison.results.items():
                    summary = result.summary
                    assert summary.jobs_successful == len(workload.jobs), "a task did not run"
                    rows.append(
                        (setup, workflow, policy, summary.carbon_grams, summary.makespan_seconds / 3600)
                    )
    return pd.DataFrame(rows, columns=["set-up", "workflow", "policy", "grams", "hours"])


def main() -> int:
    runs = measure(data_folder("workflows", "lotaru"))
    table = runs.pivot_table(["grams", "hours"], ["set-up", "workflow"], "policy", sort=False)
    print("Carbon over one horizon, and makespan, all with +shutdown. Wattages and intensities are ASSUMED.")
    print(table.to_string(float_format="{:.1f}".format))
    totals = table.groupby(level="set-up", sort=False).sum()
    print("\nSums over the five cases", totals.to_string(float_format="{:.1f}".format), sep="\n")
    grams, cases, limits = totals["grams"], table["grams"], {}
    wins = (cases.augur < cases[list(PLAIN)].min(axis=1)).sum()
    gaps = 100 * (cases.augur / cases["true times"] - 1)
    print(
        f"\nOf {len(cases)} cases, augur emits less than both plain policies in {wins}, and is within 5 % of"
    )
    print(
        f"itself with true times in {(gaps.abs() <= 5).sum()} ({gaps.min():+.1f} % to {gaps.max():+.1f} %)."
    )
    for setup, row in grams.iterrows():
        for plain in PLAIN:
            limits[f"{setup}: augur as a share of {plain}"] = 100 * row.augur / row[plain], 99.99
        limits[f"{setup}: augur above itself with true times"] = 100 * (row.augur / row["true times"] - 1), 5
    return verdict(limits)


if __name__ == "__main__":
    sys.exit(main())
