"""Compares green-window with the traffic light on public logs and grids.

    python validation/green_policies.py [LOG:GRID ...]

Exits with 1 if, on a target case, green-window saves less than the traffic light or adds more than half of
its mean wait. The data comes from $CARBONPLUG_DATA (default ../shared).
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from suite import data_folder

from carbonplug import compare

DATA = data_folder().parent
LOGS = {"NASA": ("NASA-iPSC-1993-3.1-cln", 128), "KTH": ("KTH-SP2-1996", 100)}
GRIDS = {
    "DE-2024": ("electricitymaps/DE-LU_2024_hourly.csv.gz", "Europe/Berlin"),
    "CA-2024": ("electricitymaps/US-CAL-CISO_2024_hourly.csv.gz", "America/Los_Angeles"),
    "GB-2024": ("electricitymaps/GB_2024_hourly.csv.gz", "Europe/London"),
    "BR-2024": ("electricitymaps/BR-SP_2024_hourly.csv.gz", "America/Sao_Paulo"),
    "FR-2020": ("lets-wait-awhile/fr_ci.csv.gz", "UTC"),
}
TARGETS = [f"{log}:{grid}" for log in LOGS for grid in ("DE-2024", "CA-2024")]
OTHERS = [f"{log}:{grid}" for log in LOGS for grid in ("GB-2024", "BR-2024", "FR-2020")]
SCHEDULERS = ["easy+shutdown", "traffic-light+shutdown", "green-window+shutdown"]


class Outcome(NamedTuple):
    """Against easy+shutdown."""

    saved: float
    added_hours: float
    share_of_bound: float

    def __str__(self) -> str:
        return f"{self.saved:.2%} | {self.added_hours:.1f} h | {self.share_of_bound:.0%}"


def measure(case: str) -> list[Outcome]:
    log, grid = case.split(":")
    (workload, hosts), (intensity, timezone) = LOGS[log], GRIDS[grid]
    comparison = compare(
        DATA / f"bench/hosts{hosts}.xml",
        DATA / f"data/clusters/swf/{workload}.swf.gz",
        SCHEDULERS,
        options={"flag": "green", "max_wait": "24h"},
        intensity=DATA / "data/clusters/intensity" / intensity,
        timezone=timezone,
        processes=1,
        traces=False,
    )
    base, *others = (result.summary for result in comparison.results.values())
    return [
        Outcome(
            1 - each.carbon_grams / base.carbon_grams,
            (each.mean_wait_seconds - base.mean_wait_seconds) / 3600,
            (base.carbon_grams - each.carbon_grams) / (base.carbon_grams - comparison.bound_grams),
        )
        for each in others
    ]


def main(cases: list[str]) -> int:
    print("| Case | Light: saved | wait | of bound | Window: saved | wait | of bound | Target |")
    print("|---" * 8 + "|")
    missed = False
    with ProcessPoolExecutor() as pool:
        for case, (light, window) in zip(cases, pool.map(measure, cases), strict=True):
            met = window.saved >= light.saved and window.added_hours <= light.added_hours / 2
            missed |= case in TARGETS and not met
            print(f"| {case} | {light} | {window} | {'met' if met else 'missed'} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or TARGETS + OTHERS))
