"""Choosing the date of simulated second 0. The choice never depends on the scheduler."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

from carbonplug.errors import InputError
from carbonplug.model.intensity import Intensity
from carbonplug.model.units import DAY, WEEK, format_duration
from carbonplug.model.workload import Workload

LEAD_IN_SECONDS = 30 * DAY
"""The most history that is left before the start, for the forecast."""
SLACK_SECONDS = WEEK
"""Left after the workload's end, because policies delay jobs. It comes before any lead-in."""


def log_date(workloads: Sequence[Workload]) -> datetime | None:
    return min((workload.start for workload in workloads if workload.start), default=None)


def choose_start(
    dated: Sequence[Intensity], workloads: Sequence[Workload], zone: tzinfo, until: float | None, repeat: bool
) -> tuple[datetime | None, str]:
    """The start within series that are in Unix time, and the reason for it."""
    own = log_date(workloads)
    if own and (repeat or all(series.times[0] <= own.timestamp() < series.end for series in dated)):
        return own.astimezone(zone), "the log's own date"
    if not dated:
        return None, ""

    span = _span_seconds(workloads) if until is None else until
    stretches = _stretches(dated)
    if not stretches and not repeat:
        latest = max(dated, key=lambda series: series.times[0])
        raise InputError(
            f"{latest.name}: has no dates in common with the other zones' intensity. "
            "Give series for the same span, or add --repeat-intensity."
        )
    slack = SLACK_SECONDS if until is None else 0.0
    first, end = max(
        stretches or _stretches(dated[:1]), key=lambda stretch: min(stretch[1] - stretch[0], span + slack)
    )
    room = end - first - span - slack
    if own is None:
        # How long such a workload runs is not known, so half of the room stays after it.
        days = int(min(LEAD_IN_SECONDS, max(room / 2, 0)) // DAY)
        reason = f"{days} days into the intensity series" if days > 1 else "the start of the intensity series"
        return datetime.fromtimestamp(first + (days > 1) * days * DAY, zone), reason

    opening = datetime.fromtimestamp(first, zone)
    lacking = first - own.timestamp()
    why = f", which lacks the log's first {format_duration(lacking)}" if 0 < lacking < span else ""
    daily = [datetime.combine(opening.date() + timedelta(days), own.time(), zone) for days in range(32)]
    weekly = [moment for moment in daily if moment.weekday() == own.weekday()]
    for moments, reason in ((weekly, "weekday and time of day"), (daily, "time of day")):
        fitting = [moment for moment in moments if first <= moment.timestamp() <= end - span]
        if fitting:
            roomy = [each for each in fitting if each.timestamp() - first <= min(LEAD_IN_SECONDS, room)]
            moment = roomy[-1] if roomy else fitting[0]
            return moment, f"the log's {reason}, within the intensity series{why}"
    return opening, f"the start of the intensity series{why}"


def _span_seconds(workloads: Sequence[Workload]) -> float:
    """How long the run is expected to last."""
    spans = [
        workload.logged_span_seconds
        or max((job.submit_time + (job.walltime or 0.0) for job in workload.jobs), default=0.0)
        for workload in workloads
    ]
    return max(spans, default=0.0)


def _stretches(dated: Sequence[Intensity]) -> list[tuple[float, float]]:
    """The spans that every series covers without a long hole."""
    first, end = max(float(series.times[0]) for series in dated), min(series.end for series in dated)
    stretches = []
    for hole_start, hole_end in [*sorted(hole for series in dated for hole in series.long_holes), (end, end)]:
        if first < min(hole_start, end):
            stretches.append((first, min(hole_start, end)))
        first = max(first, hole_end)
    return stretches
