"""The look that all figures share, and their time axis."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.dates
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from carbonplug.model.units import DAY, HOUR, MINUTE, WEEK, Floats
from carbonplug.results.report.standings import Entry, Standings, forecast_of

WIDTH_INCHES = 9.6
INK, MUTED = "#1f2933", "#616e7c"
PLATE = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1.2}
"""Behind text that lies over a drawing."""
# Grey for the baseline, then colours that people with a colour deficiency can tell apart.
_COLOURS = ("#52606d", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#e69f00", "#332288", "#882255")
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,  # names are users' text, dollar signs and all
    "axes.edgecolor": "#cbd2d9",
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#eceff2",
    "xtick.color": "#cbd2d9",
    "xtick.labelcolor": MUTED,
    "ytick.major.size": 0,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "carbonplug",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
_MOST_STEPS = 800
_STEPS = {
    "second": 1.0,
    "10 seconds": 10.0,
    "minute": MINUTE,
    "5 minutes": 5 * MINUTE,
    "15 minutes": 15 * MINUTE,
    "hour": HOUR,
    "day": DAY,  # anything between an hour and a day would beat against the daily cycle
    "week": WEEK,
}


@contextmanager
def styled() -> Iterator[None]:
    with mpl.style.context(["default", _STYLE]):
        yield


class Chart(Figure):
    """A Matplotlib figure that keeps its style when it is saved, and shows itself in a notebook."""

    def __init__(self, height_inches: float) -> None:
        super().__init__(figsize=(WIDTH_INCHES, height_inches), layout="constrained")

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def render(self, kind: str) -> bytes:
        """The same bytes each time, as png, svg or pdf."""
        stream = io.BytesIO()
        with warnings.catch_warnings():
            if kind == "svg":  # its text is drawn by the viewer, which has more fonts
                warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            self.savefig(stream, format=kind, metadata=_UNDATED.get(kind))
        return stream.getvalue()

    def _repr_png_(self) -> bytes:
        return self.render("png")

    def panels(self, count: int, **options: Any) -> list[Axes]:
        """One above the other, over one horizontal axis."""
        return list(self.subplots(count, sharex=True, squeeze=False, **options)[:, 0])


class Window(NamedTuple):
    """The part of a run that a figure shows, in simulated seconds."""

    since: float
    until: float
    origin: datetime | None

    @property
    def step(self) -> tuple[str, float]:
        """The name and length of the time over which curves are averaged. A tiny one has no name."""
        length = self.until - self.since
        for name, seconds in _STEPS.items():
            if 2 * MINUTE <= length <= seconds * _MOST_STEPS:
                return name, seconds
        return "", length / _MOST_STEPS

    @property
    def edges(self) -> Floats:
        _, seconds = self.step
        whole = math.ceil((self.until - self.since) / seconds - 1e-6)
        return np.append(self.since + seconds * np.arange(whole), self.until)

    def x(self, seconds: Any) -> Any:
        """Where a time lies on the axis."""
        if self._dated and self.origin:
            return mpl.dates.date2num(self.origin) + seconds / DAY  # type: ignore[no-untyped-call]
        return seconds / self._unit[1]

    def label(self, axes: Axes) -> None:
        axes.set_xlim(self.x(self.since), self.x(self.until))
        if self._dated and self.origin:
            dates: Any = mpl.dates
            zone = self.origin.tzinfo
            ticks = dates.AutoDateLocator(zone, minticks=4, maxticks=10)
            formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
            firsts = ["", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
            axes.xaxis.set_major_locator(ticks)
            axes.xaxis.set_major_formatter(
                dates.ConciseDateFormatter(ticks, zone, formats, zero_formats=firsts, show_offset=False)
            )
            first = datetime.fromtimestamp(self.origin.timestamp() + self.since, zone)
            axes.set_xlabel(f"From {first:%d %b %Y} ({zone})")
        else:
            axes.set_xlabel(f"Simulated time ({self._unit[0]})")

    @property
    def _dated(self) -> bool:
        return self.until - self.since >= HOUR and self.until < 1e10

    @property
    def _unit(self) -> tuple[str, float]:
        return time_unit(self.until - self.since)


def time_unit(seconds: float) -> tuple[str, float]:
    units = (("days", DAY), ("hours", HOUR), ("minutes", MINUTE))
    return next((unit for unit in units if seconds >= 3 * unit[1]), ("seconds", 1.0))


def scaled(largest: float, units: Sequence[str]) -> tuple[str, float]:
    """The unit that suits a value, among units that are each a thousand times the one before."""
    power = min(len(units) - 1, int(math.log10(max(largest / 2, 1))) // 3)
    return units[power], 1000.0**power


def mass_unit(largest_grams: float) -> tuple[str, float]:
    return scaled(largest_grams, ("g CO₂e", "kg CO₂e", "t CO₂e"))


def plain_numbers() -> FuncFormatter:
    return FuncFormatter(lambda value, _: f"{value:,.10g}")


def colour(position: int, standings: Standings) -> str:
    position += len(standings.entries) == 1  # a single run is no baseline
    return _COLOURS[position and 1 + (position - 1) % (len(_COLOURS) - 1)]


def short(text: str, most: int = 60) -> str:
    """Users' text, fit for one line of a figure."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def name(entry: Entry) -> str:
    """Figures travel without the report, so they too mark a forecast that is not the default."""
    forecast = forecast_of(entry)
    unmarked = forecast and forecast not in entry.label
    return short(entry.label) + (f" ({short(forecast, 24)} forecast)" if unmarked else "")


def legend(chart: Chart, handles: Sequence[Any], labels: Sequence[str]) -> None:
    columns = max(1, 120 // (max(map(len, labels)) + 7))
    chart.legend(handles, labels, loc="outside lower center", ncols=columns)
