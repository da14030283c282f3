"""The figures of a run, and what it takes to reproduce them."""

from collections import Counter
from typing import Any

import numpy as np
from msgspec import Struct

from carbonplug.engine.simulation import Simulation
from carbonplug.model.source import Source
from carbonplug.model.workload import JobState
from carbonplug.results import remarks
from carbonplug.results.outcome import Outcome
from carbonplug.scheduling.options import plain
from carbonplug.version import __version__

FORMAT_VERSION = 1
"""Of the summary and of the tables that are saved with it."""


class Input(Struct):
    role: str
    path: str
    sha256: str


class Timing(Struct):
    """Real time, which differs from run to run."""

    simulation_seconds: float
    scheduling_seconds: float


class Summary(Struct, kw_only=True):
    """docs/outputs.md defines each field."""

    format_version: int = FORMAT_VERSION
    version: str = __version__
    scheduler: str
    energy_joules: float
    carbon_grams: float
    unallocated_energy_joules: float
    unallocated_carbon_grams: float
    overhead_energy_joules: float | None = None
    overhead_carbon_grams: float | None = None
    embodied_carbon_grams: float | None = None
    onsite_water_litres: float | None = None
    offsite_water_litres: float | None = None
    makespan_seconds: float
    span_seconds: float
    mean_wait_seconds: float
    median_wait_seconds: float
    max_wait_seconds: float
    utilisation: float
    hosts: int
    jobs: int
    jobs_completed: int
    jobs_successful: int
    jobs_failed: int
    jobs_timed_out: int
    jobs_killed: int
    jobs_rejected: int
    rejected_by_reason: dict[str, int] = {}
    jobs_unfinished: int
    jobs_skipped: int
    skipped_by_reason: dict[str, int]
    jobs_outran_request: int
    jobs_without_request: int
    start: str | None
    start_reason: str
    intensity_holes: int
    notes: list[str]
    policy_figures: dict[str, float]
    options: dict[str, Any]
    settings: dict[str, Any]
    inputs: list[Input]
    timing: Timing

    def __getitem__(self, field: str) -> Any:
        if field not in self.__struct_fields__:
            raise KeyError(field)
        return getattr(self, field)


class Provenance(Struct):
    """How a run was asked for."""

    scheduler: str
    options: dict[str, Any]
    settings: dict[str, Any]
    sources: dict[str, list[Source]]
    """By role."""


def summarise(outcome: Outcome, simulation: Simulation, provenance: Provenance) -> Summary:
    jobs, grids, total = outcome.jobs, simulation.grids, outcome.bill.by_host
    cluster = simulation.cluster
    attributed, _ = outcome.by_job
    states = Counter([job.state for job in jobs])
    skipped = sum((workload.skipped for workload in simulation.workloads), Counter[str]())
    assumed = sum((workload.assumed for workload in simulation.workloads), Counter[str]())
    walltimes = outcome.column("walltime")
    waits = (outcome.start - outcome.submit)[~np.isnan(outcome.start)]
    waits = np.sort(waits) if len(waits) else np.zeros(1)
    core_seconds = float(simulation.platform.cores.sum()) * outcome.end
    footprint = outcome.bill.footprint_by_host(simulation.platform)
    figures = {name: plain(value) for name, value in cluster.policy.figures().items()}
    return Summary(
        scheduler=provenance.scheduler,
        energy_joules=round(float(total.joules.sum()), 6),
        carbon_grams=float(total.grams.sum()),
        unallocated_energy_joules=round(float(total.joules.sum() - attributed.joules.sum()), 6),
        unallocated_carbon_grams=float(total.grams.sum() - attributed.grams.sum()),
        **{name: float(column.sum()) for name, column in footprint.items()},  # type: ignore[arg-type]
        makespan_seconds=outcome.makespan,
        span_seconds=outcome.end,
        mean_wait_seconds=float(waits.mean()),
        median_wait_seconds=float(waits[(len(waits) - 1) // 2] + waits[len(waits) // 2]) / 2,
        max_wait_seconds=float(waits[-1]),
        utilisation=outcome.bill.held_core_seconds / core_seconds if core_seconds else 0.0,
        hosts=len(simulation.platform),
        jobs=len(jobs),
        jobs_completed=int(outcome.ended.sum()),
        jobs_successful=states[JobState.COMPLETED],
        jobs_failed=states[JobState.FAILED],
        jobs_timed_out=states[JobState.TIMED_OUT],
        jobs_killed=states[JobState.KILLED],
        jobs_rejected=states[JobState.REJECTED],
        rejected_by_reason=remarks.rejections(cluster) if states[JobState.REJECTED] else {},
        jobs_unfinished=states[JobState.SUBMITTED] + states[JobState.RUNNING],
        jobs_skipped=skipped.total(),
        skipped_by_reason=dict(sorted(skipped.items())),
        jobs_outran_request=int((outcome.finish > outcome.start + walltimes).sum()),
        jobs_without_request=int(np.isnan(walltimes).sum()),
        start=grids.start.isoformat() if grids.start else None,
        start_reason=grids.start_reason,
        intensity_holes=grids.holes,
        notes=[
            *(f"Jobs that {what}: {count:,}." for what, count in assumed.items()),
            *simulation.notes(),
            *(f"{name}: {value}" for name, value in figures.items() if not isinstance(value, int | float)),
            *remarks.lead_in(outcome.submit, outcome.end),
            *remarks.misspelt_properties(simulation.platform),
            *remarks.placeholders(cluster, grids),
        ],
        policy_figures={name: value for name, value in figures.items() if isinstance(value, int | float)},
        options=provenance.options,
        settings=provenance.settings,
        inputs=[Input(role, *source) for role, sources in provenance.sources.items() for source in sources],
        timing=Timing(round(simulation.wall_seconds, 6), round(simulation.scheduling_seconds, 6)),
    )
