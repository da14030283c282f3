"""Writes the synthetic example workload and intensity series beside this file."""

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
    (HERE / "synthetic_intensity.csv").write_text(intensity(random.Random(2)))
