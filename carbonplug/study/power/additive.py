"""Models that add up one rising term for each feature, fitted by non-negative least squares.

They are linear in their unknowns, so a meter that covers many hosts still gives the curve of one.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace
from scipy import linalg, optimize, sparse  # type: ignore[import-untyped]

from carbonplug.accounting.arrays import groups
from carbonplug.errors import InputError
from carbonplug.model.fitted import FittedModel, Machine, Term
from carbonplug.model.power_log import PowerLog
from carbonplug.model.units import Floats

Knots: TypeAlias = dict[str, list[float]]

MAX_SHARING = 100
_SHARES = ("cpu", "gpu")
_CURVE_SHARES = [0.0, 0.02, 0.05, *(tenths / 10 for tenths in range(1, 11))]
"""Closer at the low end, where clocks ramp up and the draw rises fastest."""
_HALF_LIVES = 8
_SMOOTHING = 0.02
"""A change of slope by 50 W per full load weighs as much as an error of 1 W in one reading."""


def fit_line(log: PowerLog, seed: int) -> FittedModel:
    return _fit("line", log, lambda feature, most: [0.0, 1.0 if feature in _SHARES else most])


def fit_curve(log: PowerLog, seed: int) -> FittedModel:
    return _fit(
        "curve", log, lambda feature, most: _CURVE_SHARES if feature in _SHARES else sorted({0.0, 1.0, most})
    )


def fit_recent_curve(log: PowerLog, seed: int) -> FittedModel:
    """The curve, for hosts whose draw drifts: weights halve with each eighth of the log, going back."""
    scale = np.sqrt(2 ** np.linspace(-_HALF_LIVES, 0, len(log.time)))
    weighted = log._replace(watts=log.watts * scale, hosts=log.hosts * scale[log.reading])
    return replace(fit_curve(weighted, seed), kind="recent-curve")


def greatest(log: PowerLog) -> dict[int, dict[str, float]]:
    """For each machine, the features that it shows, with their greatest values. A share may reach 1."""
    return {
        machine: {
            feature: 1.0 if feature in _SHARES else float(column[rows].max())
            for feature, column in log.load._asdict().items()
            if column[rows].any()
        }
        for machine, rows in groups(log.machine)
    }


def _fit(kind: str, log: PowerLog, points: Callable[[str, float], list[float]]) -> FittedModel:
    most = greatest(log)
    for features in most.values():
        features.pop("gpu_seconds", None)
    knots = {
        machine: {name: points(name, top) for name, top in each.items()} for machine, each in most.items()
    }
    designs = {
        machine: _design(log, np.arange(len(log.machine))[rows], knots[machine])
        for machine, rows in groups(log.machine)
    }
    machines = {}
    for together in _sharing_meters(log):
        slopes = _solve(
            [designs[machine] for machine in together], [knots[machine] for machine in together], log.watts
        )
        for machine in together:
            idle, terms = next(slopes), {}
            for feature, at in knots[machine].items():
                rises = [next(slopes) * width for width in np.diff(at).tolist()]
                terms[feature] = Term(at, np.cumsum([0.0, *rises]).round(6).tolist())
            machines[log.machines[machine]] = Machine(most[machine], round(idle, 6), terms)
    return FittedModel(kind=kind, machines=machines)


def _sharing_meters(log: PowerLog) -> list[list[int]]:
    """The sets of machines that must be fitted together."""
    shape = len(log.time), len(log.machines)
    under = sparse.csr_array((np.ones(len(log.machine)), (log.reading, log.machine)), shape)
    _, labels = sparse.csgraph.connected_components(under.T @ under, directed=False)
    present = np.unique(log.machine)
    sets = [present[members].tolist() for _, members in groups(labels[present])]
    if max(map(len, sets)) > MAX_SHARING:
        raise InputError(
            f"the log names over {MAX_SHARING} hosts that share meters, the limit. Name their types in the "
            "host column, or use --pool-hosts."
        )
    return sets


def _design(log: PowerLog, rows: np.ndarray, knots: Knots) -> sparse.csc_array:
    """For each reading, what a watt of idle draw and a unit of each slope would add on one machine."""
    readings, position = np.unique(log.reading[rows], return_inverse=True)
    hosts = log.hosts[rows]
    columns = [np.bincount(position, hosts)]
    for feature, at in knots.items():
        values = getattr(log.load, feature)[rows]
        columns += [np.bincount(position, hosts * (values.clip(a, b) - a)) for a, b in pairwise(at)]
    count = len(columns)
    places = np.tile(readings, count), np.arange(count + 1) * len(readings)
    return sparse.csc_array((np.concatenate(columns), *places), (len(log.time), count))


def _solve(designs: list[sparse.csc_array], knots: list[Knots], watts: Floats) -> Iterator[float]:
    """Idle draws and slopes. A stretch of load that the log lacks takes the slope of its neighbours."""
    design = sparse.hstack(designs, "csc")
    penalties = []
    for machine in knots:
        penalties.append(np.zeros((1, 1)))
        for feature, at in machine.items():
            bends = np.diff(np.eye(len(at) - 1), axis=0) * _SMOOTHING * (feature in _SHARES)
            penalties.append(bends.T @ bends + 1e-9 * np.eye(len(at) - 1))
    gram = (design.T @ design).toarray() + linalg.block_diag(*penalties)
    gram += np.diag(gram.diagonal() * 1e-12 + 1e-12)  # columns that say the same must not make it singular
    lower = np.linalg.cholesky(gram)
    target = linalg.solve_triangular(lower, design.T @ watts, lower=True)
    yield from optimize.nnls(lower.T, target, maxiter=100 * len(gram))[0].tolist()
