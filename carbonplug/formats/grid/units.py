"""The units of intensity, as headings, titles and replies spell them."""

import re

import numpy as np

from carbonplug.formats.cells import Cells
from carbonplug.formats.table import simplified
from carbonplug.model.units import JOULES_PER_KWH, Floats

MOST_GRAMS_PER_KWH = 1e6
KILOGRAMS_PER_POUND = 0.45359237
_MOST_KILOGRAMS_PER_KWH = 1.5
"""No grid is dirtier than that, and none is always cleaner than as many grams."""

_GRAMS = {
    "g|gr|gramm?e?": 1.0,
    "kg|kilogramm?e?": 1e3,
    "lb|pound": 1e3 * KILOGRAMS_PER_POUND,
    "t|tonne|metric ton": 1e6,
}
_KWH = {
    "wh|watt ?hour": 1e-3,
    "kwh|kilowatt ?hour": 1.0,
    "mwh|mw hr?|megawatt ?hour": 1e3,
    "gwh|gigawatt ?hour": 1e6,
    "mj": 1e6 / JOULES_PER_KWH,
    "gj": 1e9 / JOULES_PER_KWH,
}
_OF_WHAT = r"(?: ?(?:of|co ?2|e|eq|equivalents?|aq|per|pro|par))*"
_UNIT = rf"\b({'|'.join(_GRAMS)})s?{_OF_WHAT} ?({'|'.join(_KWH)})(?:s|el?)?\b"
_OTHER_MASS = r" (kg|kilogramm?e?|lb|pound|tonne|ton)s?\b|\b(kg|lbs?|[km]?t) ?co2|emission.* [km]?t\b"
_OF_INTENSITY = r"carbon|co2\w*|grid|intensit\w+|emissions?|moer|values?|data|units?|einheit"
_MEND = 'Name its unit in the heading, as in "intensity (g/kWh)" or "intensity (kg/kWh)".'


def unit_in(label: str) -> float | None:
    """The g/kWh in one of the unit that a label names, such as `lbs CO2/MWh`."""
    match = re.search(_UNIT, _words(label))
    return _size(_GRAMS, match[1]) / _size(_KWH, match[2]) if match else None


def grams_per_kwh(cells: Cells, unit: float = 1.0, *, blanks: bool = True) -> Floats:
    values = cells.numbers(blanks=blanks)
    cells.require(
        ~((values < 0) | (values > MOST_GRAMS_PER_KWH / unit)),
        f"which is not an intensity. Give g/kWh from 0 to {MOST_GRAMS_PER_KWH:,.0f}.",
    )
    return values * unit


def in_stated_unit(cells: Cells, dated: bool) -> Floats:
    """A column of a table, in the unit of its heading, else of its table, else in g/kWh."""
    if unit := unit_in(cells.name) or _unit_of_table(cells):
        return grams_per_kwh(cells, unit)
    heading = _words(cells.name)
    if re.search(_OTHER_MASS, heading):
        raise cells.error(0, f"in a mass that is not per kWh or MWh. {_MEND}")
    if "moer" in heading.split():
        raise cells.error(0, f"and a MOER comes in lbs/MWh, kg/kWh or g/kWh. {_MEND}")
    values = grams_per_kwh(cells)
    if dated and np.fmax.reduce(values) < _MOST_KILOGRAMS_PER_KWH and (values % 1 > 0).any():
        raise cells.error(int(np.nanargmax(values)), f"and no value is higher, as if in kg/kWh. {_MEND}")
    return values


def _unit_of_table(cells: Cells) -> float | None:
    """That of its unit column, else of its title."""
    given = {text.strip() for text in cells.context.units} - {"", "g"}
    declared = (text for text in cells.context.declared(_OF_INTENSITY) if re.fullmatch(_UNIT, _words(text)))
    units = set(filter(None, map(unit_in, given))) or set(filter(None, map(unit_in, declared)))
    is_named = re.search("intensit|co2|carbon|moer", _words(cells.name + " ".join(given)))
    if len(units) > 1 or (given and not units and not is_named):
        named = f"is in {' and '.join(sorted(given)[:5])}" if given else "names several units"
        raise cells.error(0, f"but the table {named}. Keep one series of intensity. {_MEND}")
    return max(units, default=None)


def _words(label: str) -> str:
    """`intensityKgCO2PerKWh` gives `intensity kg co2 per kwh`."""
    return simplified(re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\d)(?=[A-Z])", " ", label))


def _size(units: dict[str, float], name: str) -> float:
    return next(size for spellings, size in units.items() if re.fullmatch(spellings, name))
