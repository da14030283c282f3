"""A prediction as a few lines for people."""

from collections import Counter

import numpy as np

from carbonplug.model.units import JOULES_PER_KWH, format_duration
from carbonplug.prediction.footprint import Footprint
from carbonplug.prediction.predictions import Predictions
from carbonplug.results.text import mass


def describe(predictions: Predictions, footprint: Footprint | None) -> str:
    node = predictions.node
    sources = ", ".join(f"{count:,} from {source}" for source, count in Counter(predictions.source).items())
    lines = [("Task time", format_duration(predictions.runtime_seconds.sum()))]
    if node.watts_per_percent is None:
        lines.append(("Energy", "unknown, since the node has no power line"))
    else:
        lines += _energy(predictions)
    if footprint:
        hosts = footprint.result.summary.hosts
        on = f" on {hosts:,} host{'s' * (hosts > 1)}"
        lines += _static(footprint) if None not in (node.idle_watts, node.watts_per_percent) else []
        lines.append(("Makespan", format_duration(footprint.makespan_seconds) + on))
    elif node.cores is None:
        lines.append(("Makespan", "unknown, since the node states no cores"))
    lines += [("Note", note) for note in (footprint.notes if footprint else ())]
    title = f"{len(predictions.tasks):,} tasks on {node.node}: {sources}"
    return "\n".join([title, *(f"  {label:<15} {text}" for label, text in lines)])


def _energy(predictions: Predictions) -> list[tuple[str, str]]:
    joules = predictions.memory_energy_joules
    unknown = int(np.isnan(joules).sum())
    memory = "unknown" if unknown == len(joules) else _kwh(np.nansum(joules))
    return [
        ("Dynamic energy", _kwh(predictions.dynamic_energy_joules.sum())),
        ("Memory energy", memory + f" ({unknown:,} tasks state no memory)" * bool(unknown)),
    ]


def _static(footprint: Footprint) -> list[tuple[str, str]]:
    idle = f", and {_kwh(footprint.idle_energy_joules)} while hosts run no task"
    grams = footprint.carbon_grams
    return [
        ("Static energy", _kwh(footprint.static_energy_joules) + idle * (footprint.idle_energy_joules > 0.5)),
        ("Carbon", "give --intensity" if grams is None else f"{mass(grams)} CO2e"),
    ]


def _kwh(joules: float) -> str:
    return f"{joules / JOULES_PER_KWH:.4g} kWh"
