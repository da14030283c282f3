"""What a run costs beyond its hosts' own electricity: the building's overhead, manufacture and water."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from carbonplug.model.platform import Footprint
from carbonplug.model.units import JOULES_PER_KWH, Floats, Ints


class Usage(NamedTuple):
    """In each row, the use of hosts that have one footprint."""

    kind: Ints
    """The position of that footprint."""
    joules: Floats
    grams: Floats
    host_seconds: Floats


def footprint_columns(footprints: Sequence[Footprint], usage: Usage) -> Iterator[tuple[str, Floats]]:
    """The name and rows of each figure for which the footprints hold a property."""

    def given(name: str) -> bool:
        return any(getattr(each, name) is not None for each in footprints)

    def rate(name: str, default: float = 0.0) -> Floats:
        return np.array([getattr(each, name) or default for each in footprints])[usage.kind]

    pue, kwh = rate("pue", 1.0), usage.joules / JOULES_PER_KWH
    if given("pue"):
        yield "overhead_energy_joules", (pue - 1) * usage.joules
        yield "overhead_carbon_grams", (pue - 1) * usage.grams
    if given("embodied_carbon"):
        yield "embodied_carbon_grams", rate("embodied_carbon") * usage.host_seconds / rate("host_lifetime", 1)
    if given("wue"):
        yield "onsite_water_litres", rate("wue") * kwh
    if given("water_intensity"):
        yield "offsite_water_litres", rate("water_intensity") * pue * kwh
