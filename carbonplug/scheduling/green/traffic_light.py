"""VISPA's energy traffic light (arXiv:2604.22799)."""

import math
from datetime import UTC
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from carbonplug.cluster.policy import Policy, notes_of
from carbonplug.errors import InputError
from carbonplug.formats.grid.grids import describe_span
from carbonplug.formats.grid.lights import USUAL_SECONDS, read_lights
from carbonplug.model.intensity import Intensity
from carbonplug.model.light import Light, light_of_intensity, parse_light
from carbonplug.model.source import Source
from carbonplug.model.units import DAY, HOUR, MINUTE, Seconds
from carbonplug.model.workload import Job, Request
from carbonplug.scheduling.green.gate import Gate

REFRESH_SECONDS = 15 * MINUTE
"""How often a light that follows the intensity is looked at, as in the paper."""
_ALARM_SECONDS = 2 * HOUR
"""Most jobs start long before their deadline, so it goes on the agenda only when it is about so near."""


class _Wish(Struct, gc=False):
    light: int
    request: Request
    """Without the zone that the light sent the job to."""
    deadline: float


class TrafficLight(Gate):
    """Lets a job start only while the light is at least its flag, or once it has waited `max_wait`.

    `light` gives signals or renewable shares. Without it, each zone's light follows its intensity.
    """

    def __init__(self, inner: Policy, flag: str = "red", max_wait: Seconds = DAY, light: Any = None) -> None:
        super().__init__(inner, max_wait)
        self.flag = parse_light(flag, "the option flag")
        self.light = light
        self._sources: list[Source] = []

    def begin(self) -> None:
        self._series = None if self.light is None else self._read()
        self._lights: list[int] = []
        """Of each zone, until `_next_look`."""
        self._next_look = self._alarms_until = -math.inf
        self._look_due = False
        self._wishes: dict[Job, _Wish] = {}
        """The jobs that the light still binds, and some that have started, in order of submission."""
        self._held: set[Job] = set()
        self._flagged = 0
        """Jobs that ask for more than red, which is 0."""

    def submitted(self, job: Job) -> None:
        cluster, wanted = self.cluster, self.flag if job.light is None else job.light
        request = job.request if job.request.zone is None else replace(job.request, zone=None)
        self._flagged += wanted > 0
        if not wanted or (deadline := self.deadline(job)) <= cluster.now:
            self.admit(job)
            return
        self._refresh()
        self._wishes[job] = _Wish(wanted, request, deadline)
        if deadline <= self._alarms_until:
            cluster.agenda.at(deadline, self._expire, job)
        self._sort(job)
        self._keep_looking()

    def finished(self, job: Job) -> None:
        self._wishes.pop(job, None)
        self.inner.finished(job)

    def notes(self) -> list[str]:
        note = "No job asked for yellow or green, so the light held none. To flag all, give -o flag=green."
        return notes_of(self.inner) + [note] * (not self._flagged)

    def sources(self) -> dict[str, list[Source]]:
        return self.inner.sources() | {"light": self._sources}

    def _read(self) -> Intensity:
        start = self.cluster.start_date
        lights = read_lights(self.light, (start and start.tzinfo) or UTC)
        series, self._sources = lights.series, list(lights.sources)
        if series.dated and start is None:
            raise InputError(f"{series.name}: has dates, but the run has none. Give --start DATE.")
        return series.shifted(start.timestamp()) if start and series.dated else series

    def _sort(self, job: Job) -> None:
        """Hold a job that is not in the queue, or let it in."""
        allowed, zone = self._verdict(self._wishes[job])
        if allowed:
            self._held.discard(job)
            self.admit(job, zone)
        else:
            self._held.add(job)

    def _verdict(self, wish: _Wish) -> tuple[bool, int | None]:
        """Whether the job may start, and the zone to keep it to if only some zones' lights allow that."""
        lights = self._lights
        if min(lights) >= wish.light or max(lights) < wish.light:
            return lights[0] >= wish.light, None
        if all(lights[zone] >= wish.light for zone in self.zones_of(wish.request)):
            return True, None
        homes = [zone for zone in self.homes(wish.request) if lights[zone] >= wish.light]
        best = max(homes, key=lambda zone: (lights[zone], self.cluster.zones[zone].size), default=None)
        return best is not None, best

    def _set_alarms(self, until: float) -> None:
        for job, wish in self._wishes.items():
            if self._alarms_until < wish.deadline <= until:
                self.cluster.agenda.at(wish.deadline, self._expire, job)
        self._alarms_until = until

    def _expire(self, job: Job) -> None:
        if self._wishes.pop(job, None) is None:
            return
        if job in self._held:
            self._held.remove(job)
            self.admit(job)
        else:
            self.free_from_zone(job)

    def _keep_looking(self) -> None:
        if self._wishes and not self._look_due and self._next_look < math.inf:
            self._look_due = True
            self.cluster.agenda.at(self._next_look, self._look, None)

    def _look(self, _: None) -> None:
        self._look_due = False
        if not self._held and all(job.placement for job in reversed(self._wishes)):
            self._wishes.clear()
        if self._wishes:
            self._refresh()
            self._keep_looking()

    def _refresh(self) -> None:
        """Bring the lights up to date. Jobs that they no longer allow leave the queue, and others join it."""
        if self.cluster.now < self._next_look:
            return
        before = self._lights
        self._lights, self._next_look = (
            self._by_intensity() if self._series is None else self._by(self._series)
        )
        if self._next_look > self._alarms_until:
            self._set_alarms(self._next_look + _ALARM_SECONDS)
        if self._lights == before:
            return
        held = [job for job in self._wishes if job in self._held]
        queued = (job for job in self._wishes if job not in self._held and job.placement is None)
        if any(self._verdict(self._wishes[job]) != (True, job.request.zone) for job in queued):
            held = self.inner.withdraw() + held
        for job in held:
            if job in self._wishes:
                self._sort(job)
            else:
                self.admit(job)

    def _by(self, series: Intensity) -> tuple[list[int], float]:
        now = self.cluster.now
        gaps = [(-math.inf, float(series.times[0])), *series.long_holes, (series.end, math.inf)]
        for start, end in gaps:
            if start <= now < end:
                span = describe_span(self.cluster.start_date, float(series.times[0]), series.end)
                gap = describe_span(self.cluster.start_date, now, min(end, now + self.max_wait))
                raise InputError(
                    f"{series.name}: has no light {gap}, when jobs wait for it. Its data runs {span}. "
                    "Add files for the rest, as in -o 'light=*.json', or choose another --start."
                )
        step = int(series.times.searchsorted(now, "right"))
        following = float(series.times[step]) if step < len(series.times) else series.end
        return [int(series.at(np.array([now]))[0])], following

    def _by_intensity(self) -> tuple[list[int], float]:
        """With no past to compare with, the light is green, so that no job is held."""
        cluster, lights = self.cluster, list[int]()
        for hosts in cluster.zones:
            host = hosts.bounds[0]
            usual = cluster.trailing_intensity(USUAL_SECONDS, host)
            lights.append(
                Light.GREEN if usual is None else light_of_intensity(cluster.intensity(host), usual)
            )
        phase = cluster.start_date.timestamp() % REFRESH_SECONDS if cluster.start_date else 0.0
        return lights, ((cluster.now + phase + 1e-6) // REFRESH_SECONDS + 1) * REFRESH_SECONDS - phase
