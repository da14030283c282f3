"""How much power a host draws under a load."""

from typing import NamedTuple, Protocol

import numpy as np

from carbonplug.errors import InputError
from carbonplug.model.units import Floats


class Load(NamedTuple):
    """What runs on a host, for many moments or hosts at once."""

    cpu: Floats
    """The busy share of all cores, from 0 to 1."""
    gpu: Floats
    """The busy share of all GPUs."""
    jobs: Floats
    gpu_jobs: Floats = np.zeros(1)
    """How many of the jobs load a GPU."""
    gpu_seconds: Floats = np.zeros(1)
    """How long those have run so far, added up."""

    @classmethod
    def of(cls, cpu: float = 0.0, gpu: float = 0.0, jobs: float = 0.0) -> "Load":
        return cls(np.array([cpu]), np.array([gpu]), np.array([jobs]))


class PowerModel(Protocol):
    def watts(self, load: Load) -> Floats: ...


class MeasuredModel(PowerModel, Protocol):
    """A model that comes from measurements of a host in its working pstate."""

    covers_gpus: bool
    ages_for_seconds: float
    """The `gpu_seconds` up to which the draw depends on them."""


class Wattage(NamedTuple):
    """SimGrid's model of one pstate: `idle` without load, else a line from `epsilon` to `all_cores`."""

    idle: float
    epsilon: float
    all_cores: float

    def watts(self, load: Load) -> Floats:
        return np.where(load.cpu > 0, self.epsilon + load.cpu * (self.all_cores - self.epsilon), self.idle)


class Curve:
    """Watts at rising loads from 0 to 1, and straight between them."""

    covers_gpus = False
    ages_for_seconds = 0.0

    def __init__(self, loads: tuple[float, ...], draws: tuple[float, ...]) -> None:
        self.loads, self.draws = loads, draws

    def at(self, share: Floats) -> Floats:
        return np.interp(share, self.loads, self.draws)

    def watts(self, load: Load) -> Floats:
        return self.at(load.cpu)


class WithGpus:
    """A host's other parts, and its GPUs. `each` is the draw of one, or None if the platform gives none."""

    def __init__(self, rest: PowerModel, gpus: int, each: Curve | None, origin: str) -> None:
        self._rest, self._gpus, self._each, self._origin = rest, gpus, each, origin

    def watts(self, load: Load) -> Floats:
        if self._each:
            return self._rest.watts(load) + self._gpus * self._each.at(load.gpu)
        if load.gpu.any():
            raise InputError(
                f"{self._origin}: jobs load this host's GPUs, but it has no gpu_wattage. Give "
                '"idle:busy" in watts for one GPU, as in <prop id="gpu_wattage" value="50:300"/>, or "0:0" '
                "if its other wattages include the GPUs."
            )
        return self._rest.watts(load)
