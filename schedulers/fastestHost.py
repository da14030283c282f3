"""carbonplug's `fastest-host`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class FastestHost(PolicyScheduler):
    wrapped_policy = "fastest-host"
