"""carbonplug's `first-fit`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class FirstFit(PolicyScheduler):
    wrapped_policy = "first-fit"
