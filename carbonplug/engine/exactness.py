"""Which inputs need more than the embedded engine."""

from collections.abc import Iterator, Sequence

from carbonplug.engine.options import EngineOptions
from carbonplug.errors import InputError
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import BatsimOnly, Composed, Parallel, Profile
from carbonplug.model.workload import Job, Workload


def need_for_simgrid(platform: Platform, workloads: Sequence[Workload], options: EngineOptions) -> str | None:
    """The first reason for which a run needs SimGrid, if there is any."""
    reasons = ["the simgrid engine was asked for"] * (options.engine == "simgrid")
    reasons += ["jobs may share hosts"] * options.compute_sharing
    for host_type, hosts in platform.members.items():
        if host_type.follows_profile:
            reasons.append(f'{host_type.origin}: host "{platform.names[hosts.bounds[0]]}" follows a profile')
    for workload in workloads:
        where = workload.sources[0].path if workload.sources else workload.name
        for profile in dict(zip(map(id, workload.profiles), workload.profiles, strict=True)).values():
            if isinstance(profile, (Composed, BatsimOnly)):
                check_runnable(profile, where)
            if not reasons and profile.communicates:
                reasons.append(f'{where}: profile "{profile.name}" communicates or moves data')
    return next(iter(reasons), None)


def require_simgrid(reason: str, engine: str) -> None:
    from carbonplug.simgrid import library

    if engine == "embedded":
        raise InputError(f"{reason}, which only SimGrid can run. Use --engine auto or simgrid.")
    if not library.available():
        raise InputError(f"{reason}, but SimGrid is not installed. {library.HOW_TO_GET_IT}")


def check_runnable(profile: Profile, where: str) -> None:
    for step in simple_steps(profile):
        if isinstance(step, BatsimOnly):
            raise InputError(
                f'{where}: profile "{step.name}" is of type {step.type}, which only Batsim itself runs. '
                "Use `carbonplug run --engine batsim`."
            )


def check_executors(job: Job, profile: Profile) -> None:
    """Raise a ValueError unless each vector of flops has one value for each executor."""
    for step in simple_steps(profile):
        if isinstance(step, Parallel) and len(step.flops) != job.request.count:
            raise ValueError(
                f'it has "res": {job.request.count}, but its profile "{step.name}" has {len(step.flops)} '
                'values in "cpu"'
            )


def simple_steps(profile: Profile) -> Iterator[Profile]:
    """What a profile is made of, without its repeats."""
    if isinstance(profile, Composed):
        for step in {id(step): step for step in profile.steps}.values():
            yield from simple_steps(step)
    else:
        yield profile
