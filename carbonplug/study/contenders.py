"""The schedulers of a comparison or a sweep, each with its label and its own options."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from inspect import isclass, isfunction
from typing import Any, NamedTuple

from carbonplug.errors import InputError
from carbonplug.results.report.command import assignment

_SPEC = re.compile(r"(?:(?P<label>[^=:]+)=)?(?P<name>.+?)(?::\s*(?P<options>[\w.-]+\s*=.*))?", re.DOTALL)


class Contender(NamedTuple):
    label: str
    scheduler: Any
    """Anything that `simulate` takes."""
    options: dict[str, Any]
    """Its own. They come before shared ones. `forecast` is the run's, not the scheduler's."""

    @property
    def is_named(self) -> bool:
        return isinstance(self.scheduler, str)

    @property
    def is_made(self) -> bool:
        return not (self.is_named or isclass(self.scheduler) or isfunction(self.scheduler))

    @property
    def spec(self) -> str:
        """As `--scheduler` reads it."""
        name = self.scheduler if self.is_named else f"<{_name(self.scheduler)}>"
        is_plain = self.label == _with_options(_name(self.scheduler), self.options)
        return ("" if is_plain else f"{self.label}=") + _with_options(name, self.options)


def contenders(schedulers: Iterable[Any] | Mapping[str, Any]) -> list[Contender]:
    """Each is a scheduler, a pair of one and its options, or "LABEL=NAME:KEY=VALUE,KEY=VALUE"."""
    if isinstance(schedulers, Mapping):
        found = [_contender(each)._replace(label=str(label)) for label, each in schedulers.items()]
    else:
        found = list(map(_contender, [schedulers] if isinstance(schedulers, str) else schedulers))
    if not found:
        raise InputError("no scheduler was given. Name the baseline first, and then the others.")
    made = [id(each.scheduler) for each in found if each.is_made]
    if len(set(made)) < len(made):
        raise InputError("one scheduler object cannot serve two runs. Give its class, or make a second one.")
    labels: list[str] = []
    for each in found:
        label, copies = each.label, 1
        while label in labels:
            copies += 1
            label = f"{each.label} ({copies})"
        labels.append(label)
    return [each._replace(label=label) for each, label in zip(found, labels, strict=True)]


def check_taken(offered: Iterable[str], taken: Iterable[Iterable[str]], where: str = "") -> None:
    if unknown := sorted(set(offered).difference(*taken)):
        raise InputError(f'{where}none of the schedulers has an option "{unknown[0]}". Check its spelling.')


def _contender(given: Any) -> Contender:
    scheduler, extra = given if isinstance(given, tuple) else (given, {})
    label, options = "", {}
    if isinstance(scheduler, os.PathLike):
        scheduler = os.fspath(scheduler)
    elif isinstance(scheduler, str) and not os.path.isfile(scheduler):  # noqa: PTH113 (a name may be overlong)
        if not (parts := _SPEC.fullmatch(scheduler.strip())):
            raise InputError("a scheduler's name is empty. Give one, such as easy.")
        label, scheduler = (parts["label"] or "").strip(), parts["name"].strip()
        for text in re.split(r",\s*(?=[\w.-]+\s*=)", parts["options"]) if parts["options"] else ():
            key, _, value = map(str.strip, text.partition("="))
            try:
                options[key] = json.loads(value)
            except ValueError:
                options[key] = value
    options |= extra
    return Contender(label or _with_options(_name(scheduler), options), scheduler, options)


def _name(scheduler: Any) -> str:
    return (
        scheduler if isinstance(scheduler, str) else getattr(scheduler, "__name__", type(scheduler).__name__)
    )


def _with_options(name: str, options: Mapping[str, Any]) -> str:
    return name + ":" * bool(options) + ",".join(assignment(*option) for option in options.items())
