"""carbonplug's `as-logged`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class AsLogged(PolicyScheduler):
    wrapped_policy = "as-logged"
