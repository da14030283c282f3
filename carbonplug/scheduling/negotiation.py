"""HTCondor's negotiation cycle."""

import math

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.model.units import Seconds


class Negotiation(Layer):
    """Lets the inner policy decide only at whole multiples of `match_interval`."""

    def __init__(self, inner: Policy, match_interval: Seconds = 0.0) -> None:
        super().__init__(inner)
        self.match_interval = match_interval

    def begin(self) -> None:
        self._next = math.inf
        """The time of the next cycle, once anything has happened since the last."""
        self._due = False

    def decide(self) -> None:
        now, interval = self.cluster.now, self.match_interval
        if self._next == math.inf:
            self._next = math.ceil(now / interval - 1e-9) * interval if interval else now
            if self._next > now:
                self.cluster.agenda.at(self._next, self._open, None)
            else:
                self._due = True
        if self._due:
            self._next, self._due = math.inf, False
            self.inner.decide()

    def hosts_wanted(self, by: float) -> int:
        """Jobs that have come since the last cycle will be matched in the next."""
        wanted, cluster = self.inner.hosts_wanted(by), self.cluster
        for job in reversed(cluster.waiting) if self._next <= by else ():
            if job.submit_time <= self._next - self.match_interval:
                break
            wanted += cluster.pool.demands[job.request].hosts
        return wanted

    def _open(self, _: None) -> None:
        self._due = True
