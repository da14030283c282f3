"""carbonplug's `green-window+shutdown`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class GreenWindowShutdown(PolicyScheduler):
    wrapped_policy = "green-window+shutdown"
