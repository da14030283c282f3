"""Runs anyone's pybatsim scheduler in this process, on the real pybatsim classes, with no socket."""

import math
from typing import Any
from unittest.mock import patch

from batsim.batsim import Batsim, BatsimScheduler, Job

from carbonplug.cluster.cluster import Cluster
from carbonplug.model.units import DAY, HOUR
from carbonplug.scheduling.pybatsim.queries import forecast_steps


class _Message(dict[str, Any]):
    def __format__(self, _: str) -> str:
        """pybatsim formats every message for its log, even when that is off."""
        return f"{len(self['events'])} events at {self['now']}"


class _OrderlyJob(Job):  # type: ignore[misc]
    """pybatsim's jobs hash by address, so a scheduler that walks a set of them differs from run to run."""

    arrival: int

    def __hash__(self) -> int:
        return self.arrival


class _Mailbox:
    """Stands in for pybatsim's socket."""

    message: dict[str, Any]

    def recv(self, blocking: bool = False) -> dict[str, Any]:
        return _Message(self.message)

    def send(self, message: dict[str, Any]) -> None:
        self.message = message

    def bind(self) -> None:
        pass

    def close(self) -> None:
        pass


class CarbonBatsim(Batsim):  # type: ignore[misc]
    """A scheduler's `self.bs`: pybatsim's own class, which can also be asked about carbon."""

    def __init__(self, scheduler: Any, mailbox: _Mailbox, cluster: Cluster) -> None:
        self._cluster = cluster
        with patch("batsim.batsim.NetworkHandler", return_value=mailbox):
            super().__init__(scheduler, network_endpoint=None, timeout=None)

    def get_job_and_profile(self, event: dict[str, Any]) -> tuple[Any, Any]:
        job, profile = super().get_job_and_profile(event)
        job.__class__, job.arrival = _OrderlyJob, self.nb_jobs_submitted
        return job, profile

    def consume_time(self, t: float) -> float:
        if not 0 <= float(t) < math.inf:
            raise self._cluster.refusal(
                f"the scheduler called consume_time({t}), which takes a finite time of 0 or more"
            )
        return float(super().consume_time(t))

    def carbon_intensity(self, host: int = 0) -> float:
        """The intensity of a host's grid now, in g/kWh."""
        return self._cluster.intensity(host)

    def carbon_forecast(
        self, host: int = 0, horizon: float = DAY, step: float = HOUR
    ) -> list[tuple[float, float]]:
        """The start and the expected mean g/kWh of each step from now. Empty while there is no forecast."""
        return forecast_steps(self._cluster, host, horizon, step)

    def carbon_emission(self, host: int | None = None) -> float:
        """The grams that a host, or the whole platform, has emitted so far."""
        return self._cluster.carbon_grams(None if host is None else [host])


class CarbonScheduler(BatsimScheduler):  # type: ignore[misc]
    """A pybatsim scheduler that can ask `carbonplug batsim -C` about carbon, over the socket."""

    _answers: list[dict[str, Any]] | None = None

    def request_carbon(self, host: int | None = None, horizon: float = DAY, step: float = HOUR) -> None:
        """`onCarbonAnswer` gets the answer: without a host, host 0's intensity and the total emission."""
        if self._answers is None:
            self._answers = []
            self._receive, self.bs.network.recv = self.bs.network.recv, self._overhear
        where = {} if host is None else {"host": host}
        requests = {
            "carbon_emission": where,
            "carbon_intensity": where,
            "carbon_forecast": {**where, "horizon": horizon, "step": step},
        }
        query = {"timestamp": self.bs.time(), "type": "QUERY", "data": {"requests": requests}}
        self.bs._events_to_send.append(query)

    def onCarbonAnswer(self, answer: dict[str, Any]) -> None:
        """`answer` has `carbon_emission` in g, `carbon_intensity` in g/kWh and `carbon_forecast`."""
        raise NotImplementedError(f"{type(self).__name__} must define onCarbonAnswer(self, answer)")

    def onBeforeEvents(self) -> None:
        while self._answers:
            self.onCarbonAnswer(self._answers.pop(0))

    def _overhear(self, blocking: bool = False) -> Any:
        """pybatsim drops the answers that it does not know."""
        message = self._receive(blocking)
        assert self._answers is not None
        for event in message["events"] if message else ():
            if event["type"] == "ANSWER" and "carbon_emission" in event["data"]:
                self._answers.append(event["data"])
        return message


class Guest:
    """Hands Batsim's messages to a `BatsimScheduler`, and returns its replies."""

    cluster: Cluster

    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._mailbox = _Mailbox()
        self._batsim: CarbonBatsim | None = None

    def exchange(self, message: dict[str, Any]) -> dict[str, Any]:
        self._mailbox.message = message
        if self._batsim is None:
            self._batsim = CarbonBatsim(self._scheduler, self._mailbox, self.cluster)
        else:
            self._batsim.do_next_event()
        return self._mailbox.message
