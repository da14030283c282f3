"""What suites share. A suite exits with 0 if it meets its targets, 1 if not, and 2 if its data is missing."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from carbonplug.model.platform import HostType, Platform
from carbonplug.model.power import Curve, Wattage
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Job, Request, Workload

NO_DATA = 2


def data_folder(*parts: str) -> Path:
    """A folder of outside data. Without it, the suite ends."""
    shared = os.environ.get("CARBONPLUG_DATA", Path(__file__).resolve().parents[2] / "shared")
    folder = Path(shared, "data", *parts)
    if not folder.is_dir():
        print(f"{folder}: no such folder. Set CARBONPLUG_DATA: see docs/validation.md.", file=sys.stderr)
        sys.exit(NO_DATA)
    return folder


def verdict(limits: Mapping[str, tuple[float, float]]) -> int:
    """Print each error beside its limit, both in percent, and return the exit status."""
    print()
    met = {name: abs(error) <= limit for name, (error, limit) in limits.items()}
    for name, (error, limit) in limits.items():
        print(f"{'met   ' if met[name] else 'MISSED'}  {name}: {error:.2f} %, at most {limit:g} %")
    return 0 if all(met.values()) else 1


def like_hosts(power: Wattage | Curve, cores: int, count: int = 1) -> Platform:
    measured = power if isinstance(power, Curve) else None
    ends = Wattage(power.draws[0], power.draws[0], power.draws[-1]) if isinstance(power, Curve) else power
    kind = HostType(speeds=(1e9,), cores=cores, wattages=(ends,), measured=measured, intensity=0.0)
    return Platform({kind: [f"host{number}" for number in range(count)]})


def replayed(tasks: Iterable[tuple[float, float, int, float]]) -> Workload:
    """Jobs from (start, seconds, cores held, cores busy), named by their place in `tasks`."""
    jobs, profiles = [], []
    for number, (start, seconds, cores, busy) in sorted(enumerate(tasks), key=lambda task: task[1][0]):
        jobs.append(Job(str(number), start, Request(1, cores), killed_at_walltime=False, logged_start=start))
        profiles.append(Logged(seconds, busy))
    return Workload(jobs, profiles)
