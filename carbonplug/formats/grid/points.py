"""Readings of intensity, as any source gives them, and how they are joined into one series."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.table import simplified
from carbonplug.formats.times import format_date
from carbonplug.model.intensity import LONGEST_HOLE_SECONDS, Intensity
from carbonplug.model.units import HOUR, Floats


class Points(NamedTuple):
    """Readings in any order. One whose time or value is NaN is missing."""

    name: str
    times: Floats
    grams_per_kwh: Floats
    dated: bool
    place: Callable[[int], str]
    """Where a reading stands, as `file:line`."""
    zone: str = ""
    """The grid that the source says it describes."""
    step_seconds: float = HOUR
    """How long a lone dated reading holds."""
    unit: str = "g/kWh"
    """Series of other quantities, such as lights, are joined in the same way."""
    local: bool = False
    """Whether the source names no time zone, although its times need one."""


def one_spelling(zones: list[str]) -> list[str]:
    """Names that `FILE#NAME` cannot tell apart, such as GB and gb, are one zone, spelt as it first was."""
    first: dict[str, str] = {}
    spellings = {zone: first.setdefault(simplified(zone), zone) for zone in dict.fromkeys(zones)}
    return zones if len(first) == len(spellings) else [spellings[zone] for zone in zones]


def mentions(label: str, words: str) -> bool:
    return f" {simplified(words)} " in f" {simplified(label)} "


def choose(name: str, options: Iterable[str], choice: str | None) -> str:
    """The zone or column that `FILE#choice` names, or the only one."""
    options = list(dict.fromkeys(options))
    named = [option for option in options if choice is None or simplified(option) == simplified(choice)]
    if choice is not None and not named:
        named = [option for option in options if mentions(option, choice)]
    if len(named) == 1:
        return named[0]
    problem = "holds several series" if named else f'holds no series "{choice}"'
    listed = ", ".join(options[:30]) + (", ..." if len(options) > 30 else "")
    raise InputError(
        f'{name}: {problem}. Choose one, as in "{name}#{options[0] or options[-1]}", from: {listed}.'
    )


def join(parts: Sequence[Points]) -> Intensity:
    """One series from readings that may overlap where they agree."""
    _check_alike(parts)
    first = parts[0]
    name = first.name if len(parts) == 1 else f"{first.name} and {len(parts) - 1} more"
    times = np.concatenate([part.times for part in parts])
    values = np.concatenate([part.grams_per_kwh for part in parts])
    present = np.flatnonzero(~np.isnan(times + values))
    if not len(present):
        raise InputError(f"{name}: holds no value. Export a span that has data.")
    order = present[np.argsort(times[present], kind="stable")]
    times, values = times[order], values[order]
    again = np.diff(times) == 0
    for clash in np.flatnonzero(again & ~np.isclose(values[1:], values[:-1], rtol=1e-6))[:1]:
        raise _disagreement(parts, order[clash], order[clash + 1], times[clash], values[clash : clash + 2])
    new = np.concatenate([[True], ~again])
    times, values = times[new], values[new]
    if not first.dated:
        return Intensity(times, values, name=name)
    last_step, holes = _spacing(times) if len(times) > 1 else (first.step_seconds, ())
    return Intensity(times, values, float(times[-1]) + last_step, name=name, dated=True, holes=holes)


def _check_alike(parts: Sequence[Points]) -> None:
    zoned = [part for part in parts if part.zone]
    for part in zoned:
        if simplified(part.zone) != simplified(zoned[0].zone):
            raise InputError(
                f"{part.name}: is for {part.zone}, but {zoned[0].name} is for {zoned[0].zone}, so they do "
                "not form one series. Give each to its own part of the platform, as --intensity ZONE=FILE."
            )
    for part in parts:
        if part.dated != parts[0].dated:
            dated, counted = (part, parts[0]) if part.dated else (parts[0], part)
            raise InputError(
                f"{counted.name}: counts simulated seconds, but {dated.name} has dates, so they do not form "
                "one series. Give only one kind."
            )


def _disagreement(parts: Sequence[Points], one: int, other: int, time: float, values: Floats) -> InputError:
    ends = np.cumsum([len(part.times) for part in parts])

    def place(reading: int) -> str:
        index = int(ends.searchsorted(reading, "right"))
        return parts[index].place(int(reading - ends[index]) + len(parts[index].times))

    when = format_date(datetime.fromtimestamp(time, UTC)) if parts[0].dated else f"second {time:.12g}"
    hint = " If the clocks went back then, give the file's --timezone." if parts[0].dated else ""
    return InputError(
        f"{place(other)}: gives {values[1]:g} {parts[0].unit} for {when}, but {place(one)} gives "
        f"{values[0]:g}. Remove one of them.{hint}"
    )


def starts_of(ends: Floats) -> Floats:
    """When each reading begins, for a source that gives when they end."""
    known = np.unique(ends[~np.isnan(ends)])
    if len(known) < 2:
        return ends - HOUR
    usual, is_hole = _usual_and_holes(steps := np.diff(known))
    lengths = np.where(is_hole, usual, steps)
    starts: Floats = ends - lengths[(known.searchsorted(ends) - 1).clip(0, len(lengths) - 1)]
    return starts


def _spacing(times: Floats) -> tuple[float, tuple[tuple[float, float], ...]]:
    """The length of the last step, and the holes."""
    usual, is_hole = _usual_and_holes(steps := np.diff(times))
    holes = zip((times[:-1][is_hole] + usual).tolist(), times[1:][is_hole].tolist(), strict=True)
    return usual if is_hole[-1] else float(steps[-1]), tuple(holes)


def _usual_and_holes(steps: Floats) -> tuple[float, np.ndarray]:
    """A run of equal long steps is a coarser part, not holes."""
    usual = float(np.sort(steps)[(len(steps) - 1) // 2])
    beside = np.concatenate([[math.nan], steps, [math.nan]])
    coarser = ((steps == beside[:-2]) | (steps == beside[2:])) & (steps <= LONGEST_HOLE_SECONDS)
    return usual, (steps > 1.5 * usual) & ~coarser
