"""Figures over time: power, carbon and the states of hosts."""

from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from carbonplug.accounting.arrays import sum_by
from carbonplug.model.units import HOUR, Floats
from carbonplug.results.report import canvas
from carbonplug.results.report.canvas import Chart, Window, colour, name
from carbonplug.results.report.standings import Standings

_POWER_UNITS = ("W", "kW", "MW")
_STATES = {
    "computing": "#0072b2",
    "idle": "#f0b85a",
    "switching_on": "#d55e00",
    "switching_off": "#cc79a7",
    "unavailable": "#52606d",
    "sleeping": "#e4e7eb",
}


def power(standings: Standings, window: Window) -> Chart:
    """Intensity, and under it a panel of power for each run."""
    entries, edges = standings.entries, window.edges
    x = window.x(edges)
    chart = Chart(2.0 + 1.25 * len(entries))
    top, *panels = chart.panels(1 + len(entries))
    _intensity(top, standings, x, standings.baseline.timeline.mean_intensity(edges))
    watts = [entry.timeline.mean_watts(edges) for entry in entries]
    highest = float(np.max(watts))
    unit, size = canvas.scaled(highest, _POWER_UNITS)
    for position, (axes, entry) in enumerate(zip(panels, entries, strict=True)):
        _area(axes, x, watts[position] / size, colour(position, standings))
        axes.set(title=name(entry), ylabel=f"Power ({unit})", ylim=(0, 1.05 * highest / size or 1))
    window.label(panels[-1])
    chart.align_ylabels()
    return chart


def day(standings: Standings, window: Window) -> Chart:
    """Intensity and power by hour of the day, averaged over the window."""
    origin = window.origin
    past_the_hour = 60 * origin.minute + origin.second if origin else 0
    marks = np.arange(-past_the_hour, window.until, HOUR)
    edges = np.concatenate([[window.since], marks[marks > window.since], [window.until]])
    seconds = np.diff(edges)
    middles = edges[:-1] + seconds / 2
    if origin:
        times = (origin.timestamp() + middles).tolist()
        hours = np.array([datetime.fromtimestamp(time, origin.tzinfo).hour for time in times])
    else:
        hours = (middles // HOUR % 24).astype(np.int64)

    def by_hour(values: Floats) -> Floats:
        weights = sum_by(hours, seconds, 24)
        return sum_by(hours, values * seconds, 24) / np.where(weights > 0, weights, np.nan)

    chart, x = Chart(4.4), np.arange(25.0)
    top, axes = chart.panels(2, height_ratios=(1, 2))
    _intensity(top, standings, x, by_hour(standings.baseline.timeline.mean_intensity(edges)))
    watts = [by_hour(entry.timeline.mean_watts(edges)) for entry in standings.entries]
    unit, size = canvas.scaled(float(np.nanmax(watts)), _POWER_UNITS)
    lines = [
        axes.stairs(each / size, x, baseline=None, color=colour(position, standings), linewidth=2)
        for position, each in enumerate(watts)
    ]
    axes.set(ylabel=f"Power ({unit})", xlim=(0, 24), ylim=(0, 1.1 * np.nanmax(watts) / size or 1))
    axes.yaxis.set_major_formatter(canvas.plain_numbers())
    axes.set_xticks(x[::3], [f"{hour:02.0f}:00" for hour in x[::3]])
    axes.set_xlabel(f"Time of day ({origin.tzinfo})" if origin else "Time of day (second 0 is midnight)")
    canvas.legend(chart, lines, list(map(name, standings.entries)))
    chart.align_ylabels()
    return chart


def carbon(standings: Standings, window: Window) -> Chart:
    """Carbon since second 0, and under it the saving, which close curves would hide."""
    grams = np.array([entry.timeline.cost_until(window.edges).grams for entry in standings.entries])
    shown = {"Emitted so far": grams}
    if len(grams) > 1:
        shown[f"Saved so far, against {name(standings.baseline)}"] = grams[0] - grams
    chart = Chart(1.6 + 1.8 * len(shown))
    for axes, (title, values) in zip(chart.panels(len(shown)), shown.items(), strict=True):
        unit, size = canvas.mass_unit(float(np.abs(values).max()))
        lines = [
            axes.plot(window.x(window.edges), each / size, color=colour(position, standings), linewidth=2)[0]
            for position, each in enumerate(values)
        ]
        axes.set(title=title, ylabel=unit)
        axes.yaxis.set_major_formatter(canvas.plain_numbers())
    window.label(axes)
    canvas.legend(chart, lines, list(map(name, standings.entries)))
    chart.align_ylabels()
    return chart


def hosts(standings: Standings, window: Window) -> Chart:
    """How many hosts are in each state."""
    entries, edges = standings.entries, window.edges
    chart = Chart(1.1 + 1.3 * len(entries))
    panels = chart.panels(len(entries))
    shown: dict[str, Any] = {}
    for axes, entry in zip(panels, entries, strict=True):
        below = np.zeros(len(edges))
        for state, tint in _STATES.items():
            if entry.timeline.states[state].any():
                above = below + _closed(entry.timeline.mean_hosts(state, edges))
                shown[state] = axes.fill_between(window.x(edges), below, above, step="post", color=tint, lw=0)
                below = above
        axes.set(title=name(entry), ylabel="Hosts", ylim=(0, entry.summary.hosts))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_formatter(canvas.plain_numbers())
    window.label(panels[-1])
    states = [state for state in _STATES if state in shown]
    canvas.legend(chart, [shown[state] for state in states], [state.replace("_", " ") for state in states])
    return chart


def _intensity(axes: Axes, standings: Standings, x: Floats, values: Floats) -> None:
    _area(axes, x, values, "#a8741a")
    grids = len(standings.baseline.timeline.grids.series)
    axes.set_title("Grid intensity" + (f", mean of the hosts on {grids} grids" if grids > 1 else ""))
    axes.set(ylabel="g CO₂e/kWh", ylim=(0, 1.08 * np.nanmax(values) or 1))


def _area(axes: Axes, x: Floats, values: Floats, tint: str) -> None:
    axes.fill_between(x, _closed(values), step="post", color=tint, alpha=0.25, linewidth=0)
    axes.plot(x, _closed(values), drawstyle="steps-post", color=tint, linewidth=1)
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter(canvas.plain_numbers())


def _closed(values: Floats) -> Floats:
    """Steps need a value at their last edge too."""
    return np.append(values, values[-1])
