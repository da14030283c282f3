"""The best schedule of a few jobs on like hosts, as an integer program in continuous time."""

from itertools import combinations, permutations
from typing import Any

import highspy
import numpy as np

from carbonplug.study.bound.curves import Area, corners
from carbonplug.study.bound.ways import Ways

MOST_JOBS = 8
_MOST_CORNERS = 600
_MOST_NODES = 500
"""A limit on the search that, unlike one on time, gives the same result on every machine."""


def searched_grams(ways: Ways, carbon: Area, capacity: float) -> float:
    """What the search proves of the optimum. It knows, as prices do not, that jobs cannot be cut to fit."""
    count = len(ways.job)
    if count > MOST_JOBS:
        return 0.0
    found = [corners(carbon.times, ways.first, ways.last, lead) for lead in (np.zeros(count), ways.seconds)]
    job, times = map(np.concatenate, zip(*found, strict=True))
    if len(times) > _MOST_CORNERS:
        return 0.0
    highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, value in {"output_flag": False, "mip_max_nodes": _MOST_NODES, "mip_rel_gap": 1e-3}.items():
        highs.setOptionValue(name, value)
    unit = float((ways.last + ways.seconds).max())  # of time, so that any start is within 1 of any end

    starts = []
    for one in range(count):
        own = np.unique(times[job == one])
        own = np.append(own, own[-1])
        grams = ways.watts[one] * carbon.over(own, ways.seconds[one])
        pieces = [highs.addBinary(obj=each) for each in grams[:-1]]
        alongs = [highs.addVariable(obj=rise) for rise in np.diff(grams)]
        highs.addConstr(sum(pieces) == 1)
        highs.addConstrs(along <= piece for along, piece in zip(alongs, pieces, strict=True))
        terms = zip(pieces + alongs, (np.append(own[:-1], np.diff(own)) / unit).tolist(), strict=True)
        starts.append(highs.qsum(variable * weight for variable, weight in terms if weight > 1e-8))

    before = {pair: highs.addBinary() for pair in permutations(range(count), 2)}
    for (one, other), chosen in before.items():
        highs.addConstr(starts[one] - starts[other] + chosen <= 1 + 1e-7 - ways.seconds[one] / unit)
    # Jobs of which every two overlap all overlap at once, so of any that do not fit together, two do not.
    for size in range(2, count + 1):
        for crowd in combinations(range(count), size):
            hosts = ways.hosts[list(crowd)]
            if hosts.sum() - hosts.min() <= capacity + 1e-9 < hosts.sum():
                highs.addConstr(sum(before[pair] for pair in permutations(crowd, 2)) >= 1)
    highs.run()
    proven = highs.getInfo().mip_dual_bound
    return float(proven) if np.isfinite(proven) else 0.0
