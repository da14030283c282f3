"""What a scheduling policy costs in CO2 and in waiting time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from carbonplug.errors import CarbonplugError as CarbonplugError
from carbonplug.errors import InputError as InputError
from carbonplug.errors import SchedulingError as SchedulingError
from carbonplug.version import __version__ as __version__

if TYPE_CHECKING:
    from carbonplug.api import simulate as simulate
    from carbonplug.batsim.account import account as account
    from carbonplug.batsim.stand_in import serve as serve
    from carbonplug.cluster.policy import Policy as Policy
    from carbonplug.engine.messages import ProtocolOptions as ProtocolOptions
    from carbonplug.formats.batsim.convert import to_batsim as to_batsim
    from carbonplug.formats.grid.grids import read_intensity as read_intensity
    from carbonplug.formats.platform.reader import read_platform as read_platform
    from carbonplug.formats.platform.template import platform_xml as platform_xml
    from carbonplug.formats.workflows.task_records import TaskRecord as TaskRecord
    from carbonplug.formats.workflows.workload import workflow_workload as workflow_workload
    from carbonplug.formats.workloads import read_workload as read_workload
    from carbonplug.model.units import Seconds as Seconds
    from carbonplug.prediction.fitting import fit_predictor as fit_predictor
    from carbonplug.prediction.footprint import simulate_predictions as simulate_predictions
    from carbonplug.prediction.hosts import nodes_platform_xml as nodes_platform_xml
    from carbonplug.prediction.node_profiler import profile_node as profile_node
    from carbonplug.prediction.workflow_profiler import collect_traces as collect_traces
    from carbonplug.prediction.workflow_profiler import profile_workflow as profile_workflow
    from carbonplug.results.result import Result as Result
    from carbonplug.scheduling.pybatsim.adapter import PolicyScheduler as PolicyScheduler
    from carbonplug.scheduling.pybatsim.guest import CarbonScheduler as CarbonScheduler
    from carbonplug.study.calibration import calibrate as calibrate
    from carbonplug.study.calibration import validate as validate
    from carbonplug.study.compare import compare as compare
    from carbonplug.study.comparison import Comparison as Comparison
    from carbonplug.study.power.fitting import fit_power as fit_power
    from carbonplug.study.sweep import sweep as sweep
    from carbonplug.study.usage import usage as usage

# Each name is imported on first use, so that a command loads only what it needs.
_HOMES = {
    "CarbonScheduler": "scheduling.pybatsim.guest",
    "Comparison": "study.comparison",
    "Policy": "cluster.policy",
    "PolicyScheduler": "scheduling.pybatsim.adapter",
    "ProtocolOptions": "engine.messages",
    "Result": "results.result",
    "Seconds": "model.units",
    "TaskRecord": "formats.workflows.task_records",
    "account": "batsim.account",
    "calibrate": "study.calibration",
    "collect_traces": "prediction.workflow_profiler",
    "compare": "study.compare",
    "fit_power": "study.power.fitting",
    "fit_predictor": "prediction.fitting",
    "nodes_platform_xml": "prediction.hosts",
    "platform_xml": "formats.platform.template",
    "profile_node": "prediction.node_profiler",
    "profile_workflow": "prediction.workflow_profiler",
    "read_intensity": "formats.grid.grids",
    "read_platform": "formats.platform.reader",
    "read_workload": "formats.workloads",
    "serve": "batsim.stand_in",
    "simulate": "api",
    "simulate_predictions": "prediction.footprint",
    "sweep": "study.sweep",
    "to_batsim": "formats.batsim.convert",
    "usage": "study.usage",
    "validate": "study.calibration",
    "workflow_workload": "formats.workflows.workload",
}

__all__ = ["CarbonplugError", "InputError", "SchedulingError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'carbonplug' has no attribute '{name}'")
    return getattr(import_module(f"carbonplug.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
