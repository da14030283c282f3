"""Figures of a run's totals: saving against waiting, and carbon by user and project."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from carbonplug.model.units import Floats
from carbonplug.results.report import canvas
from carbonplug.results.report.canvas import MUTED, Chart, Window, colour, name
from carbonplug.results.report.standings import Standings
from carbonplug.results.text import figure

_MOST_OWNERS = 10


def tradeoff(standings: Standings, _: Window) -> Chart:
    """Carbon saved against mean wait."""
    chart, entries = Chart(3.9), standings.entries
    axes = chart.subplots()
    waits = np.array([entry.summary.mean_wait_seconds for entry in entries])
    unit, size = canvas.time_unit(waits.max())
    saved = [100 * standings.saved_share(entry) for entry in entries]
    axes.axhline(0, color="#9aa5b1", linewidth=0.8)
    marks = [
        axes.plot(
            wait, saving, "osD^vPX"[position % 7], color=colour(position, standings), ms=10, mec="white"
        )[0]
        for position, (wait, saving) in enumerate(zip(waits / size, saved, strict=True))
    ]
    labels = [f"{name(entry)}: {saving:.1f}%" for entry, saving in zip(entries, saved, strict=True)]
    labels[0] = f"{name(standings.baseline)} (baseline)"
    if possible := standings.possible_grams:
        most = 100 * possible / standings.baseline.summary.carbon_grams
        marks.append(axes.axhline(most, color=MUTED, linewidth=1, linestyle=(0, (4, 3))))
        labels.append(f"no schedule saves more than {most:.1f}%")
    longest = waits.max() / size or 1
    axes.set(xlabel=f"Mean wait ({unit})", ylabel="Carbon saved (%)", xlim=(-0.03 * longest, 1.08 * longest))
    axes.margins(y=0.1)
    axes.grid(axis="both")
    _name_points(axes, waits / size, np.array(saved), list(map(name, entries)))
    canvas.legend(chart, marks, labels)
    return chart


def _name_points(axes: Axes, x: Floats, y: Floats, names: list[str]) -> None:
    """A name goes beside its point where no other point or name is in the way. The legend has them all."""
    across, up = (np.interp(*each, (0, 1)) for each in ((x, axes.get_xlim()), (y, axes.get_ylim())))
    taken = [(left - 0.008, left + 0.008, height) for left, height in zip(across, up, strict=True)]
    for position, text in enumerate(names):
        for side in (1, -1):
            left, right = sorted(across[position] + side * np.array([0.012, 0.012 + 0.0085 * len(text)]))
            in_the_way = any(a < right and left < b and abs(up[position] - at) < 0.05 for a, b, at in taken)
            if left > 0 and right < 1 and not in_the_way:
                place: Any = {
                    "textcoords": "offset points",
                    "ha": "left" if side > 0 else "right",
                    "va": "center",
                }
                axes.annotate(text, (x[position], y[position]), (9 * side, 0), bbox=canvas.PLATE, **place)
                taken.append((left, right, up[position]))
                break


def owners(kind: str, standings: Standings, _: Window) -> Chart:
    """The carbon of the jobs of the users or projects that emit most."""
    entries = standings.entries
    totals = [entry.timeline.grams_by[kind] for entry in entries]
    overall: Counter[str] = Counter()
    for each in totals:
        overall.update(each)
    ranked = [owner for owner, _ in overall.most_common()]
    top = ranked if len(ranked) <= _MOST_OWNERS + 1 else ranked[:_MOST_OWNERS]
    labels = [canvas.short(owner, 30) or f"(no {kind})" for owner in top]
    grams = np.array([[each.get(owner, 0.0) for owner in top] for each in totals])
    if len(top) < len(ranked):
        labels.append(f"{len(ranked) - len(top):,} others")
        grams = np.column_stack([grams, [sum(each.values()) for each in totals] - grams.sum(axis=1)])

    chart = Chart(1.2 + len(labels) * (0.12 + 0.13 * len(entries)))
    axes = chart.subplots()
    unit, size = canvas.mass_unit(float(grams.max()))
    rows, thickness = np.arange(len(labels)), 0.76 / len(entries)
    bars = []
    for position, values in enumerate(grams / size):
        offset = (position - (len(entries) - 1) / 2) * thickness
        bars.append(axes.barh(rows + offset, values, thickness, color=colour(position, standings)))
        axes.bar_label(bars[-1], list(map(figure, values)), padding=3, size=7.5, color=MUTED)
    axes.set_yticks(rows, labels)
    axes.set(
        xlabel=f"Carbon of the {kind}'s jobs ({unit})", ylabel=kind.title(), ylim=(len(rows) - 0.5, -0.5)
    )
    axes.margins(x=0.07)
    axes.xaxis.set_major_formatter(canvas.plain_numbers())
    axes.grid(False)
    axes.grid(axis="x")
    canvas.legend(chart, bars, list(map(name, entries)))
    return chart
