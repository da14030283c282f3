"""The run time of GPU jobs, for fitted models whose draw depends on it.

Power is constant within a stint, so such a job's stints are cut into steps. Within a step, the job counts as
having run to the step's middle. The steps depend on nothing but the job's start, so bills for adjacent spans
add up.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from carbonplug.accounting.arrays import HostSets, copies
from carbonplug.accounting.stints import Stints
from carbonplug.model.modes import Mode
from carbonplug.model.units import MINUTE, Floats

_GROWTH = 1.25
"""A step lasts a minute, or a quarter of the job's age if that is longer."""


def aged(stints: Stints, modes: Sequence[Mode], began: Mapping[int, float], until: float) -> Stints:
    """`began` has the start of each job that has more than one stint."""
    limits = np.array([mode.type.measured.ages_for_seconds if mode.type.measured else 0.0 for mode in modes])
    if not limits.any():
        return stints
    edges = [0.0]
    while edges[-1] < limits.max():
        edges.append(max(edges[-1] + MINUTE, edges[-1] * _GROWTH))
    opens, closes = np.array(edges), np.array([*edges[1:], np.inf])
    ages = np.minimum((opens + closes) / 2, edges[-1])

    born: Floats = np.fromiter(map(began.get, stints.job.tolist(), stints.start.tolist()), float)
    ageing = (limits[stints.mode] > 0) & (stints.gpu > 0)
    first = opens.searchsorted(stints.start - born, "right") - 1
    last = opens.searchsorted(np.minimum(stints.end, until) - born, "right") - 1
    row, place = copies(np.where(ageing, np.maximum(last - first, 0) + 1, 1))
    step, cut, hosts = first[row] + place, ageing[row], stints.hosts

    ranges = np.bincount(hosts.row, minlength=len(born))
    owner, nth = copies(ranges[row])
    taken = (np.cumsum(ranges) - ranges)[row][owner] + nth
    return Stints(
        stints.job[row],
        stints.mode[row],
        np.where(place > 0, born[row] + opens[step], stints.start[row]),
        np.where(cut & (step < last[row]), born[row] + closes[step], stints.end[row]),
        stints.cpu[row],
        stints.gpu[row],
        stints.share[row],
        np.where(cut, ages[step], 0.0),
        HostSets(owner, hosts.first[taken], hosts.stop[taken]),
    )
