"""The traffic light over time, from files of signals or of renewable shares."""

import glob
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.cells import BLANKS, Cells
from carbonplug.formats.files import File, at_home, read_file
from carbonplug.formats.grid.clock import TIME, Clock
from carbonplug.formats.grid.points import Points, join
from carbonplug.formats.grid.signal_reply import parse_signal
from carbonplug.formats.json_values import decode, is_json
from carbonplug.formats.table import Column, read_table
from carbonplug.formats.times import parse_times
from carbonplug.model.intensity import Intensity
from carbonplug.model.light import SPELLINGS, Light, light_of_share
from carbonplug.model.source import Source
from carbonplug.model.units import DAY, Floats

USUAL_SECONDS = 30 * DAY
"""The span of the trailing mean that stands for a grid's usual level."""
_USUAL_YEARS = 5
_LIGHT_UNIT, _SHARE_UNIT = "as the light", "% renewable"
_LIGHT = Column("light", "(traffic )?(light|signal)|ampel", required=False)
_SHARE = Column(
    "renewable_share",
    r"(ren|renewables?|renewable energy) (share|percent(age)?)( of load)?( re)?( %)?"
    r"|(share|renewables?)( %)?",
    required=False,
)


class Lights(NamedTuple):
    series: Intensity
    """A step function whose values are lights, in Unix time if it is `dated`."""
    sources: tuple[Source, ...]


def read_lights(spec: Any, zone: tzinfo = UTC) -> Lights:
    """From a file, a pattern or list of files, or a mapping from seconds or dates to lights."""
    if isinstance(spec, Mapping) and spec:
        times, lights = ([str(each) for each in column] for column in (spec, spec.values()))
        cells = Cells("the light", lights, lambda row: f"light[{times[row]}]")
        seconds, dated = parse_times(replace(cells, name="the time", raw=times), zone, series=True)
        return Lights(
            join([Points("light", seconds, _lights(cells), dated, cells.place, unit=_LIGHT_UNIT)]), ()
        )
    files = [read_file(path) for path in _paths(spec)]
    parts = [_reply(file) if is_json(file) else _table(file, zone) for file in files]
    for part in parts:
        if part.unit != parts[0].unit:
            raise InputError(f"{part.name}: and {parts[0].name} mix lights and shares. Give only one kind.")
    series = join(parts)
    if parts[0].unit == _SHARE_UNIT:
        series = _by_rule(series)
    return Lights(series, tuple(file.source for file in files))


def _paths(spec: Any) -> list[str]:
    if isinstance(spec, str | os.PathLike):
        name = str(at_home(spec))
        return [name] if os.path.exists(name) else sorted(glob.glob(name)) or [name]  # noqa: PTH110, PTH207
    if isinstance(spec, Sequence) and spec:
        return [path for each in spec for path in _paths(each)]
    raise InputError(f'the option light cannot be "{spec}". Give a file of signals or of renewable shares.')


def _reply(file: File) -> Points:
    """Energy-Charts' `/signal` or `/ren_share_forecast`, or the JSON of its web chart."""
    reply = decode(file, file.text)

    def place(row: int) -> str:
        return f"{file.name}, reading {row + 1}"

    if isinstance(reply, dict) and "signal" in reply:
        signal = parse_signal(file.text, file.name)
        times, lights = np.array([reading[:2] for reading in signal.readings], float).T
        return Points(file.name, times, lights, True, place, "", signal.step_seconds, _LIGHT_UNIT)
    stamps, shares = _share_arrays(reply)
    if not (isinstance(stamps, list) and isinstance(shares, list) and 0 < len(stamps) == len(shares)):
        raise file.error(
            "holds neither a signal nor a renewable share for each time. Give a reply of Energy-Charts' "
            '/signal, its chart data with "Renewable share of load", or a table.'
        )
    times, dated = parse_times(Cells("the time", list(map(str, stamps)), place), UTC)
    percent = _percent(Cells("the renewable share", list(map(str, shares)), place))
    return Points(file.name, times, percent, dated, place, unit=_SHARE_UNIT)


def _share_arrays(reply: Any) -> tuple[Any, Any]:
    if isinstance(reply, dict):
        return reply.get("unix_seconds"), reply.get("ren_share")
    curves = [curve for curve in reply if isinstance(curve, dict)]
    stamps = (curve["xAxisValues"] for curve in curves if "xAxisValues" in curve)
    shares = (curve.get("data") for curve in curves if "Renewable share of load" in str(curve.get("name")))
    return next(stamps, None), next(shares, None)


def _table(file: File, zone: tzinfo) -> Points:
    table = read_table(file, [TIME, _LIGHT, _SHARE])
    if _LIGHT in table:
        values, unit = _lights(table[_LIGHT]), _LIGHT_UNIT
    elif _SHARE in table:
        values, unit = _percent(table[_SHARE]), _SHARE_UNIT
    else:
        raise file.error(
            'has no column "light" or "renewable_share". Name one so, or leave out the option light, '
            "and the light follows the intensity."
        )
    clock = Clock.of(table)
    times, dated = clock.seconds(zone)
    return Points(file.name, times, values, dated, clock.cells.place, unit=unit)


def _lights(cells: Cells) -> Floats:
    texts = [text.lower().replace("\N{MINUS SIGN}", "-").replace(",", ".") for text in cells.text()]
    known: dict[str, float] = {**SPELLINGS, **dict.fromkeys(BLANKS, math.nan)}
    lights = np.array([known.get(_without_zero_decimals(text), -1.0) for text in texts], float)
    cells.require(~(lights < 0), "which is not a light. Give red, yellow or green (0, 1 or 2).")
    return lights


def _without_zero_decimals(text: str) -> str:
    whole, _, decimals = text.partition(".")
    return text if decimals.strip("0") else whole


def _percent(cells: Cells) -> Floats:
    percent = replace(cells, raw=[text.removesuffix("%") for text in cells.text()]).numbers(blanks=True)
    cells.require(~((percent < 0) | (percent > 1000)), "which is not a share. Give percent, such as 62.5.")
    known = percent[~np.isnan(percent)]
    if len(known) and 0 < known.max() <= 1:
        raise cells.error(int(np.nanargmax(percent)), "and no share is above 1. Give percent, such as 62.5.")
    return percent


def _by_rule(shares: Intensity) -> Intensity:
    """A first reading has no past to be compared with, and is green so that no job is held."""
    pairs = zip(shares.grams_per_kwh[1:].tolist(), _usual(shares).tolist(), strict=True)
    lights = [Light.GREEN, *(light_of_share(percent, usual) for percent, usual in pairs)]
    return replace(shares, grams_per_kwh=np.array(lights, float))


def _usual(shares: Intensity) -> Floats:
    """For each reading but the first: the mean of its month in up to five earlier years, else of 30 days."""
    times, percent = shares.times, shares.grams_per_kwh
    usual = shares.mean(np.maximum(times[1:] - USUAL_SECONDS, times[0]), times[1:])
    if shares.dated:
        months = times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        days = times // DAY
        rows = {month: months == month for month in np.unique(months).tolist()}
        means = {month: percent[own].mean() for month, own in rows.items() if len(set(days[own])) > 14}
        for month, own in rows.items():
            earlier = [month - 12 * years for years in range(1, _USUAL_YEARS + 1)]
            if known := [means[each] for each in earlier if each in means]:
                usual[own[1:]] = np.mean(known)
    return usual
