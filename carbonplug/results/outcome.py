"""A finished run as arrays, from which every table and figure is made."""

from functools import cached_property
from operator import attrgetter

import numpy as np

from carbonplug.accounting.bill import Rests
from carbonplug.accounting.draws import Cost
from carbonplug.cluster.cluster import Cluster
from carbonplug.model.units import Floats


class Outcome:
    """Per-job arrays are in order of submission, with NaN for what did not happen."""

    def __init__(self, cluster: Cluster, end: float) -> None:
        self.cluster = cluster
        self.jobs = cluster.jobs
        self.submit, self.start, self.finish = map(self.column, ("submit_time", "start_time", "finish_time"))
        self.ended = ~np.isnan(self.finish)
        self.makespan = float(self.finish[self.ended].max(initial=0.0))
        self.end = end
        """Totals run from second 0 to here."""
        self.bill = cluster.ledger.bill(self.end)
        self.marks = cluster.tracer.marks()

    def column(self, attribute: str) -> Floats:
        return np.fromiter(map(attrgetter(attribute), self.jobs), float, len(self.jobs))

    @cached_property
    def moves(self) -> Rests:
        return self.cluster.ledger.moves()

    @cached_property
    def by_job(self) -> tuple[Cost, Floats]:
        return self.bill.by_job(len(self.jobs))

    @cached_property
    def at_marks(self) -> Cost:
        """The platform's cost up to each mark. A scheduler may go on switching hosts after the last job."""
        last = float(self.marks.time.max(initial=0.0))
        bill = self.bill if last <= self.end else self.cluster.ledger.bill(last)
        return bill.cost_until(self.marks.time)

    @cached_property
    def stretch(self) -> Floats:
        """Batsim counts a job of no length as lasting 10 microseconds."""
        seconds = self.finish - self.start
        seconds[seconds == 0] = 1e-5
        return (self.start - self.submit + seconds) / seconds
