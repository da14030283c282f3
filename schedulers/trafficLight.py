"""carbonplug's `traffic-light`, for pybatsim's own launcher."""

from carbonplug import PolicyScheduler


class TrafficLight(PolicyScheduler):
    wrapped_policy = "traffic-light"
