"""The energy traffic light and its rules. Live tools use this module too, so it imports nothing heavy."""

from enum import IntEnum

from carbonplug.errors import InputError

MARGIN = 0.1
"""How far from its usual level, as a fraction of that level, a grid must be for green or red."""
ALWAYS_GREEN_PERCENT = 95.0


class Light(IntEnum):
    """A job may start when the light is at least the one that it asks for."""

    RED = 0
    YELLOW = 1
    GREEN = 2


SPELLINGS = {
    **{spelling: light for light in Light for spelling in (light.name.lower(), str(light.value))},
    "-1": Light.RED,  # Energy-Charts' red for a congested grid
}


def parse_light(value: object, what: str) -> Light:
    """The light that a name or a number stands for. `what` names the value in the error."""
    light = SPELLINGS.get(str(value).strip().lower())
    if light is None:
        raise InputError(f'{what} is "{value}", which is not a light. Give red, yellow or green (0, 1 or 2).')
    return light


def light_of_share(percent: float, usual_percent: float) -> Light:
    """Fraunhofer ISE's rule for the renewable share of load, as arXiv:2604.22799 states it."""
    return Light.GREEN if percent > ALWAYS_GREEN_PERCENT else _graded(percent - usual_percent, usual_percent)


def light_of_intensity(grams_per_kwh: float, usual_grams_per_kwh: float) -> Light:
    return _graded(usual_grams_per_kwh - grams_per_kwh, usual_grams_per_kwh)


def _graded(better_by: float, usual: float) -> Light:
    if abs(better_by) <= MARGIN * usual * (1 + 1e-9):  # exactly 10 % is yellow, whatever the rounding
        return Light.YELLOW
    return Light.GREEN if better_by > 0 else Light.RED
