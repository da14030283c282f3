"""The Gantt chart: rectangles for a few jobs, and an image of the same for many."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from carbonplug.accounting.arrays import sum_by
from carbonplug.model.units import Floats
from carbonplug.results.report import canvas
from carbonplug.results.report.canvas import Chart, Window
from carbonplug.results.report.standings import Entry, Standings

_MOST_RECTANGLES = 4000
_MOST_PIXEL_ROWS = 1024
"""Both are for the whole figure, so that its size does not grow with the runs."""
_MOST_NAMED = 60
_PIXELS = (256, 1280)
_CLEAN_TO_DIRTY = LinearSegmentedColormap.from_list(
    "intensity", ["#01796f", "#6dbfa8", "#e8cf7a", "#c9782c", "#5e2f0d"]
).with_extremes(bad="#cbd2d9")


def gantt(standings: Standings, window: Window) -> Chart:
    """Jobs on hosts over time, each coloured by the mean intensity of the energy that it used."""
    entries = standings.entries
    chart = Chart(1.0 + (2.8 if len(entries) == 1 else 1.9) * len(entries))
    panels = chart.panels(len(entries))
    paid = np.concatenate([entry.timeline.jobs.grams_per_kwh for entry in entries])
    paid = paid[~np.isnan(paid)]
    low, high = np.percentile(paid, (1, 99)) if len(paid) else (0.0, 0.0)
    margin = max(0.0, 10 - (high - low)) / 2  # or a constant intensity would show its rounding
    colours = ScalarMappable(Normalize(max(0.0, low - margin), high + margin), _CLEAN_TO_DIRTY)
    for axes, entry in zip(panels, entries, strict=True):
        _draw(axes, entry, window, colours, len(entries))
        axes.set(title=canvas.name(entry), ylabel="Host", ylim=(-0.5, entry.summary.hosts - 0.5))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(canvas.plain_numbers())
        axes.grid(False)
    window.label(panels[-1])
    size: dict[str, Any] = {"shrink": min(1.0, 1.6 / len(entries)), "aspect": 24, "pad": 0.015}
    bar = chart.colorbar(colours, ax=panels, label="Job's intensity (g CO₂e/kWh)", extend="both", **size)
    bar.ax.spines[:].set_visible(False)
    return chart


def _draw(axes: Axes, entry: Entry, window: Window, colours: ScalarMappable, panels: int) -> None:
    jobs, hosts = entry.timeline.jobs, entry.summary.hosts
    visible = (jobs.finish > window.since) & (jobs.start < window.until)
    row, bottom, top = (column[visible[jobs.hosts.row]] for column in jobs.hosts)
    left, right = (times[row].clip(window.since, window.until) for times in (jobs.start, jobs.finish))
    paid, length = jobs.grams_per_kwh[row], window.until - window.since
    if len(row) > _MOST_RECTANGLES // panels:
        shape = (min(hosts, _PIXELS[0], 1 + _MOST_PIXEL_ROWS // panels), _PIXELS[1])
        across = [(times - window.since) / length * shape[1] for times in (left, right)]
        up = [edge / hosts * shape[0] for edge in (bottom, top)]
        cover, total = coverage(across, up, [~np.isnan(paid) * 1.0, np.nan_to_num(paid)], shape)
        image = colours.to_rgba(total / np.maximum(cover, 1e-6))
        image[..., :3] = 1 - (1 - image[..., :3]) * cover.clip(0, 1)[..., None]
        extent = (window.x(window.since), window.x(window.until), -0.5, hosts - 0.5)
        axes.imshow(image[..., :3], extent=extent, origin="lower", aspect="auto", interpolation="nearest")
        return
    x, y = window.x(np.stack([left, right, right, left], 1)), np.stack([bottom, bottom, top, top], 1) - 0.5
    outline = np.where((right - left > length / 200) & (top - bottom > hosts / 70), 0.4, 0.0)
    corners: Any = np.stack([x, y], 2)
    tints = colours.to_rgba(np.ma.masked_invalid(paid))
    axes.add_collection(PolyCollection(corners, facecolors=tints, edgecolors="white", linewidths=outline))
    if len(row) <= _MOST_NAMED and not entry.timeline.shares_hosts:
        for job, (middle_x, middle_y), width, height in zip(
            row, corners.mean(axis=1), (right - left) / length, (top - bottom) / hosts, strict=True
        ):
            text = canvas.short(jobs.ids[job], 20)
            if width > 0.011 * (len(text) + 1) and height > 0.1:
                axes.text(middle_x, middle_y, text, ha="center", va="center", size=8, bbox=canvas.PLATE)


def coverage(
    across: list[Floats], up: list[Floats], weights: list[Floats], shape: tuple[int, int]
) -> list[Floats]:
    """For each weighting, the sum over rectangles of their weight times their exact area in each pixel.

    A rectangle is four signed corners, which running sums along both axes fill in. A corner that lies
    between pixels is shared among them.
    """
    height, width = shape[0] + 2, shape[1] + 2
    grids = np.zeros((len(weights), height * width))
    for column, x_share in _steps(*across):
        for line, y_share in _steps(*up):
            pixel, share = line * width + column, x_share * y_share
            for grid, weight in zip(grids, weights, strict=True):
                grid += sum_by(pixel, share * weight, height * width)
    return list(grids.reshape(-1, height, width).cumsum(1).cumsum(2)[:, :-2, :-2])


def _steps(low: Floats, high: Floats) -> list[tuple[Any, Floats]]:
    steps = []
    for sign, edge in ((1, low), (-1, high)):
        pixel = edge.astype(np.int64)
        steps += [(pixel, sign * (1 - (edge - pixel))), (pixel + 1, sign * (edge - pixel))]
    return steps
