"""Scores the runtime predictors on Lotaru's traces (Bader et al., FGCS 150, 2024).

Each workflow is profiled on both series of `local`'s small runs, and its full runs on five other nodes are
predicted. History holds other workflows only. Exits with status 1 if a target is missed.

    python validation/lotaru.py        # reads $CARBONPLUG_DATA, by default ../shared
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from suite import data_folder

from carbonplug.formats.workflows.nodes import read_nodes
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.prediction.fitting import fit_predictor

LOCAL = "local"
TARGETS = ("asok01", "asok02", "n1", "n2", "c2")
COVERAGE = (70, 90)

Method = Callable[[pd.DataFrame, pd.DataFrame, pd.DataFrame], pd.DataFrame]
"""From the profile, the history and the tasks, to `predicted` and perhaps `low` and `high` for each task."""


class Setting(NamedTuple):
    name: str
    method: Method
    share: float = 1.0
    """The largest profiling run, as a share of the full input that its series was cut from."""
    history_nodes: tuple[str, ...] = (LOCAL, *TARGETS)
    target: float | None = None


class Score(NamedTuple):
    setting: Setting
    tasks: int
    task_error: float
    total_error: float
    coverage: float
    by_workflow: dict[str, float]

    @property
    def missed(self) -> bool:
        limit = self.setting.target
        return limit is not None and not (
            self.task_error <= limit and COVERAGE[0] <= self.coverage <= COVERAGE[1]
        )


def read_traces(folder: Path) -> pd.DataFrame:
    paths = [path for node in (LOCAL, *TARGETS) for path in sorted((folder / "traces" / node).glob("*.csv"))]
    traces = pd.concat(map(pd.read_csv, paths), ignore_index=True)
    names = {"Machine": "node", "Workflow": "workflow", "Task": "task", "%cpu": "cpu_percent"}
    traces = traces.rename(columns={**names, "TaskInputSizeUncompressed": "input_bytes"})
    return traces.assign(runtime_seconds=traces.Realtime / 1000, full=traces.Label == "test")


def records(frame: pd.DataFrame) -> list[TaskRecord]:
    fields = ["node", "workflow", "task", "input_bytes", "runtime_seconds", "cpu_percent"]
    return [TaskRecord(**row) for row in frame[frame.columns.intersection(fields)].to_dict("records")]


def splits(traces: pd.DataFrame, setting: Setting) -> Iterator[tuple[pd.DataFrame, ...]]:
    """For each workflow: its profile, the history, and its full runs on the targets."""
    for workflow, own in traces.groupby("workflow"):
        small = own[(own.node == LOCAL) & ~own.full]
        full_input = 2 * small.groupby(["Label", "task"]).WorkflowInputUncompressed.transform("max")
        profile = small[small.WorkflowInputUncompressed <= 1.01 * setting.share * full_input]
        history = traces[(traces.workflow != workflow) & traces.node.isin(setting.history_nodes)]
        yield profile, history, own[own.full & own.node.isin(TARGETS)]


def ours(folder: Path, method: str) -> Method:
    def predict(profile: pd.DataFrame, history: pd.DataFrame, tasks: pd.DataFrame) -> pd.DataFrame:
        nodes = folder / "benchmarks" / "lotaru-g.csv"
        predictor = fit_predictor(records(profile), nodes, records(history), method)
        names = {"runtime_seconds": "predicted", "runtime_low_seconds": "low", "runtime_high_seconds": "high"}
        frames = [
            predictor.predict(records(rows), str(node)).frame().set_index(rows.index)
            for node, rows in tasks.groupby("node")
        ]
        return pd.concat(frames).rename(columns=names)[list(names.values())]

    return predict


def lotaru(folder: Path, variant: str) -> Method:
    """A Bayesian line times a benchmark's factor; or the bare median, if size hardly matters."""
    from sklearn.linear_model import BayesianRidge

    nodes = read_nodes(folder / "benchmarks" / "lotaru-g.csv")
    timings = pd.read_csv(folder / "benchmarks" / "lotaru-a.csv")
    timings["task"] = timings.task.str.rpartition(":")[2]
    timings = timings.set_index(["workflow", "task", "node"]).replace(-1, np.nan).median(axis=1).unstack()
    ratios = timings.div(timings[LOCAL], axis=0)

    def factor(workflow: str, task: str, node: str) -> float:
        if variant == "G":
            local, target = nodes[LOCAL], nodes[node]
            return (local.cpu_score / target.cpu_score + local.io_score / target.io_score) / 2
        own = ratios[node].get((workflow, task.rpartition(":")[2].lower()), np.nan)
        return ratios[node][workflow].median() if np.isnan(own) else own

    def predict(profile: pd.DataFrame, _: pd.DataFrame, tasks: pd.DataFrame) -> pd.DataFrame:
        predicted = pd.Series(np.nan, tasks.index)
        for task, runs in profile.groupby("task"):
            rows = tasks[tasks.task == task]
            predicted[rows.index] = runs.runtime_seconds.median()
            if runs.input_bytes.nunique() > 1 and runs.input_bytes.corr(runs.runtime_seconds) >= 0.75:
                line = BayesianRidge().fit(runs[["input_bytes"]], 1000 * runs.runtime_seconds)
                factors = [factor(row.workflow, row.task, row.node) for row in rows.itertuples()]
                predicted[rows.index] = line.predict(rows[["input_bytes"]]) / 1000 * factors
        return pd.DataFrame({"predicted": predicted, "low": np.nan, "high": np.nan})

    return predict


def score(traces: pd.DataFrame, setting: Setting) -> Score:
    rows = pd.concat(
        truth.join(setting.method(profile, history, truth[["node", "workflow", "task", "input_bytes"]]))
        for profile, history, truth in splits(traces, setting)
    )
    errors = 100 * (rows.predicted / rows.runtime_seconds - 1).abs()
    assert errors.notna().all(), "a task has no prediction"
    totals = rows.groupby(["workflow", "node"])[["predicted", "runtime_seconds"]].sum()
    covered = rows.runtime_seconds.between(rows.low, rows.high).mean() if rows.low.notna().all() else np.nan
    return Score(
        setting,
        len(rows),
        errors.median(),
        100 * (totals.predicted / totals.runtime_seconds - 1).abs().median(),
        100 * covered,
        errors.groupby(rows.workflow).median().to_dict(),
    )


def settings(folder: Path) -> list[Setting]:
    default, paper = ours(folder, "default"), ours(folder, "paper")
    return [
        Setting("default", default, target=12),
        Setting("default, an eighth of the input", default, share=1 / 8, target=14),
        Setting("default, no history", default, history_nodes=(), target=16),
        Setting("default, an eighth, no history", default, share=1 / 8, history_nodes=()),
        Setting("default, a 32nd of the input", default, share=1 / 32),
        Setting("paper", paper),
        Setting("paper, an eighth of the input", paper, share=1 / 8),
        Setting("Lotaru-G", lotaru(folder, "G")),
        Setting("Lotaru-A", lotaru(folder, "A")),
    ]


def table(scores: list[Score]) -> str:
    rows = {
        each.setting.name: {
            "tasks": each.task_error,
            "target": each.setting.target,
            "totals": each.total_error,
            "covered": each.coverage,
            **each.by_workflow,
        }
        for each in scores
    }
    return pd.DataFrame(rows, dtype=float).T.to_string(float_format="{:.1f}".format, na_rep="-")


def main() -> int:
    folder = data_folder("workflows", "lotaru")
    traces = read_traces(folder)
    scores = [score(traces, setting) for setting in settings(folder)]
    print(f"Median absolute error of {scores[0].tasks:,} tasks and of workflow totals; all figures in %.")
    print(table(scores))
    missed = [each.setting.name for each in scores if each.missed]
    print(f"Missed: {'; '.join(missed)}" if missed else "All targets are met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
