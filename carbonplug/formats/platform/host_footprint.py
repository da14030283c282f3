"""The properties for what a host costs beyond its own electricity. Faults are ValueErrors after its name."""

from collections.abc import Mapping

from carbonplug.formats.quantities import plain_number, quantity
from carbonplug.model.platform import Footprint
from carbonplug.model.units import DAY, HOUR, WEEK

MAX_PUE = 10
_YEAR = 365.25 * DAY
_GRAMS = {"": 1.0, "g": 1.0, "kg": 1e3, "t": 1e6}
_SECONDS = {"": 1.0, "s": 1.0, "h": HOUR, "d": DAY, "w": WEEK, "y": _YEAR, "year": _YEAR, "years": _YEAR}


def footprint(properties: Mapping[str, str]) -> Footprint:
    water = {
        name: plain_number(properties[name], name, "litres per kWh")
        for name in ("water_intensity", "wue")
        if name in properties
    }
    return Footprint(_pue(properties), *_embodied(properties), **water)


def _pue(properties: Mapping[str, str]) -> float | None:
    if "pue" not in properties:
        return None
    pue = quantity(properties["pue"], {"": 1.0})
    if pue is None or not 1 <= pue <= MAX_PUE:
        raise ValueError(
            f'has "{properties["pue"]}" in pue. Give the energy of the whole site over that of its hosts, '
            f"from 1 to {MAX_PUE}, such as 1.4."
        )
    return pue


def _embodied(properties: Mapping[str, str]) -> tuple[float | None, float | None]:
    lifetime = quantity(properties.get("host_lifetime", ""), _SECONDS)
    if "host_lifetime" in properties and (lifetime is None or lifetime < HOUR):
        raise ValueError(
            f'has "{properties["host_lifetime"]}" in host_lifetime. Give an hour or more, in seconds or with '
            "a unit, such as 5y."
        )
    if "embodied_carbon" not in properties:
        return None, lifetime
    grams = quantity(properties["embodied_carbon"], _GRAMS)
    if grams is None:
        raise ValueError(
            f'has "{properties["embodied_carbon"]}" in embodied_carbon. Give the CO2e of making one host, in '
            "grams or with a unit, such as 1300kg."
        )
    if lifetime is None:
        raise ValueError('has embodied_carbon but no host_lifetime to spread it over. Add one, such as "5y".')
    return grams, lifetime
