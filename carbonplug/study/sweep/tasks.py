"""What a sweep does in its worker processes, which stand in the study's folder."""

import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from carbonplug.api import Run
from carbonplug.scenario import Scenario
from carbonplug.scheduling.catalogue import find_scheduler, make_scheduler
from carbonplug.study.rows import figures_of
from carbonplug.study.sweep.records import Case, Record, sha256_of
from carbonplug.study.worker import Steps


def options_known(_: object, scheduler: str, offered: list[str]) -> Steps:
    yield list(filter(find_scheduler(scheduler).knows, offered))


def perform(_: object, case: Case, horizon: float) -> Steps:
    """Account for the run up to `horizon`, or to its own end if that is later."""
    scheduler = make_scheduler(case.scheduler, case.options, case.settings.get("seed", 0))
    files = _hashes(_words([*case.options.values(), *case.settings.values()]))
    run = Run(_scenario(msgspec.json.encode(case.inputs)), scheduler, **case.settings)
    end = run.advance()
    summary = run.finish(max(end, horizon)).summary
    files |= _hashes(_neighbours(scheduler.file)) | {each.path: each.sha256 for each in summary.inputs}
    figures: dict[str, Any] = figures_of(summary)
    yield Record(case=case, files=files, end_seconds=float(end), start=summary.start, figures=figures)


@lru_cache(maxsize=1)
def _scenario(inputs: bytes) -> Scenario:
    return Scenario.load(**msgspec.json.decode(inputs))


def _words(value: object) -> list[str]:
    """All that could name a file in an option or a forecast, as in `ZONE=FILE,ZONE=FILE#COLUMN`."""
    if isinstance(value, list):
        return [word for each in value for word in _words(each)]
    return [value, *map(str.strip, re.split("[,=#]", value))] if isinstance(value, str) else []


def _hashes(paths: list[str]) -> dict[str, str]:
    """Of those that name a file."""
    return {path: sha256 for path in paths if (sha256 := sha256_of(Path(), path))}


def _neighbours(file: Path | None) -> list[str]:
    """The modules that were imported from a scheduler's own folder and its packages."""
    if file is None:
        return []
    folder, found = file.resolve().parent, []
    for name, module in list(sys.modules.items()):
        path = Path(getattr(module, "__file__", None) or "")
        if path.is_relative_to(folder):
            inside, parts = path.relative_to(folder), name.split(".")
            if inside.parts[0].removesuffix(".py") in parts[:2]:  # not an environment that lies in the folder
                found.append(str(file.parent / inside))
    return found
