"""Scheduler names, and how a policy is put together from its parts."""

import os
import random
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, NamedTuple

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.errors import InputError
from carbonplug.scheduling.easy import Easy
from carbonplug.scheduling.exits import no_silent_exit
from carbonplug.scheduling.loading import instantiate_pybatsim, is_pybatsim, load_file, load_pybatsim
from carbonplug.scheduling.negotiation import Negotiation
from carbonplug.scheduling.options import arguments, check_known, parameters, plain

POLICIES = {
    "fcfs": "fcfs:Fcfs",
    "easy": "easy:Easy",
    "as-logged": "as_logged:AsLogged",
    "first-fit": "first_fit:FirstFit",
    "fastest-host": "first_fit:FastestHost",
    "augur": "augur.policy:Augur",
    "green-window": "green.window:GreenWindow",
    "traffic-light": "green.traffic_light:TrafficLight",
}
"""Where each built-in policy is, so that a run imports only its own. A layer goes around `easy`."""

ADDITIONS = {"shutdown": "shutdown:Shutdown", "right-size": "right_size:RightSize"}
"""The layers that `+name` puts around any policy, innermost first."""


class Scheduler(NamedTuple):
    name: str
    decider: Any
    """A `Policy`, or a pybatsim `BatsimScheduler`."""
    options: dict[str, Any]
    """As they took effect, defaults included."""
    file: Path | None = None


class Recipe(NamedTuple):
    """A scheduler that has been found, but not yet given its options."""

    name: str
    core: Any
    """The classes of a policy's parts, innermost first; a made `Policy`; or anything of pybatsim's."""
    layers: tuple[type[Layer], ...] = ()
    file: Path | None = None

    def knows(self, option: str) -> bool:
        """A pybatsim scheduler takes any option, and one that is already made takes none."""
        if isinstance(self.core, tuple):
            return any(option in parameters(part) for part in (*self.core, Negotiation, *self.layers))
        return isinstance(self.core, type | FunctionType)

    @no_silent_exit()
    def make(self, options: Mapping[str, Any]) -> Scheduler:
        name, core, layers, file = self
        options = {key: plain(value) for key, value in options.items()}
        if isinstance(core, Policy):
            check_known(options, [], name)
            return Scheduler(name, core, {}, file)
        if not isinstance(core, tuple):
            return Scheduler(name, instantiate_pybatsim(core, dict(options)), dict(options), file)
        check_known(options, [*core, Negotiation, *layers], name)
        negotiates = "match_interval" in options and not any(
            "match_interval" in parameters(part) for part in core
        )
        policy, used = None, {}
        for part in (*core, *[Negotiation] * negotiates, *layers):
            values = arguments(part, options)
            policy = part(**values) if policy is None else part(policy, **values)
            used.update(values)
        return Scheduler(name, policy, used, file)


def make_scheduler(scheduler: Any, options: Mapping[str, Any], seed: int = 0) -> Scheduler:
    return find_scheduler(scheduler, seed).make(options)


@no_silent_exit()
def find_scheduler(scheduler: Any, seed: int = 0) -> Recipe:
    """From a name, a file, a class or an instance. A file that is loaded finds `random` seeded."""
    if not isinstance(scheduler, str | os.PathLike):
        return _recipe(getattr(scheduler, "__name__", type(scheduler).__name__), scheduler)
    name = base = os.fspath(scheduler)
    added: list[str] = []
    while base.rpartition("+")[0] and base.rpartition("+")[2] in ADDITIONS:
        base, _, addition = base.rpartition("+")
        added.append(addition)
    file = Path(base) if base.endswith(".py") else None
    if base not in POLICIES:
        random.seed(plain(seed))
    core = load_file(file) if file else _built_in(POLICIES[base]) if base in POLICIES else load_pybatsim(base)
    if core is None:
        raise InputError(
            f'there is no scheduler "{name}". Give one of {", ".join(POLICIES)}, with '
            f"+{' or +'.join(ADDITIONS)} if you like; one of pybatsim's, such as fillerSched; or a .py file."
        )
    core = getattr(core, "wrapped_policy", core)  # our own policy needs no protocol in between
    if isinstance(core, str):
        return find_scheduler("+".join([core, *added]))._replace(file=file)
    layers = tuple(_built_in(layer) for addition, layer in ADDITIONS.items() if addition in added)
    return _recipe(name, core, layers, file)


def _built_in(place: str) -> Any:
    return resolve_name(f"{__package__}.{place}")


def _recipe(name: str, core: Any, layers: tuple[type[Layer], ...] = (), file: Path | None = None) -> Recipe:
    if isinstance(core, type) and issubclass(core, Policy):
        core = (Easy, core) if issubclass(core, Layer) else (core,)
    if isinstance(core, Policy) and layers:
        raise InputError(f"{name}: the policy is already made, so nothing can go around it. Give its class.")
    if not isinstance(core, tuple | Policy):
        if not is_pybatsim(core) and not callable(core):
            raise InputError(
                f"{name} is not a scheduler. Give a name, a .py file, a Policy or a BatsimScheduler."
            )
        if layers:
            raise InputError(
                f"{name}: a pybatsim scheduler manages its hosts itself. Leave out the part after +."
            )
    return Recipe(name, core, layers, file)
