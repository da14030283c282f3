"""What a host's time is worth: the dual of a linear program that gives each job a start within the capacity.

The program sees a sample of the jobs, in slots of equal length, and a part of the run at a time.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import highspy
import numpy as np

from carbonplug.model.units import HOUR, Floats, Ints
from carbonplug.study.bound.curves import Area, ranges
from carbonplug.study.bound.ways import Ways

_FEWEST_SLOTS, _MOST_SLOTS = 200, 10_000
_MOST_STARTS = 100_000
_BLOCK_STARTS = 15_000


def host_prices(ways: Ways, carbon: Sequence[Area], capacities: Floats) -> list[Area]:
    """For each group, the grams that one more host would save over time."""
    end = float((ways.last + ways.seconds).max())
    slot = HOUR * math.ceil(end / HOUR * len(capacities) / _MOST_SLOTS)
    if end < _FEWEST_SLOTS * slot:
        slot /= 2 ** math.ceil(math.log2(_FEWEST_SLOTS * slot / end))
    sample = _sample(ways, slot)
    prices = np.zeros((len(capacities), int((sample.last + sample.seconds).max())))
    for start, stop, nearby in _blocks(sample, prices.shape[1]):
        origin, found = _solve(nearby, slot, carbon, capacities)
        padded = np.pad(found, ((0, 0), (origin, prices.shape[1] - origin - found.shape[1])))
        prices[:, start:stop] = padded[:, start:stop]
    times = slot * np.arange(prices.shape[1] + 1, dtype=np.float64)
    return [Area(times, np.append(0.0, np.cumsum(each))) for each in prices]


def _sample(ways: Ways, slot: float) -> Ways:
    """The large jobs, and of the small ones a few that stand for their neighbours, with times in slots."""
    _, lead, job = np.unique(ways.job, return_index=True, return_inverse=True)
    first, last = np.rint(ways.first / slot), np.rint(ways.last / slot)
    area, starts = (ways.hosts * ways.seconds)[lead], np.bincount(job, last - first + 1)
    large = area.min()
    while starts @ np.minimum(1, area / large) > max(_MOST_STARTS, 2 * starts.max()):
        large *= 1.1
    chance = np.minimum(1, area / large)
    kept = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    lengths = np.maximum(1, np.rint(ways.seconds / slot))
    scale = ways.seconds / slot / lengths / chance[job]
    return Ways(job, ways.group, first, last, lengths, ways.hosts * scale, ways.watts * scale).take(kept[job])


def _blocks(sample: Ways, slots: int) -> Iterator[tuple[int, int, Ways]]:
    """Spans of slots, each with the jobs around it. Many small programs are far quicker than a large one."""
    sizes = sample.last - sample.first + 1
    order = np.argsort(sample.first)
    cuts = sample.first[order][np.flatnonzero(np.diff(np.cumsum(sizes[order]) // _BLOCK_STARTS))]
    margin = float(np.average(sizes + sample.seconds, weights=sample.hosts * sample.seconds))
    for start, stop in pairwise(np.unique([0, *cuts.astype(int), slots]).tolist()):
        nearby = (sample.first < stop + margin) & (sample.last + sample.seconds > start - margin)
        if nearby.any():
            yield start, stop, sample.take(nearby)


def _solve(sample: Ways, slot: float, carbon: Sequence[Area], capacities: Floats) -> tuple[int, Floats]:
    """The first slot, and the price in each group and slot from there on.

    Each job's starts add up to 1. The hosts held in a slot are those of the slot before, plus those that
    start, less those that end, so a start of any length takes three entries in the matrix.
    """
    way, first = ranges(sample.first.astype(int), sample.last.astype(int) + 1)
    starts, grams = sample.take(way), np.zeros(len(way))
    for group, rows in starts.by_group():
        grams[rows] = starts.watts[rows] * carbon[group].over(
            first[rows].astype(float) * slot, starts.seconds[rows] * slot
        )
    after, origin = first + starts.seconds.astype(int), int(first.min())
    _, job = np.unique(starts.job, return_inverse=True)
    jobs, slots = int(job.max()) + 1, int(after.max()) - origin + 1

    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    options: dict[str, str | float] = {
        "solver": "ipm",
        "presolve": "off",
        "run_crossover": "off",
        "ipm_optimality_tolerance": 1e-4,
    }
    for name, value in {"output_flag": False, **options}.items():
        highs.setOptionValue(name, value)
    totals, nothing = np.repeat([1.0, 0.0], [jobs, len(capacities) * slots]), np.zeros(0, np.int64)
    highs.addRows(len(totals), totals, totals, 0, np.zeros(len(totals), np.int64), nothing, np.zeros(0))
    row = jobs + starts.group * slots - origin
    _add(highs, grams, np.inf, [(job, 1.0), (row + first, -starts.hosts), (row + after, starts.hosts)])
    held = (jobs + slots * np.arange(len(capacities))[:, None] + np.arange(slots - 1)).ravel()
    _add(highs, 0.0, np.repeat(capacities, slots - 1), [(held, 1.0), (held + 1, -1.0)])
    # Sampling and rounding may leave too few hosts, so more can be had at a high price.
    dearest = 3 * float((grams / starts.hosts / starts.seconds).max())
    _add(highs, dearest, np.inf, [(held, 1.0), (held + 1, -1.0)])
    highs.run()
    duals = np.array(highs.getSolution().row_dual)[jobs:].reshape(len(capacities), -1)
    return origin, np.nan_to_num(-np.diff(duals)).clip(0, dearest)


def _add(
    highs: highspy.Highs,
    cost: Floats | float,
    most: Floats | float,
    entries: list[tuple[Ints, Floats | float]],
) -> None:
    """Add columns that each have one value in the rows of each of `entries`."""
    zeros = np.zeros(len(entries[0][0]))
    rows = np.stack([row for row, _ in entries], axis=1).ravel()
    values = np.stack([zeros + value for _, value in entries], axis=1).ravel()
    begins = np.arange(len(zeros)) * len(entries)
    highs.addCols(len(zeros), zeros + cost, zeros, zeros + most, len(rows), begins, rows, values)
