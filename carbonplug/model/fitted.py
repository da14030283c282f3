"""Power models that were fitted to a log, as the plain data that their files hold."""

from itertools import pairwise
from typing import Annotated, Any, TypeAlias

import numpy as np
from msgspec import Meta, Struct

from carbonplug.model.power import Load
from carbonplug.model.units import Floats

FORMAT = "carbonplug power model"
FORMAT_VERSION = 1
FEATURES = Load._fields
ANY_HOST = ""
"""The name of the only machine in a model that does not tell hosts apart."""

Amount: TypeAlias = Annotated[float, Meta(ge=0, le=1e12)]
Weight: TypeAlias = Annotated[float, Meta(ge=-1e9, le=1e9)]
_CHUNK_ROWS = 256
"""So few that OpenBLAS keeps to one thread. On a busy machine, its threads mostly wait for each other."""


class Term(Struct, frozen=True, forbid_unknown_fields=True):
    """The watts that one feature adds, straight between the points."""

    at: list[Amount]
    watts: list[Amount]

    def __post_init__(self) -> None:
        if not 2 <= len(self.at) == len(self.watts) or any(a >= b for a, b in pairwise(self.at)):
            raise ValueError("a term needs two or more rising points, with watts for each")


class Machine(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What is particular to one host of the log."""

    most: dict[str, Amount]
    """The features that count, each with the value above which it adds nothing."""
    idle_watts: Amount = 0.0
    terms: dict[str, Term] = {}
    bias: list[Weight] = []
    """What the host's one-hot input adds to a network's first layer."""

    def __post_init__(self) -> None:
        if not {*self.most, *self.terms} <= set(FEATURES):
            raise ValueError(f"the features are {', '.join(FEATURES)}")


class Layer(Struct, frozen=True, forbid_unknown_fields=True):
    weights: list[list[Weight]]
    """One row per input. The first layer's inputs are `FEATURES`, as `network_inputs` gives them."""
    bias: list[Weight]


class FittedModel(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    kind: str
    report: dict[str, Any] = {}
    """How it was fitted and how it scored. Nothing reads this."""
    machines: Annotated[dict[str, Machine], Meta(min_length=1)]
    layers: list[Layer] = []
    """A network's. Every layer but the last ends in a rectifier, and the last gives watts."""

    def __post_init__(self) -> None:
        widths = [len(FEATURES), *(len(layer.bias) for layer in self.layers)]
        for layer, (inputs, outputs) in zip(self.layers, pairwise(widths), strict=True):
            if len(layer.weights) != inputs or any(len(row) != outputs for row in layer.weights):
                raise ValueError("the sizes of the layers do not fit together")
        biases = {len(machine.bias) for machine in self.machines.values()}
        if self.layers and (widths[-1] != 1 or 0 in widths or biases != {widths[1]}):
            raise ValueError("the network needs one output, and a bias for each machine")


def network_inputs(load: Load) -> Floats:
    """One row per load. Run time counts by its logarithm, because its first minutes matter most."""
    return np.column_stack(np.broadcast_arrays(*load._replace(gpu_seconds=np.log1p(load.gpu_seconds))))


class FittedPower:
    """The `PowerModel` of one machine. It never draws less than that machine does when idle."""

    def __init__(self, model: FittedModel, machine: str) -> None:
        self._machine = model.machines[machine]
        self._layers = [(np.array(layer.weights), np.array(layer.bias)) for layer in model.layers]
        self._most = [self._machine.most.get(feature, 0.0) for feature in FEATURES]
        self.covers_gpus = self._machine.most.get("gpu", 0.0) > 0
        self.ages_for_seconds = self._machine.most.get("gpu_seconds", 0.0)
        self._idle_watts = max(0.0, float(self._raw_watts(Load.of())[0]))

    def watts(self, load: Load) -> Floats:
        return np.maximum(self._raw_watts(Load(*map(np.minimum, load, self._most))), self._idle_watts)

    def _raw_watts(self, load: Load) -> Floats:
        watts = np.full(len(load.cpu), self._machine.idle_watts)
        for feature, term in self._machine.terms.items():
            watts += np.interp(getattr(load, feature), term.at, term.watts)
        if self._layers:
            (first, bias), *others = self._layers
            inputs = network_inputs(load)
            for start in range(0, len(watts), _CHUNK_ROWS):
                values = inputs[start : start + _CHUNK_ROWS] @ first + (bias + self._machine.bias)
                for weights, offsets in others:
                    values = np.maximum(values, 0, out=values) @ weights
                    values += offsets
                watts[start : start + _CHUNK_ROWS] += values[:, 0]
        return watts
