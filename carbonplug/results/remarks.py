"""What in a run's inputs could mislead a reader of its figures."""

from collections import ChainMap, Counter
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from carbonplug.cluster.cluster import Cluster
from carbonplug.errors import alike
from carbonplug.model.intensity import Grids
from carbonplug.model.modes import PowerState
from carbonplug.model.platform import Platform
from carbonplug.model.units import DAY, Floats, format_duration
from carbonplug.model.workload import JobState, Request

_PROPERTIES = """carbon_intensity carbon_intensity_file embodied_carbon gpu_memory gpu_wattage
gpu_wattage_curve gpus host_lifetime memory partitions power_model power_model_host pue role sleep_pstates
water_intensity watt_off watt_per_state wattage_curve wattage_off wattage_per_state wue""".split()  # noqa: SIM905
_SHORT_FORMS = {"mem": "memory", "ram": "memory", "intensity": "carbon_intensity"}
_STRAGGLERS = 0.02
"""The share of the jobs that may come long before the others."""


def rejections(cluster: Cluster) -> dict[str, int]:
    """The rejected jobs, by reason."""
    reasons: Counter[str] = Counter()
    rejected = JobState.REJECTED
    for request, count in Counter([job.request for job in cluster.jobs if job.state is rejected]).items():
        reasons[_why_rejected(cluster, request)] += count
    return dict(sorted(reasons.items()))


def _why_rejected(cluster: Cluster, request: Request) -> str:
    """Drops one demand after another, until the request would fit."""
    for reason, dropped in (
        ("by the scheduler, or after a failed parent", {}),
        ("the partition is unknown or too small", {"partition": ""}),
        ("too few GPUs, or too little GPU memory", {"gpus": 0, "gpu_memory_bytes": 0}),
        ("too little memory", {"memory_bytes": 0}),
    ):
        request = replace(request, **dropped)
        if cluster.pool.demands[request].possible:
            return reason
    return "too few hosts" if request.cores is None else "too few cores"


def lead_in(submissions: Floats, end: float) -> Iterator[str]:
    """An export by date also holds jobs that were submitted long before, but none of their neighbours."""
    few = int(_STRAGGLERS * len(submissions))
    if few and submissions[few] > max(2 * DAY, end / 5):
        early = int(np.argmax(np.diff(submissions[: few + 1], prepend=0.0)))
        yield (
            f"Jobs submitted in the first {format_duration(submissions[early])}: "
            f"{early:,} of {len(submissions):,}. "
            "Hosts count as idle meanwhile, which inflates the totals and what +shutdown saves."
        )


def misspelt_properties(platform: Platform) -> Iterator[str]:
    names = {name for kind in platform.types for name in (*kind.properties, *kind.zone_properties)}
    for name in sorted(names.difference(_PROPERTIES))[:100]:
        meant = _SHORT_FORMS.get(name.lower()) or "".join(alike(name.lower(), _PROPERTIES, 0.85)[:1])
        if meant and (meant not in names or meant == name.lower().replace("-", "_")):
            yield f'The platform\'s property "{name}" has no effect. Did you mean "{meant}"?'


def placeholders(cluster: Cluster, grids: Grids) -> Iterator[str]:
    """The values that `carbonplug platform` made up, and that are still in use."""
    slept = any(mode.state is PowerState.SLEEPING for mode in cluster.modes.known)
    found: dict[str, None] = {}
    for kind in cluster.platform.types:
        properties = ChainMap(dict(kind.properties), dict(kind.zone_properties))
        for entry in properties.get("placeholders", "").split():
            name, _, value = entry.partition("=")
            unused = {
                "carbon_intensity": kind.intensity not in grids.declared,
                "wattage_off": not slept,
                "wattage_per_state": kind.measured is not None,
            }
            if properties.get(name, "").split(",")[0] == value and not unused.get(name):
                found[entry] = None
    if found:
        yield f"The figures rest on the platform's placeholders {', '.join(found)}. Put in your own values."
