"""The figures by name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike, write_files
from carbonplug.model.units import DAY, parse_duration
from carbonplug.results.report import curves, totals
from carbonplug.results.report.canvas import Chart, Window, short, styled
from carbonplug.results.report.gantt import gantt
from carbonplug.results.report.standings import Standings

FORMATS = ("png", "svg", "pdf")
_FIGURES: dict[str, Callable[[Standings, Window], Chart]] = {
    "tradeoff": totals.tradeoff,
    "power": curves.power,
    "day": curves.day,
    "carbon": curves.carbon,
    "gantt": gantt,
    "hosts": curves.hosts,
    "users": partial(totals.owners, "user"),
    "projects": partial(totals.owners, "project"),
}


def available(standings: Standings) -> list[str]:
    """The figures that these runs have data for."""
    span = standings.baseline.summary.span_seconds
    lacking = {
        "tradeoff": len(standings.entries) < 2,
        "day": not 2 * DAY <= span < 36500 * DAY,
        "users": not any(entry.timeline.grams_by["user"] for entry in standings.entries),
        "projects": not any(entry.timeline.grams_by["project"] for entry in standings.entries),
    }
    return [kind for kind in _FIGURES if not lacking.get(kind)]


def window_of(standings: Standings, since: float | str = 0, until: float | str | None = None) -> Window:
    span = standings.baseline.summary.span_seconds or 1.0
    first = parse_duration(since, "since")
    last = span if until is None else min(span, parse_duration(until, "until"))
    if first >= last:
        raise InputError(
            f"there is nothing to draw since {since}. The run lasts {span:,.0f} s: choose a part."
        )
    return Window(first, last, standings.baseline.timeline.start)


def draw(standings: Standings, kind: str, window: Window, title: str = "") -> Chart:
    if kind not in available(standings):
        problem = "this run has no data for the" if kind in _FIGURES else "there is no"
        raise InputError(f'{problem} figure "{kind}". Choose one of {", ".join(available(standings))}.')
    with styled():
        chart = _FIGURES[kind](standings, window)
        if title:
            chart.suptitle(short(title, 100), x=0.005, ha="left", size=11, weight="bold")
    return chart


def plot(
    standings: Standings, kind: str, path: PathLike | None, since: float | str, until: float | str | None
) -> Chart:
    chart = draw(standings, kind, window_of(standings, since, until), standings.title)
    if path is not None:
        write_files({Path(path): [chart.render(checked_format(Path(path).suffix[1:], path))]})
    return chart


def checked_format(suffix: str, what: PathLike) -> str:
    if suffix.lower() not in FORMATS:
        raise InputError(f'{what}: a figure cannot be saved as "{suffix}". Choose {", ".join(FORMATS)}.')
    return suffix.lower()
