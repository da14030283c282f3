"""Reads STUDY.toml: the grid of a sweep, and where it runs."""

import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from carbonplug.errors import InputError, alike
from carbonplug.formats.files import PathLike, read_file
from carbonplug.study.contenders import Contender, contenders

FORMAT_VERSION = 1
MAX_BYTES = 1 << 20
MAX_RUNS = 200_000

_TEXT, _AMOUNT = ((str,), "text in quotes"), ((str, int, float), "a number, or text in quotes")
_SETTINGS = {
    "platform": _TEXT,
    "workload": _TEXT,
    "intensity": _AMOUNT,
    "signal": _AMOUNT,
    "timezone": _TEXT,
    "start": ((str,), "a date, such as 2024-03-01"),
    "until": _AMOUNT,
    "repeat_intensity": ((bool,), "true or false"),
    "events": _TEXT,
    "engine": _TEXT,
    "seed": ((int,), "a whole number"),
    "forecast": _TEXT,
    "scheduler": _TEXT,
}
_JOINED = ("workload", "intensity", "signal")
"""One run can have several of these."""
_OF_REGION = ("intensity", "signal", "timezone", "start", "repeat_intensity", "forecast")
_CLUSTERS = ("dask", "slurm", "htcondor")
_KEYS = (*_SETTINGS, "region", "options", *_CLUSTERS, "format_version")
_PLURALS = {f"{key}s": key for key in _KEYS} | {"intensities": "intensity", "option": "options"}


class Study(NamedTuple):
    name: str
    folder: Path
    """Its paths are relative to this."""
    axes: dict[str, list[Any]]
    regions: dict[str, dict[str, Any]]
    schedulers: list[Contender]
    options: dict[str, list[Any]]
    cluster: tuple[str, dict[str, Any]] | None
    """The name and content of the table that says where to run."""


def read_study(path: PathLike) -> Study:
    file = read_file(path)
    if len(file.data) > MAX_BYTES:
        raise file.error(f"holds more than {MAX_BYTES >> 20} MiB, the limit for a study. Split it.")
    try:
        return _study(file.name, _by_key(tomllib.loads(file.text), _KEYS, ""))
    except tomllib.TOMLDecodeError as error:
        raise file.error(
            f"is not valid TOML: {error}. Save it as plain UTF-8 text with ordinary spaces and line ends, "
            "put text and names with accents in straight quotes, and write / in paths."
        ) from None
    except RecursionError:
        raise file.error("is nested too deeply. A study needs no more than lists of lists.") from None
    except InputError as error:
        raise file.error(str(error)) from None


def _study(name: str, document: dict[str, Any]) -> Study:
    if (version := document.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"has format_version {version}, and {FORMAT_VERSION} is known. Update carbonplug.")
    options = {key: _choices(key, value) for key, value in _table(document, "options").items()}
    for key in options:
        if _spelled(key) in _SETTINGS:
            raise InputError(f'"{key}" is under [options]. Move it above the first heading in brackets.')
    for key in ("platform", "workload"):
        if key not in document:
            raise InputError(f'names no {key}. Add {key} = "FILE" above the first heading in brackets.')
    axes = {
        key: [_checked(key, each) for each in _choices(key, document[key])]
        for key in _SETTINGS
        if key in document
    }
    regions = {}
    for region in (tables := _table(document, "region")):
        given = _by_key(_table(tables, region, "region."), _OF_REGION, f" in [region.{region}]")
        regions[region] = {key: _checked(key, value) for key, value in given.items()}
        if twice := given.keys() & axes:
            raise InputError(f"gives {min(twice)} both in [region.{region}] and for all runs. Keep one.")
    places = [(key, _table(document, key)) for key in _CLUSTERS if key in document]
    if len(places) > 1:
        raise InputError(f"has both [{places[0][0]}] and [{places[1][0]}]. Keep one.")
    schedulers = contenders(axes.pop("scheduler", ["easy"]))
    return Study(
        name, Path(name).resolve().parent, axes, regions, schedulers, options, next(iter(places), None)
    )


def _spelled(key: str) -> str:
    key = re.sub(r"[-\s]", "_", key.strip().lower())
    return _PLURALS.get(key, key)


def _by_key(table: Mapping[str, Any], known: tuple[str, ...], where: str) -> dict[str, Any]:
    """A key may be in any letter case, plural, or with hyphens."""
    values = {}
    for written, value in table.items():
        key = _spelled(written)
        if key not in known:
            close = alike(key, known)
            hint = f'Did you mean "{close[0]}"?' if close else f"The keys are {', '.join(known)}."
            raise InputError(f'there is no key "{written}"{where}. {hint}')
        if key in values:
            raise InputError(f"gives {key} twice{where}. Keep one.")
        values[key] = value
    return values


def _table(document: Mapping[str, Any], key: str, prefix: str = "") -> dict[str, Any]:
    table = document.get(key, {})
    if not isinstance(table, dict):
        heading = "region.NAME" if key == "region" else prefix + key
        raise InputError(f"{prefix}{key} is not a table. Write [{heading}] on a line, and its keys below.")
    return table


def _choices(key: str, value: Any) -> list[Any]:
    if value == []:
        raise InputError(f"{key} is an empty list, which leaves nothing to run. Give a value, or remove it.")
    values = value if isinstance(value, list) else [value]
    return list({repr(each): each for each in values}.values())


def _checked(key: str, value: Any) -> Any:
    types, wanted = _SETTINGS[key]
    value = value.isoformat() if isinstance(value, date) else value
    parts = value if key in _JOINED and isinstance(value, list) and value else [value]
    if any(part == "" for part in parts):
        raise InputError(f"{key} is empty. Give a value, or remove it.")
    if any(type(part) not in types for part in parts):
        raise InputError(f"{key} cannot be {str(value)[:80]}. Give {wanted}.")
    return value
