"""What `--intensity` and `intensity=` may hold, turned into series."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, timedelta, tzinfo
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.cells import Cells
from carbonplug.formats.files import PathLike, split_choice
from carbonplug.formats.grid.intensity import read_points
from carbonplug.formats.grid.points import Points, join
from carbonplug.formats.grid.tables import HostPoints
from carbonplug.formats.grid.units import grams_per_kwh
from carbonplug.formats.table import is_datum
from carbonplug.formats.times import parse_times
from carbonplug.model.intensity import Intensity
from carbonplug.model.source import Source

if TYPE_CHECKING:
    import pandas as pd

IntensitySpec: TypeAlias = (
    "float | PathLike | Intensity | pd.Series[Any] | Mapping[Any, Any] | Sequence[IntensitySpec] | None"
)
"""A number in g/kWh, a file, `ZONE=` before either, a list of those, a mapping or pandas Series from seconds
or dates to g/kWh, an `Intensity`, or a mapping from names of zones, clusters and hosts to any of these."""

_Part: TypeAlias = Intensity | Points | HostPoints


class Supply(NamedTuple):
    """The intensity given for one part of the platform."""

    series: Intensity | None
    by_host: Mapping[str, Intensity]
    """From tables with a `host_id` column. These come before `series`."""


class SpecReader:
    """Reads each file once, however many zones or hosts name it."""

    def __init__(self, zone: tzinfo, forecast: bool = False) -> None:
        self._zone, self._forecast = zone, forecast
        self._files: dict[str, tuple[Points | HostPoints, Source]] = {}

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(dict.fromkeys(source for _, source in self._files.values()))

    def read(self, spec: IntensitySpec) -> dict[str, Supply]:
        """The supply of each zone, cluster or host that `spec` names, and under "" that of all the rest."""
        parts: dict[str, list[_Part]] = defaultdict(list)
        for scope, part in self._parts(spec, ""):
            parts[scope].append(part)
        return {scope: _supply(scope, its_parts) for scope, its_parts in parts.items()}

    def _parts(self, spec: Any, scope: str) -> Iterator[tuple[str, _Part]]:
        if isinstance(spec, Intensity):
            if spec.assumes_utc and self._zone is not UTC:
                raise InputError(
                    f"{spec.name}: its times name no zone and were read as UTC, but the cluster is in "
                    f'{self._zone}. Give read_intensity the timezone of the file, even if that is "UTC".'
                )
            yield scope, spec
        elif isinstance(spec, Real) or (isinstance(spec, str) and _is_number(spec)):
            cells = Cells(scope or "the value", [str(spec)], lambda _: "--intensity")
            yield scope, Intensity.constant(float(grams_per_kwh(cells, blanks=False)[0]))
        elif isinstance(spec, str) and not scope and "=" in spec and not _is_file(spec):
            name, _, rest = spec.partition("=")
            yield from self._parts(rest.strip(), name.strip())
        elif isinstance(spec, str | os.PathLike):
            yield scope, self._file(os.fspath(spec))
        elif hasattr(spec, "items") and not hasattr(spec, "columns"):
            if type(getattr(spec, "index", None)).__name__ == "RangeIndex" and spec.index.step == 1:
                raise InputError(
                    "the intensity's index is only its row numbers. Give it times with set_index."
                )
            pairs = list(spec.items())
            if all(_is_time(key) for key, _ in pairs):
                yield scope, self._points(pairs)
            else:
                for name, inner in pairs:
                    yield from self._parts(inner, str(name))
        elif isinstance(spec, Sequence) and not isinstance(spec, bytes):
            for inner in spec:
                yield from self._parts(inner, scope)
        elif spec is not None:
            raise InputError(
                f"intensity cannot be of type {type(spec).__name__}. Give a number, a file, or a mapping or "
                "pandas Series from times to g/kWh."
            )

    def _file(self, path: str) -> Points | HostPoints:
        if path not in self._files:
            self._files[path] = read_points(path, self._zone, self._forecast)
        return self._files[path][0]

    def _points(self, pairs: list[tuple[Any, Any]]) -> Points:
        keys = [str(key.total_seconds() if isinstance(key, timedelta) else key) for key, _ in pairs]

        def place(row: int) -> str:
            return f"intensity[{keys[row]}]"

        times, dated = parse_times(Cells("the time", keys, place), self._zone, series=True)
        values = grams_per_kwh(Cells("the value", [str(value) for _, value in pairs], place))
        return Points("intensity", times, values, dated, place)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)\s*[-+]?([\d.,]+(e[-+]?\d+)?|nan|inf|infinity|)\s*", text))


def _is_file(text: str) -> bool:
    return os.path.exists(split_choice(text)[0])  # noqa: PTH110 (Path.exists raises for an overlong name)


def _is_time(key: object) -> bool:
    return isinstance(key, Real | date | timedelta | np.datetime64) or is_datum(str(key))


def _supply(scope: str, parts: list[_Part]) -> Supply:
    whole = [part for part in parts if isinstance(part, Intensity)]
    points = [part for part in parts if isinstance(part, Points)]
    if len(whole) + bool(points) > 1:
        one, other, *_ = [part.name for part in whole] + [part.name for part in points]
        raise InputError(
            f"--intensity gives {scope or 'the platform'} both {one} and {other}. "
            "Give one of them, or name the zone of each, as in --intensity ZONE=FILE."
        )
    series = join(points) if points else next(iter(whole), None)
    return Supply(series, _by_host([part for part in parts if isinstance(part, HostPoints)]))


def _by_host(tables: list[HostPoints]) -> dict[str, Intensity]:
    """Each host's series. Hosts with the same readings share one."""
    readings = [(table, table.points.times + 1j * table.points.grams_per_kwh) for table in tables]
    joined: dict[bytes, Intensity] = {}
    by_host = {}
    for host in dict.fromkeys(host for table in tables for host in table.rows):
        key = b"".join([pairs[table.rows[host]].tobytes() for table, pairs in readings if host in table.rows])
        if key not in joined:
            joined[key] = join([table.of(host) for table in tables if host in table.rows])
        by_host[host] = joined[key]
    return by_host
