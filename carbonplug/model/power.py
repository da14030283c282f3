"""How much power a host draws under a load."""

from typing import NamedTuple, Protocol

import numpy as np

from carbonplug.model.units import Floats


class Load(NamedTuple):
    """What runs on a host, for many moments or hosts at once."""

    cpu: Floats
    """The busy share of all cores, from 0 to 1."""
    gpu: Floats
    """The busy share of all GPUs."""
    jobs: Floats

    @classmethod
    def of(cls, cpu: float = 0.0, gpu: float = 0.0, jobs: float = 0.0) -> "Load":
        return cls(np.array([cpu]), np.array([gpu]), np.array([jobs]))


class PowerModel(Protocol):
    def watts(self, load: Load) -> Floats: ...


class Wattage(NamedTuple):
    """SimGrid's model of one pstate: `idle` without load, else a line from `epsilon` to `all_cores`."""

    idle: float
    epsilon: float
    all_cores: float

    def watts(self, load: Load) -> Floats:
        return np.where(load.cpu > 0, self.epsilon + load.cpu * (self.all_cores - self.epsilon), self.idle)
