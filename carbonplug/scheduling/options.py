"""Hands each option to the parts of a policy that know it."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, get_type_hints

import msgspec
import numpy as np

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.errors import InputError, alike
from carbonplug.model.units import Seconds, parse_duration


def plain(value: Any) -> Any:
    """A NumPy number as Python's own."""
    return value.item() if isinstance(value, np.generic) else value


def parameters(part: type[Policy]) -> dict[str, inspect.Parameter]:
    """The options of a part are the named arguments of its constructor, after a layer's inner policy."""
    named = [
        parameter
        for parameter in inspect.signature(part).parameters.values()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]
    return {parameter.name: parameter for parameter in named[issubclass(part, Layer) :]}


def check_known(options: Mapping[str, Any], parts: Sequence[type[Policy]], scheduler: str) -> None:
    known = sorted({name for part in parts for name in parameters(part)})
    for name in options.keys() - known:
        hint = f"It takes {', '.join(known)}." if known else "It takes none."
        if close := alike(name, known):
            hint = f'Did you mean "{close[0]}"?'
        raise InputError(f'the scheduler {scheduler} has no option "{name}". {hint}')


def arguments(part: type[Policy], options: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each of the part's options: as given, converted by its annotation, or else its default."""
    values = {}
    for name, parameter in parameters(part).items():
        if name in options:
            hint = get_type_hints(part.__init__, include_extras=True).get(name)
            values[name] = _convert(options[name], hint, name)
        elif parameter.default is parameter.empty:
            raise InputError(f"{part.__name__} needs the option {name}. Give it as -o {name}=VALUE.")
        else:
            values[name] = parameter.default
    return values


def _convert(value: Any, hint: Any, name: str) -> Any:
    if hint is None:
        return value
    if hint is str:
        return str(value)
    if hint in (Seconds, Seconds | None) and value is not None:
        return parse_duration(value, f"the option {name}")
    try:
        return msgspec.convert(value, hint, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f'the option {name} cannot be "{value}". {error}.') from None
