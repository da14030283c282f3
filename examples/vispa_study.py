"""The study of VISPA's three measures (arXiv:2604.22799): right-sizing, shutdown and the traffic light.

The paper's text gives neither its cluster, its example job nor its intensities. Those here are synthetic, and
chosen to give its packing factor of 2.2 to 4. So compare directions with the paper, not kilowatt-hours.
"""

from pathlib import Path

import pandas as pd

from carbonplug import simulate
from carbonplug.model.profiles import Logged
from carbonplug.model.units import DAY, HOUR, JOULES_PER_KWH, MINUTE
from carbonplug.model.workload import Job, Request, Workload

PLATFORM = Path(__file__).with_name("vispa_platform.xml")
GIB = 1 << 30
REQUEST = Request(1, cores=2, memory_bytes=16 * GIB, gpu_memory_bytes=8 * GIB)
USE = {
    "busy_cores": 0.9,
    "busy_gpus": 0.1,
    "peak_memory_bytes": 17 * GIB // 2,
    "peak_gpu_memory_bytes": 2 * GIB,
}
GRAMS_PER_KWH = {"red": 500, "green": 250}


def batches(times, jobs, seconds):
    """So many copies of the example job at each of the times."""
    submissions = [time for time in times for _ in range(jobs)]
    return Workload(
        [Job(str(number), time, REQUEST) for number, time in enumerate(submissions)],
        [Logged(seconds, **USE)] * len(submissions),
    )


def study(workload, lights, until):
    """A row for each combination of A (right-sizing), B (shutdown) and C (the traffic light)."""
    intensity = {time: GRAMS_PER_KWH[light] for time, light in lights.items()}
    rows = {}
    for measures in ("none", "A", "B", "C", "A+B", "A+C", "B+C", "A+B+C"):
        scheduler, options = "easy", {"match_interval": "60s"}
        if "C" in measures:
            scheduler, options = "traffic-light", options | {"flag": "green", "light": lights}
        if "A" in measures:
            scheduler, options = scheduler + "+right-size", options | {"sizing": "perfect"}
        if "B" in measures:
            scheduler, options = scheduler + "+shutdown", options | {"idle_timeout": 0}
        result = simulate(PLATFORM, workload, scheduler, options, intensity=intensity, until=until)
        summary = result.summary
        rows[measures] = {
            "median_wait_minutes": summary.median_wait_seconds / MINUTE,
            "energy_kwh": summary.energy_joules / JOULES_PER_KWH,
            "carbon_kg": summary.carbon_grams / 1000,
            "hosts_unused_percent": 100 - 100 * result.hosts.computing_seconds.mean() / until,
            "jobs_unfinished": summary.jobs_unfinished,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def busy_day():
    """The paper's artificial case: 2,000 jobs at 0 h and 2,000 at 12 h, and red for the first three hours."""
    return study(batches([0, 12 * HOUR], 2000, 15 * MINUTE), {0: "red", 3 * HOUR: "green"}, DAY)


def quiet_days():
    """Like the paper's real case: 9,768 jobs in 11 days, on hosts that are idle 90 % of the time.

    A batch comes every four hours, and the light is green from 10:00 to 22:00.
    """
    lights = {0: "red"}
    for day in range(11):
        lights |= {day * DAY + 10 * HOUR: "green", day * DAY + 22 * HOUR: "red"}
    return study(batches([4 * HOUR * number for number in range(66)], 148, 10 * MINUTE), lights, 11 * DAY)


if __name__ == "__main__":
    print("A: right-sizing, B: shutdown, C: the traffic light. All inputs are synthetic.")
    for case in (busy_day, quiet_days):
        print(f"\n{case.__doc__.splitlines()[0]}\n{case().round(1).to_string()}")
