"""Scheduler names, and how a policy is put together from its parts."""

import os
import random
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.errors import InputError
from carbonplug.scheduling.as_logged import AsLogged
from carbonplug.scheduling.augur import Augur
from carbonplug.scheduling.easy import Easy
from carbonplug.scheduling.fcfs import Fcfs
from carbonplug.scheduling.first_fit import FastestHost, FirstFit
from carbonplug.scheduling.green_window import GreenWindow
from carbonplug.scheduling.loading import instantiate_pybatsim, is_pybatsim, load_file, load_pybatsim
from carbonplug.scheduling.negotiation import Negotiation
from carbonplug.scheduling.options import arguments, check_known, parameters
from carbonplug.scheduling.right_size import RightSize
from carbonplug.scheduling.shutdown import Shutdown
from carbonplug.scheduling.traffic_light import TrafficLight

POLICIES: dict[str, tuple[type[Policy], ...]] = {
    "fcfs": (Fcfs,),
    "easy": (Easy,),
    "as-logged": (AsLogged,),
    "first-fit": (FirstFit,),
    "fastest-host": (FastestHost,),
    "augur": (Augur,),
    "green-window": (Easy, GreenWindow),
    "traffic-light": (Easy, TrafficLight),
}
"""The parts of each built-in policy, innermost first."""

ADDITIONS: dict[str, type[Layer]] = {"shutdown": Shutdown, "right-size": RightSize}
"""The layers that `+name` puts around any policy, innermost first."""


class Scheduler(NamedTuple):
    name: str
    decider: Any
    """A `Policy`, or a pybatsim `BatsimScheduler`."""
    options: dict[str, Any]
    """As they took effect, defaults included."""
    file: Path | None = None


def make_scheduler(scheduler: Any, options: Mapping[str, Any], seed: int = 0) -> Scheduler:
    """From a name, a file, a class or an instance. A file that is loaded finds `random` seeded."""
    if not isinstance(scheduler, str | os.PathLike):
        name = getattr(scheduler, "__name__", type(scheduler).__name__)
        return Scheduler(name, *_assemble(name, scheduler, [], options))
    name = base = os.fspath(scheduler)
    added: list[str] = []
    while base.rpartition("+")[0] and base.rpartition("+")[2] in ADDITIONS:
        base, _, addition = base.rpartition("+")
        added.append(addition)
    file = Path(base) if base.endswith(".py") else None
    if base not in POLICIES:
        random.seed(seed)
    core = load_file(file) if file else POLICIES.get(base) or load_pybatsim(base)
    if core is None:
        raise InputError(
            f'there is no scheduler "{name}". Give one of {", ".join(POLICIES)}, with '
            f"+{' or +'.join(ADDITIONS)} if you like; one of pybatsim's, such as fillerSched; or a .py file."
        )
    core = getattr(core, "wrapped_policy", core)  # our own policy needs no protocol in between
    if isinstance(core, str):
        return make_scheduler("+".join([core, *added]), options)
    layers = [layer for addition, layer in ADDITIONS.items() if addition in added]
    return Scheduler(name, *_assemble(name, core, layers, options), file)


def _assemble(
    name: str, core: Any, layers: list[type[Layer]], options: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    if isinstance(core, Policy):
        check_known(options, [], name)
        return core, {}
    if isinstance(core, type) and issubclass(core, Policy):
        core = (Easy, core) if issubclass(core, Layer) else (core,)
    if not isinstance(core, tuple):
        if not is_pybatsim(core) and not callable(core):
            raise InputError(
                f"{name} is not a scheduler. Give a name, a .py file, a Policy or a BatsimScheduler."
            )
        if layers:
            raise InputError(
                f"{name}: a pybatsim scheduler manages its hosts itself. Leave out the part after +."
            )
        return instantiate_pybatsim(core, dict(options)), dict(options)

    check_known(options, [*core, Negotiation, *layers], name)
    negotiates = "match_interval" in options and not any(
        "match_interval" in parameters(part) for part in core
    )
    parts: list[Any] = [*core, *[Negotiation] * negotiates, *layers]
    policy, used = None, {}
    for part in parts:
        values = arguments(part, options)
        policy = part(**values) if policy is None else part(policy, **values)
        used.update(values)
    return policy, used
