"""The carbon plugin's trace: `time,energy,carbon_emission,event_type,ecarbon`."""

from collections.abc import Sequence

import numpy as np

from carbonplug.accounting.draws import Cost
from carbonplug.formats.csv_writer import Table
from carbonplug.model.units import Floats

_NO_TIME_SECONDS = 1e-7


def carbon_trace(times: Floats, totals: Cost, event_types: Sequence[str]) -> Table:
    """`totals` are those of the whole platform, from second 0 to each time."""
    return {
        "time": times,
        "energy": totals.joules.round(6) + 0.0,  # as many decimals as Batsim prints, and no -0.0
        "carbon_emission": totals.grams,
        "event_type": event_types,
        "ecarbon": mean_rates(times, totals.grams),
    }


def mean_rates(times: Floats, totals: Floats) -> Floats:
    """The mean growth per second since the previous row, or NaN over no time."""
    seconds = np.diff(times, prepend=0.0)
    rates = np.full(len(times), np.nan)
    np.divide(np.diff(totals, prepend=0.0), seconds, out=rates, where=seconds > _NO_TIME_SECONDS)
    return rates
