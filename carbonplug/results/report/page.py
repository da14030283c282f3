"""The report: one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import jinja2
import numpy as np

from carbonplug.model.units import DAY, JOULES_PER_KWH, WEEK, format_duration
from carbonplug.results.report import figures
from carbonplug.results.report.canvas import Window, colour
from carbonplug.results.report.command import assignment
from carbonplug.results.report.scoreboard import footprint, scoreboard
from carbonplug.results.report.standings import Entry, Standings, forecast_of, percent, weight
from carbonplug.results.text import describe, figure, mass, start_sentence

_TOP_JOBS = 10
_TEXTS = {
    "tradeoff": ("Carbon saved against waiting time", "Higher and further left is better."),
    "power": ("Power under grid intensity", "Carbon is power times intensity."),
    "day": ("The average day", "A policy that follows the grid draws its power where the intensity is low."),
    "carbon": ("Cumulative carbon", "All hosts count, whether they compute, idle or sleep."),
    "gantt": ("Jobs on hosts", "Each job has the colour of the mean intensity of the energy that it used."),
    "hosts": ("Host states", ""),
    "users": ("Carbon by user", "Idle and sleeping hosts are charged to nobody."),
    "projects": ("Carbon by project", ""),
}


class Section(NamedTuple):
    name: str
    heading: str
    caption: str
    svg: str


def report_html(standings: Standings, command: str) -> bytes:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    entries, best = standings.entries, standings.best
    page = template.render(
        title=standings.title,
        answer=standings.answer(),
        caveats=standings.caveats(),
        base=standings.baseline.summary,
        span=format_duration(standings.baseline.summary.span_seconds),
        runs=[
            (entry.label, colour(position, standings), forecast_of(entry))
            for position, entry in enumerate(entries)
        ],
        best=best.label,
        columns=scoreboard(standings),
        footprint=footprint(standings.summaries),
        bound=_bound(standings),
        sections=list(_sections(standings)),
        top_jobs=_top_jobs(best),
        assumptions=list(_assumptions(standings)),
        details=[(entry.label, _options(entry), describe(entry.summary)) for entry in entries],
        inputs=dict.fromkeys((i.role, i.path, i.sha256) for entry in entries for i in entry.summary.inputs),
        command=command,
    )
    return page.encode(errors="replace")


def _sections(standings: Standings) -> Iterator[Section]:
    def section(name: str, kind: str, heading: str, caption: str, window: Window) -> Section:
        if kind in ("power", "hosts") and window.step[0]:
            caption += f" Each step is the mean of {'one ' * window.step[0].isalpha()}{window.step[0]}."
        if kind == "gantt" and any(entry.timeline.shares_hosts for entry in standings.entries):
            caption += " Jobs that share a host overlap."
        svg = figures.draw(standings, kind, window).render("svg").decode()
        return Section(name, heading, caption, svg[svg.index("<svg") :])

    whole = figures.window_of(standings)
    for kind in figures.available(standings):
        yield section(kind, kind, *_TEXTS[kind], whole)
        if kind == "power" and whole.step[1] >= DAY:
            since = whole.until / 2 // DAY * DAY
            week = whole._replace(since=since, until=since + WEEK)
            yield section("week", kind, "One week up close", "The week from the middle of the run.", week)


def _bound(standings: Standings) -> str:
    if not standings.possible_grams or standings.bound_grams is None:
        return ""
    share = standings.possible_grams / standings.baseline.summary.carbon_grams
    return (
        f"No schedule within these waits could save more than {percent(share)}, or emit less than "
        f"{weight(standings.bound_grams)}. “Of possible” is the part of that saving which a policy takes."
    )


def _top_jobs(entry: Entry) -> list[list[str]]:
    """A row of headings, then the jobs that emit most."""
    jobs = entry.timeline.jobs
    rows = np.argsort(-jobs.cost.grams, kind="stable")[:_TOP_JOBS].tolist()
    hosts = jobs.hosts.sizes()
    columns = {
        "Job": [jobs.ids[row] for row in rows],
        "User": [jobs.users[row] for row in rows],
        "Hosts": [f"{hosts[row]:,.0f}" for row in rows],
        "Wait": [format_duration(jobs.wait[row]) for row in rows],
        "Run time": [format_duration(jobs.finish[row] - jobs.start[row]) for row in rows],
        "Energy (kWh)": [figure(jobs.cost.joules[row] / JOULES_PER_KWH) for row in rows],
        "CO2e": [mass(jobs.cost.grams[row]) for row in rows],
    }
    filled = [[heading, *cells] for heading, cells in columns.items() if any(cells)]
    return list(map(list, zip(*filled, strict=True)))


def _options(entry: Entry) -> str:
    return ", ".join(assignment(*option) for option in entry.summary.options.items())


def _assumptions(standings: Standings) -> Iterator[tuple[str, str]]:
    entries, summary = standings.entries, standings.baseline.summary
    span = f"Totals run from second 0 to {format_duration(summary.span_seconds)}"
    if summary.settings.get("until") is not None:
        yield "Span", f"{span}, as --until asks."
    elif len(entries) > 1:
        yield (
            "Span",
            f"{span}, when the last job of any policy ends. Hosts count until then under every policy.",
        )
    else:
        yield "Span", f"{span}, when the last job ends."
    if summary.start:
        yield "Start", start_sentence(summary)
    yield "Power", "Simulated from the wattages in the platform, not measured. The master host is left out."
    series = [each.name for each in standings.baseline.timeline.grids.series]
    named = ", ".join(series[:5]) + (f" and {len(series) - 5:,} more" if len(series) > 5 else "")
    repeated = " The series repeats." if summary.settings.get("repeat_intensity") else ""
    yield "Carbon", f"Energy times grid intensity ({named}). Each value holds until the next.{repeated}"
    if summary.settings.get("signal") is not None:
        yield "Signal", "Schedulers follow --signal, which is not the intensity that carbon is counted by."
    if not all(map(forecast_of, entries)):
        but = ", except where the table marks another" if any(map(forecast_of, entries)) else ""
        yield "Forecast", f"Schedulers expect an intensity that is worked out from the past alone{but}."
    yield (
        "Waiting",
        "From submission to start, for the jobs that start. It includes time that a policy holds a job.",
    )
    if standings.possible_grams:
        yield (
            "Bound",
            "It knows the future and relaxes the limit on hosts, so no real policy need reach it. "
            "Each job may start as late as max_wait allows, or as any compared policy started it.",
        )
