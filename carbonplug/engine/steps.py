"""Walks through a composed profile."""

from collections.abc import Iterator
from typing import Any

from carbonplug.model.profiles import Composed, Delay, Profile


def steps(profile: Profile, progress: dict[str, Any]) -> Iterator[tuple[Profile, dict[str, Any]]]:
    """The simple profiles to run in turn, of which the first with a return code ends the job.

    `progress` is kept as Batsim reports it for a killed job. Each step comes with its own part of it.
    """
    progress["profile_name"] = profile.name
    if not isinstance(profile, Composed):
        yield profile, progress
        return
    for index in range(profile.repeat * len(profile.steps)):
        progress.update(current_task_index=index, current_task={})
        yield from steps(profile.steps[index % len(profile.steps)], progress["current_task"])
    if profile.return_code or not (profile.repeat and profile.steps):
        yield Delay(0.0, return_code=profile.return_code), {}
