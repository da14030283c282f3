"""Small workflows and their predictions."""

import random

from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.formats.workflows.workload import workflow_workload


def task(id, seconds, *parents, **more):
    return TaskRecord(id, None, seconds, id=id, parents=parents, **{"cpus": 1, "cpu_percent": 100, **more})


def flow(*tasks):
    return workflow_workload(tasks)


def diamond():
    return flow(task("a", 10), task("b", 20, "a"), task("c", 30, "a"), task("d", 5, "b", "c"))


def random_tasks(seed, count=30, failing=0.0):
    chance = random.Random(seed)
    return [
        task(
            f"t{number}",
            chance.choice([0, *range(1, 9)]) * chance.randint(1, 20),
            *(f"t{up}" for up in chance.sample(range(number), min(number, chance.randint(0, 2)))),
            cpus=chance.randint(1, 4),
            status="FAILED" if chance.random() < failing else "COMPLETED",
        )
        for number in range(count)
    ]


def by_id(result, column):
    return dict(zip(result.jobs.job_id, result.jobs[column], strict=True))


def write_predictions(path, rows):
    """Each row is a task, a node and seconds."""
    path.write_text("\n".join(["task,node,runtime_seconds", *(",".join(map(str, row)) for row in rows)]))
    return {"predictions": path}
