"""The VISPA paper's network: five hidden layers with dropout, and a one-hot input for the host.

The paper gives no widths, rates or optimiser, so those are ours. The network gives the draw of one host, and
is trained on the sum over the hosts of each reading.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from carbonplug.accounting.arrays import copies, sum_by
from carbonplug.model.fitted import FittedModel, Layer, Machine, network_inputs
from carbonplug.model.power_log import PowerLog
from carbonplug.model.units import Floats, Ints
from carbonplug.study.power.additive import greatest

HIDDEN_LAYERS = 5
WIDTH = 32
DROPOUT = 0.05
STEPS = 3000
_BATCH_ROWS = 256
_LEAST_BATCH_READINGS = 16
_LEARNING_RATE = 5e-3
_CALIBRATION_ROWS = 200_000


class Network:
    def __init__(self, inputs: int, machines: int, random: np.random.Generator) -> None:
        widths = [inputs, *[WIDTH] * HIDDEN_LAYERS, 1]
        self.weights = [random.normal(0, np.sqrt(2 / a), (a, b)) for a, b in pairwise(widths)]
        self.weights[-1] *= 0.1
        self.biases = [np.zeros(width) for width in widths[1:]]
        self.one_hot = np.zeros((machines, WIDTH))
        self.parameters: list[Floats] = [*self.weights, *self.biases, self.one_hot]

    def forward(self, inputs: Floats, machine: Ints, masks: Sequence[Floats | float]) -> list[Floats]:
        """The input of each layer, then the output. `masks` scale the hidden layers, for dropout."""
        values = [inputs, inputs @ self.weights[0] + self.biases[0] + self.one_hot[machine]]
        for weights, bias, mask in zip(self.weights[1:], self.biases[1:], masks, strict=True):
            np.maximum(values[-1], 0, out=values[-1])
            values[-1] *= mask
            values.append(values[-1] @ weights)
            values[-1] += bias
        return values

    def gradients(
        self, values: list[Floats], machine: Ints, masks: list[Floats], by_output: Floats
    ) -> list[Floats]:
        """Of the loss by `parameters`, given its gradient by each row's output."""
        weights, biases, flow = [], [], by_output[:, None]
        for layer in reversed(range(len(self.weights))):
            weights.append(values[layer].T @ flow)
            biases.append(flow.sum(axis=0))
            if layer:
                flow = flow @ self.weights[layer].T
                flow *= values[layer] > 0
                flow *= masks[layer - 1]
        cells = (machine[:, None] * WIDTH + np.arange(WIDTH)).ravel()
        one_hot = sum_by(cells, flow.ravel(), self.one_hot.size).reshape(-1, WIDTH)
        return [*weights[::-1], *biases[::-1], one_hot]


def fit_network(log: PowerLog, seed: int) -> FittedModel:
    random = np.random.default_rng(seed)
    inputs = network_inputs(log.load)
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 1e-9)
    inputs = (inputs - centre) * scale
    hosts = log.total(np.ones(len(inputs)))
    part, watts = log.hosts / hosts[log.reading], log.watts / hosts
    network = Network(inputs.shape[1], len(log.machines), random)
    _train(network, log, inputs, part, (watts - watts.mean()) / (watts.std() or 1), random)

    # Dropout leaves the output a little shrunk, so it is scaled to watts by the readings themselves.
    sample = random.random(len(watts)) < _CALIBRATION_ROWS / len(inputs)
    rows = sample[log.reading]
    output = network.forward(inputs[rows], log.machine[rows], [1.0] * HIDDEN_LAYERS)[-1][:, 0]
    means = np.bincount(log.reading[rows], output * part[rows], len(watts))[sample]
    gain, offset = np.linalg.lstsq(np.column_stack([means, np.ones(len(means))]), watts[sample])[0]

    weights, biases = network.weights, network.biases
    weights[0] = weights[0] * scale[:, None]
    biases[0] = biases[0] - centre @ weights[0]
    weights[-1], biases[-1] = weights[-1] * gain, biases[-1] * gain + offset
    return FittedModel(
        kind="network",
        machines={
            log.machines[machine]: Machine(most, bias=network.one_hot[machine].round(7).tolist())
            for machine, most in greatest(log).items()
        },
        layers=[
            Layer(*(each.round(7).tolist() for each in layer)) for layer in zip(weights, biases, strict=True)
        ],
    )


def _train(
    network: Network, log: PowerLog, inputs: Floats, part: Floats, target: Floats, random: np.random.Generator
) -> None:
    """Adam on the squared error of each reading's mean over its hosts, at a rate that falls to zero."""
    sizes = np.bincount(log.reading)
    firsts = np.cumsum(sizes) - sizes
    batch = max(_LEAST_BATCH_READINGS, round(_BATCH_ROWS / sizes.mean()))
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in network.parameters]
    for step in range(1, STEPS + 1):
        readings = random.integers(len(sizes), size=batch)
        owner, nth = copies(sizes[readings])
        rows = firsts[readings][owner] + nth
        kept = random.random((HIDDEN_LAYERS, len(rows), WIDTH), np.float32) >= DROPOUT
        masks = list(kept * (1 / (1 - DROPOUT)))
        values = network.forward(inputs[rows], log.machine[rows], masks)
        error = np.bincount(owner, values[-1][:, 0] * part[rows]) - target[readings]
        gradients = network.gradients(values, log.machine[rows], masks, error[owner] * part[rows] / batch)
        rate = _LEARNING_RATE * (1 - step / STEPS) * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        for parameter, gradient, (mean, square) in zip(network.parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
