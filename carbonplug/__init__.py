"""What a scheduling policy costs in CO2 and in waiting time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from carbonplug.errors import CarbonplugError as CarbonplugError
from carbonplug.errors import InputError as InputError
from carbonplug.errors import SchedulingError as SchedulingError
from carbonplug.version import __version__ as __version__

if TYPE_CHECKING:
    from carbonplug.api import simulate as simulate
    from carbonplug.cluster.policy import Policy as Policy
    from carbonplug.engine.messages import ProtocolOptions as ProtocolOptions
    from carbonplug.formats.convert import to_batsim as to_batsim
    from carbonplug.formats.grids import read_intensity as read_intensity
    from carbonplug.formats.platform import read_platform as read_platform
    from carbonplug.formats.platform_template import platform_xml as platform_xml
    from carbonplug.formats.workloads import read_workload as read_workload
    from carbonplug.model.units import Seconds as Seconds
    from carbonplug.results.result import Result as Result
    from carbonplug.scheduling.adapter import PolicyScheduler as PolicyScheduler

# Each name is imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Policy": "cluster.policy",
    "PolicyScheduler": "scheduling.adapter",
    "ProtocolOptions": "engine.messages",
    "Result": "results.result",
    "Seconds": "model.units",
    "platform_xml": "formats.platform_template",
    "read_intensity": "formats.grids",
    "read_platform": "formats.platform",
    "read_workload": "formats.workloads",
    "simulate": "api",
    "to_batsim": "formats.convert",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'carbonplug' has no attribute '{name}'")
    return getattr(import_module(f"carbonplug.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "CarbonplugError", "InputError", "SchedulingError", "__version__"])
