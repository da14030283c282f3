"""What a scheduler can ask in a QUERY of Batsim's protocol."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from carbonplug.cluster.cluster import Cluster
from carbonplug.model.units import DAY, HOUR

MAX_FORECAST_STEPS = 100_000


def forecast_steps(
    cluster: Cluster, host: int = 0, horizon: float = DAY, step: float = HOUR
) -> list[tuple[float, float]]:
    """The start and the expected mean g/kWh of each step from now. Empty while there is no forecast."""
    if not 0 < horizon <= step * MAX_FORECAST_STEPS:
        raise ValueError(f"a forecast needs a horizon above 0, of at most {MAX_FORECAST_STEPS:,} steps")
    forecast = cluster.forecast(host)
    if forecast is None:
        return []
    starts = cluster.now + np.arange(0.0, horizon, step)
    return list(zip(starts.tolist(), forecast.mean(starts, starts + step).tolist(), strict=True))


_METERS: dict[str, Callable[..., Any]] = {
    "consumed_energy": lambda cluster, host=None: cluster.energy_joules(None if host is None else [host]),
    "carbon_emission": lambda cluster, host=None: cluster.carbon_grams(None if host is None else [host]),
    "carbon_intensity": Cluster.intensity,
    "carbon_forecast": forecast_steps,
}


def answer(cluster: Cluster, request: str, terms: Mapping[str, Any]) -> Any:
    """Raises a ValueError or a TypeError for what cannot be asked."""
    if request not in _METERS:
        raise ValueError(f"it may ask for {', '.join(_METERS)}, not for {request}")
    host = terms.get("host", 0)
    if not isinstance(host, int) or not 0 <= host < len(cluster.platform):
        raise ValueError(f"host {host} is unknown")
    return _METERS[request](cluster, **terms)
