"""carbonplug's `easy`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class Easy(PolicyScheduler):
    wrapped_policy = "easy"
