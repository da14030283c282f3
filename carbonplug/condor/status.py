"""The present light, as the machine attributes that a startd cron job prints."""

import time
from typing import NamedTuple

from carbonplug.condor.feed import Feed, reading_at
from carbonplug.model.light import Light

GRID_LIGHT, GRID_EXPIRES, GRID_STALE = "CarbonplugGridLight", "CarbonplugGridExpires", "CarbonplugGridStale"
PERIOD_SECONDS = 15 * 60


class Status(NamedTuple):
    light: Light
    """Green when stale, so that no job is held."""
    expires_unix_seconds: int
    """A startd keeps a cron job's last output for ever, so the rule ignores the light from then on."""
    stale: bool
    problem: str

    def classad(self) -> str:
        return (
            f"{GRID_LIGHT} = {self.light.value}\n"
            f"{GRID_EXPIRES} = {self.expires_unix_seconds}\n"
            f"{GRID_STALE} = {str(self.stale).lower()}\n"
            "- update:true\n"
        )


def status(feed: Feed, now: float | None = None) -> Status:
    """A failure of the service, the file or the cache is no error: it is the status's `problem`."""
    now = time.time() if now is None else now
    signal, fresh, problem = feed.get(now, now)
    if signal and fresh and (reading := reading_at(signal, now)):
        return Status(reading.light, int(min(now + 2 * PERIOD_SECONDS, signal.end)), False, problem)
    problem = problem or "it has no light for the present."
    return Status(Light.GREEN, int(now), True, f"The signal is stale, so no job is held back: {problem}")
