"""Fits each kind of model on one span of a log, chooses on a later one, and reports on a third."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, tzinfo
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from carbonplug.accounting.arrays import groups
from carbonplug.errors import InputError
from carbonplug.formats.files import File, PathLike, check_not_input, read_file, write_files
from carbonplug.formats.power.log import read_power_log
from carbonplug.formats.power.model import power_model_bytes
from carbonplug.formats.quantities import quantity
from carbonplug.formats.times import is_date, parse_date
from carbonplug.formats.zones import find_zone
from carbonplug.model.fitted import ANY_HOST, FEATURES, FittedModel
from carbonplug.model.power_log import PowerLog
from carbonplug.model.source import Source
from carbonplug.model.units import parse_duration
from carbonplug.study.power.additive import fit_curve, fit_line, fit_recent_curve
from carbonplug.study.power.network import fit_network
from carbonplug.study.power.scores import Score, predict, score, score_table, simplest_good
from carbonplug.version import __version__

if TYPE_CHECKING:
    import pandas as pd

Moment: TypeAlias = str | float | date
"""A share of the readings such as "80%", a time since the first one such as "5d", or a date."""

KINDS = {"line": fit_line, "curve": fit_curve, "recent-curve": fit_recent_curve, "network": fit_network}
"""Simplest first."""
LEAST_READINGS = 5
MAX_MACHINES = 2000
_LEAST_PEARSON = 0.7


@dataclass(frozen=True, repr=False)
class PowerFit:
    model: FittedModel
    """The chosen kind, fitted again on the first two spans."""
    candidates: dict[str, Score]
    """Each kind as fitted on the first span and scored on the second."""
    score: Score
    """Of `model` on the third span."""
    notes: list[str]
    source: Source

    def save(self, path: PathLike) -> None:
        check_not_input(path, self.source.path)
        write_files({Path(path): [power_model_bytes(self.model)]})

    def __repr__(self) -> str:
        used = [name for name in FEATURES if any(name in each.most for each in self.model.machines.values())]
        hosts = len(self.model.machines)
        each = f", for each of {hosts:,} hosts" if hosts > 1 else ""
        *choice, final = score_table("Middle span", [*self.candidates.items(), ("Last span", self.score)])
        chosen = f"Chose {self.model.kind} through {', '.join(used)}{each}, and fitted it again on two spans."
        return "\n".join([*choice, "", chosen, final, *(f"Note: {note}" for note in self.notes)])


def fit_power(
    log: PathLike | pd.DataFrame,
    *,
    models: Sequence[str] = tuple(KINDS),
    choose_from: Moment = "60%",
    report_from: Moment = "80%",
    keep_idle: float = 0.1,
    pool_hosts: bool = False,
    timezone: str | None = None,
    seed: int = 0,
) -> PowerFit:
    """Fit a host's power to a log of load and watts. docs/power.md describes the log and the arguments."""
    kinds = _checked_kinds(models, keep_idle, seed)
    file, zone = _as_file(log), find_zone(timezone) if timezone else UTC
    whole, dated, unused = read_power_log(file, zone)
    if pool_hosts:
        whole = whole._replace(machine=np.zeros_like(whole.machine), machines=[ANY_HOST])
    if len(whole.machines) > MAX_MACHINES:
        raise file.error(
            f"names over {MAX_MACHINES:,} hosts, the limit. Name their types, or use --pool-hosts."
        )
    notes = [f"these columns are not used: {', '.join(unused[:20])}."] if unused else []
    complete = np.isfinite(whole.total(np.array(whole.load).sum(axis=0))) & (whole.total(np.ones(1)) > 0)
    usable = _without(
        whole, ~complete | ~(whole.watts > 0), "a value is missing, or the meter read 0 W", notes
    )
    if not len(usable.time):
        raise file.error("has no reading with both a load and more than 0 W. Check its columns.")
    moments = {"--choose-from": choose_from, "--report-from": report_from}
    choose, report = (
        _seconds(*each, whole.time[0], usable, zone if dated else None) for each in moments.items()
    )
    unseen = ~np.isin(usable.machine, usable.machine[usable.time[usable.reading] < choose])
    seen = _without(
        usable, usable.total(unseen.astype(float)) > 0, "their host is not in the first span", notes
    )
    spans = [
        seen.where(np.searchsorted([choose, max(choose, report)], seen.time, "right") == n) for n in range(3)
    ]
    _check_spans(file, spans)

    first = thinned(spans[0], keep_idle, seed)
    predictions = {kind: predict(_fit(kind, first, seed), spans[1]) for kind in kinds}
    candidates = {kind: Score.of(watts, spans[1].watts) for kind, watts in predictions.items()}
    chosen = simplest_good(predictions, spans[1].watts)
    earlier = seen.where(seen.time < report)
    model = _fit(chosen, thinned(earlier, keep_idle, seed), seed)
    final = score(model, spans[2])
    notes += _unobserved(earlier)
    if not final.pearson >= _LEAST_PEARSON:
        notes.append("the model hardly follows the readings. Check the log's units, hosts and outliers.")
    record = {
        "version": __version__,
        "log_sha256": file.source.sha256,
        "options": {"choose_from": str(choose_from), "report_from": str(report_from), "keep_idle": keep_idle},
        "seed": seed,
        "candidates": {kind: each._asdict() for kind, each in candidates.items()},
        "score": final._asdict(),
        "notes": notes,
    }
    return PowerFit(replace(model, report=record), candidates, final, notes, file.source)


def thinned(log: PowerLog, keep_idle: float, seed: int) -> PowerLog:
    """The log with a random part of the readings that have no load. Each machine keeps its first few."""
    idle = log.total(log.load.cpu + log.load.gpu) == 0
    kept = ~idle | (np.random.default_rng(seed).random(len(idle)) < keep_idle)
    idle_rows = np.flatnonzero(idle[log.reading])
    for _, rows in groups(log.machine[idle_rows]):
        kept[log.reading[idle_rows[rows][:LEAST_READINGS]]] = True
    return log.where(kept)


def _fit(kind: str, log: PowerLog, seed: int) -> FittedModel:
    with threadpool_limits(1, "blas"):  # on such small matrices, more threads only wait for each other
        return KINDS[kind](log, seed)


def _checked_kinds(models: Sequence[str], keep_idle: float, seed: int) -> list[str]:
    names = {models} if isinstance(models, str) else set(models)
    if not names or names - KINDS.keys():
        raise InputError(
            f'there is no model "{min(names - KINDS.keys(), default="")}". Choose from {", ".join(KINDS)}.'
        )
    if not 0 <= keep_idle <= 1:
        raise InputError(f"--keep-idle is {keep_idle:g}. Give a share from 0 to 1, such as 0.1.")
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give 0 or more.")
    return [kind for kind in KINDS if kind in names]


def _as_file(log: PathLike | pd.DataFrame) -> File:
    if isinstance(log, str | os.PathLike):
        return read_file(log)
    data = log.to_csv(index=any(log.index.names)).encode()
    return File("<DataFrame>", data, Source("<DataFrame>", sha256(data).hexdigest()))


def _without(log: PowerLog, bad: np.ndarray, reason: str, notes: list[str]) -> PowerLog:
    if bad.any():
        notes.append(f"{bad.sum():,} of the readings are left out: {reason}.")
    return log.where(~bad)


def _seconds(what: str, moment: Moment, first: float, log: PowerLog, zone: tzinfo | None) -> float:
    """`zone` is None if the log's times are not dates."""
    if (share := quantity(str(moment), {"%": 0.01})) is not None:
        return float(np.append(log.time, np.inf)[min(round(share * len(log.time)), len(log.time))])
    if isinstance(moment, int | float) or not (isinstance(moment, date) or is_date(moment)):
        return first + parse_duration(moment, what)
    if zone is None:
        raise InputError(f'{what} is a date, but the log has none. Give a share or a duration: "80%", "5d".')
    return parse_date(moment, zone, what).timestamp()


def _check_spans(file: File, spans: list[PowerLog]) -> None:
    counts = [len(span.time) for span in spans]
    if min(counts) < LEAST_READINGS:
        raise file.error(
            "has {:,} readings to fit on, {:,} to choose on and {:,} to report on. ".format(*counts)
            + f"Each span needs {LEAST_READINGS}: give a longer log, or move --choose-from and --report-from."
        )
    if not (spans[0].load.cpu.any() or spans[0].load.gpu.any()):
        raise file.error("has no load in the span to fit on. Give a log in which the hosts work.")


def _unobserved(log: PowerLog) -> list[str]:
    """What a run will ask of the model, but the log does not show."""
    gaps = {
        "idle": np.maximum(log.load.cpu, log.load.gpu) <= 0.05,
        "at over 80% CPU load": log.load.cpu > 0.8,
        "at over 80% GPU load": (log.load.gpu > 0.8)
        | (np.bincount(log.machine, log.load.gpu)[log.machine] == 0),
    }
    notes = []
    for state, shown in gaps.items():
        if lacking := [
            log.machines[each] or "a host" for each in np.setdiff1d(log.machine, log.machine[shown])
        ]:
            names = ", ".join(lacking[:5]) + f" and {len(lacking) - 5:,} more" * (len(lacking) > 5)
            notes.append(f"the log never shows {names} {state}, so that draw is extrapolated.")
    return notes
