"""Carbon for a run that Batsim has already made."""

from collections.abc import Mapping
from datetime import date, datetime

from carbonplug.api import rare_collections
from carbonplug.batsim.hosts import read_hosts
from carbonplug.engine.batsim.audit import Audit
from carbonplug.engine.batsim.workloads import for_batsim
from carbonplug.formats.batsim.outputs import read_batsim_outputs
from carbonplug.formats.files import PathLike
from carbonplug.formats.grid.grids import IntensitySpec, check_coverage
from carbonplug.model.platform import Platform
from carbonplug.results.result import Result
from carbonplug.results.summary import Provenance
from carbonplug.scenario import Scenario, WorkloadSpec


def account(
    prefix: PathLike,
    platform: PathLike | Platform,
    workload: WorkloadSpec,
    *,
    intensity: IntensitySpec = None,
    start: str | datetime | date | None = None,
    timezone: str | None = None,
    repeat_intensity: bool = False,
    roles: Mapping[str, str] | None = None,
    mmax: int = 0,
    batsim_overcount: bool = False,
) -> Result:
    """The result of the Batsim run that wrote `PREFIX_jobs.csv`, if its energy can be reproduced.

    The arguments are those of `carbonplug account`; docs/batsim.md describes them.
    """
    with rare_collections():
        outputs = read_batsim_outputs(prefix)
        scenario = Scenario.load(
            platform if isinstance(platform, Platform) else read_hosts(platform, roles, mmax),
            workload,
            intensity=intensity,
            start=start,
            timezone=timezone,
            repeat_intensity=repeat_intensity,
        )
        workloads = [for_batsim(each, scenario.platform).workload for each in scenario.workloads]
        audit = Audit(outputs, scenario.platform, workloads, scenario.grids)
        simulation = audit.checked_replay(batsim_overcount=batsim_overcount)
        check_coverage(scenario.grids, simulation.last_finish)
        settings = {**scenario.settings, "engine": "batsim", "batsim_overcount": batsim_overcount}
        provenance = Provenance(
            "as Batsim ran it", {}, settings, {**scenario.sources, "batsim": outputs.sources}
        )
        return Result(simulation, simulation.last_finish, provenance)
