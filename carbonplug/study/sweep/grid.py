"""The runs that a study asks for."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from itertools import product
from typing import Any, NamedTuple

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.study.contenders import check_taken
from carbonplug.study.sweep.records import Case
from carbonplug.study.sweep.study_file import MAX_RUNS, Study
from carbonplug.study.sweep.tasks import options_known
from carbonplug.study.worker import Worker

_OF_RUN = ("forecast", "seed", "engine")


class Point(NamedTuple):
    """One row of the table."""

    columns: dict[str, Any]
    case: Case
    key: str


def groups_of(study: Study) -> list[list[Point]]:
    """The points of the grid. Those of a group differ only in scheduler, options and forecast."""
    axes = dict(study.axes)
    forecasts = axes.pop("forecast", [None])
    regions = study.regions or {"": {}}
    known = _known_options(study)
    variants = sum(math.prod(len(study.options[key]) for key in keys) for keys in known)
    runs = math.prod(map(len, [*axes.values(), regions, forecasts])) * variants
    if runs > MAX_RUNS:
        raise InputError(f"{study.name}: asks for {runs:,} runs, and the limit is {MAX_RUNS:,}. Split it.")

    def group(region: str, chosen: dict[str, Any]) -> Iterator[Point]:
        for contender, keys in zip(study.schedulers, known, strict=True):
            own = dict(contender.options)
            for forecast in [own.pop("forecast")] if "forecast" in own else forecasts:
                given = chosen | regions[region] | ({"forecast": forecast} if forecast else {})
                inputs = {key: value for key, value in given.items() if key not in _OF_RUN}
                settings = {"forecast": "history", "seed": 0} | {k: given[k] for k in _OF_RUN if k in given}
                for options in _combinations({key: study.options[key] for key in keys}):
                    case = Case(inputs, settings, contender.scheduler, options | own)
                    columns = {"region": region} if region else {}
                    columns |= {key: _cell(value) for key, value in (inputs | settings).items()}
                    columns["scheduler"] = contender.label
                    named = (*study.options, *(key for each in study.schedulers for key in each.options))
                    columns |= {f"option_{k}": _cell(case.options.get(k)) for k in named if k != "forecast"}
                    yield Point(columns, case, case.key)

    return [list(group(region, chosen)) for region in regions for chosen in _combinations(axes)]


def _known_options(study: Study) -> list[list[str]]:
    """For each scheduler, the study's options that it knows and does not set itself."""
    offered = list(study.options)
    known = []
    for contender in study.schedulers:
        taken = offered
        if offered:
            # A scheduler that cannot be found fails in its runs, which say why.
            with closing(Worker(study.folder)) as worker, suppress(CarbonplugError):
                taken = worker.start(options_known, contender.scheduler, offered)
        known.append(taken)
    check_taken(offered, known, f"{study.name}: ")
    return [
        [key for key in keys if key not in contender.options]
        for contender, keys in zip(study.schedulers, known, strict=True)
    ]


def _combinations(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _cell(value: Any) -> Any:
    return (
        json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict | bool) else value
    )
