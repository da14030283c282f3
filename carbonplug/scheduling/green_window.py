"""Starts each job in its greenest window."""

import numpy as np

from carbonplug.cluster.policy import Policy
from carbonplug.model.intensity import Intensity
from carbonplug.model.units import DAY, Floats, Seconds
from carbonplug.model.workload import Job
from carbonplug.scheduling.gate import Gate


class GreenWindow(Gate):
    """Holds each job until the window, within `max_wait`, in which the forecast intensity is lowest."""

    def __init__(self, inner: Policy, max_wait: Seconds = DAY) -> None:
        super().__init__(inner, max_wait)

    def submitted(self, job: Job) -> None:
        release = self.release_time(job, self.deadline(job))
        self.admit(job) if release <= self.cluster.now else self.cluster.agenda.at(release, self.admit, job)

    def release_time(self, job: Job, deadline: float) -> float:
        cluster = self.cluster
        forecast = cluster.forecast(cluster.pool.demands[job.request].eligible.bounds[0])
        return cluster.now if forecast is None else best_start(forecast, cluster.now, deadline, job.estimate)


def best_start(forecast: Intensity, earliest: float, latest: float, seconds: float) -> float:
    """The earliest start with the least mean intensity. It is a limit, or has an end of the job on a step."""
    if not forecast.repeats:
        latest = max(earliest, min(latest, forecast.end - seconds))
    steps = [
        _steps(forecast, earliest, latest),
        _steps(forecast, earliest + seconds, latest + seconds) - seconds,
    ]
    starts = np.concatenate([[earliest, latest], *steps]).clip(earliest, latest)
    means = forecast.mean(starts, starts + seconds)
    return float(starts[means <= means.min() + 1e-6].min())


def _steps(series: Intensity, start: float, end: float) -> Floats:
    times = series.times
    if series.repeats:
        period = series.end - times[0]
        laps = np.arange((start - times[0]) // period, (end - times[0]) // period + 1)
        times = (times + period * laps[:, None]).ravel()
    return times[times.searchsorted(start) : times.searchsorted(end)]
