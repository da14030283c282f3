"""A day's lights for people, and posting them to a chat."""

import time
from datetime import date, datetime, timedelta, tzinfo
from itertools import groupby

import msgspec

from carbonplug.condor.feed import Feed, reading_at
from carbonplug.condor.web import request
from carbonplug.errors import CarbonplugError
from carbonplug.formats.grid.signal_reply import Reading


def forecast(feed: Feed, days_ahead: int = 1, zone: tzinfo | None = None, now: float | None = None) -> str:
    """One line for each spell of a light, in `zone` or in local time."""
    now = time.time() if now is None else now
    day = datetime.fromtimestamp(now, zone).date() + timedelta(days_ahead)
    start, end = _midnight(day, zone), _midnight(day + timedelta(1), zone)
    signal, fresh, problem = feed.get(now, (start + end) / 2)
    minutes = [(moment, signal and reading_at(signal, moment)) for moment in range(start, end, 60)]
    if signal is None or not any(reading for _, reading in minutes):
        reason = problem or "the next day's is published in the evening."
        raise CarbonplugError(f"there is no forecast for {day}: {reason}")
    lines = [f"Energy traffic light for {day:%A, %Y-%m-%d} ({_clock(start, zone, '%Z')})"]
    for light, group in groupby(minutes, lambda minute: minute[1] and minute[1].light):
        moments, readings = zip(*group, strict=True)
        until = "24:00" if moments[-1] + 60 == end else _clock(moments[-1] + 60, zone)
        name = "no data" if light is None else light.name.lower()
        lines.append(f"{_clock(moments[0], zone)}-{until}  {name:<6}  {_share(readings)}".rstrip())
    if signal.substitute:
        lines.append("The service lacked data, and estimated this from earlier days.")
    if not fresh:
        lines.append(f"This forecast is stale: {problem}")
    return "\n".join([*lines, "Data: Energy-Charts, Fraunhofer ISE"])


def post(text: str, webhook_url: str, timeout_seconds: float = 10.0) -> None:
    """To an incoming webhook that takes `{"text": ...}`, as Mattermost's and Slack's do."""
    request(webhook_url.strip(), "the webhook", timeout_seconds, msgspec.json.encode({"text": text}))


def _midnight(day: date, zone: tzinfo | None) -> int:
    return int(datetime(day.year, day.month, day.day, tzinfo=zone).timestamp())


def _clock(unix_seconds: int, zone: tzinfo | None, pattern: str = "%H:%M") -> str:
    return datetime.fromtimestamp(unix_seconds, zone).astimezone(zone).strftime(pattern)


def _share(readings: tuple[Reading | None, ...]) -> str:
    shares = [each.share_percent for each in readings if each and each.share_percent is not None]
    return f"{sum(shares) / len(shares):.0f} % renewable" if shares else ""
