"""carbonplug's `augur`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class Augur(PolicyScheduler):
    wrapped_policy = "augur"
