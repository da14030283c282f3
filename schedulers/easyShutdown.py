"""carbonplug's `easy+shutdown`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class EasyShutdown(PolicyScheduler):
    wrapped_policy = "easy+shutdown"
