"""Writes the synthetic example workload, job log and intensity series beside this file."""

import json
import math
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
DAY = 86400


def workload(rng: random.Random) -> str:
    """Two weeks of jobs for 32 hosts of 1 Gflop/s, most of them submitted in office hours."""
    submissions = sorted(
        round(day * DAY + rng.gauss(13, 4) % 24 * 3600) for day in range(14) for _ in range(30)
    )
    jobs, profiles = [], {}
    for number, submission in enumerate(submissions):
        seconds = 60 * min(480, max(1, round(rng.lognormvariate(4.1, 0.9))))
        user = rng.randrange(6)
        job = {
            "id": number,
            "subtime": submission,
            "walltime": 900 * math.ceil(seconds * rng.uniform(1.1, 2) / 900),
            "res": rng.choice([1, 1, 2, 2, 4, 4, 8, 8, 16]),
            "profile": f"{seconds}s",
            "user": f"user{user}",
            "project": f"project{user % 3}",
        }
        jobs.append(json.dumps(job))
        profiles[seconds] = f'"{seconds}s": ' + json.dumps(
            {"type": "parallel_homogeneous", "cpu": seconds * 1e9, "com": 0}
        )
    lines = ",\n  ".join
    return (
        '{\n "description": "Synthetic example, written by make_examples.py.",\n "nb_res": 32,\n'
        f' "jobs": [\n  {lines(jobs)}\n ],\n'
        f' "profiles": {{\n  {lines(text for _, text in sorted(profiles.items()))}\n }}\n}}\n'
    )


def sacct(rng: random.Random) -> str:
    """Two weeks of a small Slurm cluster, whose users ask for more memory than they use."""
    rows = [
        "JobID|User|Account|JobName|State|Submit|ElapsedRaw|TimelimitRaw|AllocTRES|TotalCPU|NTasks|MaxRSS"
    ]
    kinds = [
        (rng.choice([2, 4, 8, 16, 32]), rng.choice([16, 32, 64]), rng.uniform(0.2, 0.6)) for _ in range(12)
    ]
    days = [day for day in range(14) for _ in range(40)]
    for number, second in enumerate(sorted(day * DAY + rng.gauss(13, 4) % 24 * 3600 for day in days), 1):
        kind = rng.randrange(len(kinds))
        cores, gib, used = kinds[kind]
        minutes = min(600, 1 + round(rng.lognormvariate(4.5, 0.8)))
        busy = round(minutes * cores * rng.uniform(0.6, 1))
        submit = datetime(2025, 5, 5) + timedelta(seconds=second)
        ran = f"COMPLETED|{submit:%Y-%m-%dT%H:%M:%S}|{60 * minutes}"
        held = f"cpu={cores},mem={gib}G,node=1|{busy // 1440}-{busy // 60 % 24:02}:{busy % 60:02}:00"
        owner = f"user{kind % 6}|project{kind % 3}|synthetic{kind}"
        rows.append(f"{number}|{owner}|{ran}|{60 * math.ceil(minutes * rng.uniform(1.1, 2) / 60)}|{held}||")
        rows.append(
            f"{number}.batch|||batch|{ran}||{held}|1|{gib * 1024 * used * rng.uniform(0.9, 1.1):.0f}M"
        )
    return "\n".join(rows) + "\n"


def intensity(rng: random.Random) -> str:
    """Eight weeks of a grid with sun at noon, an evening peak and drifting wind."""
    rows, wind = ["# Synthetic example in g/kWh; not a real grid", "time,carbon_intensity"], 0.0
    for hour in range(56 * 24):
        wind = 0.97 * wind + rng.gauss(0, 8)
        sun = 230 * math.exp(-(((hour % 24 - 12) / 3.5) ** 2))
        evening = 70 * math.exp(-(((hour % 24 - 19) / 2) ** 2))
        time = datetime(2025, 4, 7, tzinfo=UTC) + timedelta(hours=hour)
        rows.append(f"{time:%Y-%m-%dT%H:%MZ},{400 - sun + evening + wind:.0f}")
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    (HERE / "synthetic_jobs.json").write_text(workload(random.Random(1)))
    (HERE / "synthetic_sacct.txt").write_text(sacct(random.Random(3)))
    (HERE / "synthetic_intensity.csv").write_text(intensity(random.Random(2)))
