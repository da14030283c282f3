"""carbonplug's `fcfs`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class Fcfs(PolicyScheduler):
    wrapped_policy = "fcfs"
