"""carbonplug's `green-window`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class GreenWindow(PolicyScheduler):
    wrapped_policy = "green-window"
