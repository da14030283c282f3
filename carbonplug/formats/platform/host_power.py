"""The properties that give a host a measured curve, a fitted model or GPU power.

Faults are ValueErrors that follow the host's name, or InputErrors about a file that a property names.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from msgspec.structs import replace

from carbonplug.formats.files import File, read_file
from carbonplug.formats.quantities import plain_number, quantity
from carbonplug.model.platform import HostType
from carbonplug.model.power import Curve, Load, MeasuredModel, Wattage

if TYPE_CHECKING:
    from carbonplug.model.fitted import FittedModel

Scopes: TypeAlias = Sequence[Mapping[str, str]]
"""The properties of a host, then those of its cluster and zones, nearest first."""

_HOST_MODELS = ("wattage_curve", "power_model")
_GPU_MODELS = ("gpu_wattage", "gpu_wattage_curve")


class PowerFiles:
    """The curves and models that one platform names, each read once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, File] = {}
        self._curves: dict[str, Curve] = {}
        self._models: dict[str, FittedModel] = {}

    def tells_hosts_apart(self, scopes: Scopes) -> bool:
        """Whether the power of a host with these properties depends on its name."""
        name, value = _nearest(scopes, _HOST_MODELS)
        if name != "power_model" or any("power_model_host" in scope for scope in scopes):
            return False
        return len(self._model(value).machines) > 1

    def equip(self, host: HostType, scopes: Scopes, host_name: str) -> HostType:
        """The host with the models that its properties give it."""
        gpu_name, gpu_value = _nearest(scopes, _GPU_MODELS) if host.gpus else ("", "")
        name, value = _nearest(scopes, _HOST_MODELS)
        gpu = None
        if gpu_name:
            gpu = _gpu_line(gpu_value) if gpu_name == "gpu_wattage" else self._curve(gpu_value, gpu_name)
        measured: MeasuredModel | None = None
        if name == "wattage_curve":
            measured = self._curve(value, name)
        elif name:
            like = ChainMap(*map(dict, scopes)).get("power_model_host")
            measured = self._fitted(value, host_name if like is None else like.strip())
        return replace(
            host,
            measured=measured,
            gpu_wattage=gpu,
            wattages=_with_ends_of(measured, host, name) if measured else host.wattages,
            sources=tuple(self._files[each].source for each in (value, gpu_value) if each in self._files),
        )

    def _file(self, name: str) -> File:
        if name not in self._files:
            self._files[name] = read_file(self._folder / name)
        return self._files[name]

    def _curve(self, value: str, what: str) -> Curve:
        if re.match(r"[-+\d.]+\s*%?\s*:", value):
            return _written_curve(value, what)
        if value not in self._curves:
            from carbonplug.formats.power.log import read_curve

            self._curves[value] = read_curve(self._file(value))
        return self._curves[value]

    def _model(self, name: str) -> FittedModel:
        if name not in self._models:
            from carbonplug.formats.power.model import read_power_model

            self._models[name] = read_power_model(self._file(name))
        return self._models[name]

    def _fitted(self, name: str, machine: str) -> MeasuredModel:
        from carbonplug.model.fitted import FittedPower

        model = self._model(name)
        known = list(model.machines)
        if len(known) > 1 and machine not in model.machines:
            listed = ", ".join(known[:8]) + ", ..." * (len(known) > 8)
            raise ValueError(
                f'names the power_model "{name}", which knows the hosts {listed} but not "{machine}". '
                f'Say which it is like, as in <prop id="power_model_host" value="{known[0]}"/>.'
            )
        return FittedPower(model, machine if len(known) > 1 else known[0])


def _nearest(scopes: Scopes, rivals: tuple[str, str]) -> tuple[str, str]:
    """The name and value of the nearer of two properties. An empty value cancels one from further out."""
    for scope in scopes:
        if given := [(name, scope[name].strip()) for name in rivals if name in scope]:
            filled = [each for each in given if each[1]]
            if len(filled) > 1:
                raise ValueError(f"is given both {' and '.join(rivals)}. Keep one.")
            return filled[0] if filled else ("", "")
    return "", ""


def _gpu_line(text: str) -> Curve:
    watts = tuple(plain_number(each, "gpu_wattage", "watts") for each in text.split(":"))
    if len(watts) != 2 or watts[1] < watts[0]:
        raise ValueError(f'has "{text}" in gpu_wattage. Give "idle:busy" for one GPU, such as "50:300".')
    return Curve((0.0, 1.0), watts)


def _written_curve(text: str, what: str) -> Curve:
    loads, watts = [], []
    for point in text.split(","):
        load, _, draw = point.partition(":")
        share = quantity(load, {"": 1.0, "%": 0.01})
        loads.append(-1.0 if share is None else share)
        watts.append(plain_number(draw, what, "watts"))
    if loads[0] != 0 or loads[-1] != 1 or any(a >= b for a, b in pairwise(loads)):
        raise ValueError(
            f'has "{text}" in {what}. Give "load:watts" points whose loads rise from 0% to 100%, such as '
            '"0%:95, 50%:240, 100%:300".'
        )
    return Curve(tuple(loads), tuple(watts))


def _with_ends_of(model: MeasuredModel, host: HostType, what: str) -> tuple[Wattage, ...]:
    """The host's wattages, with the model's own idle, least and full draw in the pstate that it describes."""
    if not host.computing_pstates:
        raise ValueError(f"has {what} but no speed above 0. Give it a speed to compute at.")
    if len(host.speeds) > 1 and not host.wattages:
        raise ValueError(
            f"has {len(host.speeds)} speeds, and {what} describes only pstate {host.working_pstate}. "
            'Add wattage_per_state, with one "idle:epsilon:all_cores" per speed.'
        )
    loads = Load.of(), Load.of(1e-9, jobs=1), Load.of(1, jobs=1)
    own = Wattage(*(float(model.watts(load)[0]) for load in loads))
    return tuple(own if n == host.working_pstate else host.wattages[n] for n in range(len(host.speeds)))
