"""`predict` as a whole process, on synthetic runs."""

import random

import pytest


def write_runs(path, nodes, workflows, kinds, sizes, chance):
    rows = [
        f"{node},{workflow},step{kind},{size},{(5 + kind * size / 1e8) * chance.lognormvariate(0, 0.4)},150"
        for node in nodes
        for workflow in workflows
        for kind in range(kinds)
        for size in sizes
    ]
    path.write_text("\n".join(["node,workflow,task,input_bytes,runtime_seconds,cpu_percent", *rows]))


@pytest.mark.parametrize(("method", "count"), [("default", 10_000), ("paper", 10_000), ("default", 100_000)])
def test_predict(command, report, tmp_path, method, count):
    """50 profiled kinds of task and 10 unseen ones, with 10,000 earlier runs of ten other workflows."""
    chance = random.Random(1)
    profile, history, nodes, tasks = (tmp_path / f"{name}.csv" for name in ("p", "h", "n", "t"))
    write_runs(profile, ["a"], ["w"], 50, [10**7 * step for step in range(1, 7)], chance)
    write_runs(history, "ab", range(10), 50, range(10**8, 11 * 10**8, 10**8), chance)
    nodes.write_text(
        "node,cpu_score,io_score,cores,idle_watts,watts_per_percent\na,4,4,8,,\nb,3,5,32,60,0.7\n"
    )
    rows = (f"w,step{chance.randrange(60)},{chance.randrange(10**10)}" for _ in range(count))
    tasks.write_text("\n".join(["workflow,task,input_bytes", *rows]))
    inputs = ("--profile", profile, "--history", history, "--nodes", nodes, "--tasks", tasks)
    usage = command("predict", *inputs, "--to", "b", "--method", method, "-e", tmp_path / "out.csv")
    limit = 3 * count / 10_000
    report(
        f"predict {count:,} tasks, {method}", f"{usage.seconds:.2f} s", f"{limit:g} s", usage.seconds <= limit
    )
    assert len((tmp_path / "out.csv").read_text().splitlines()) == count + 1
