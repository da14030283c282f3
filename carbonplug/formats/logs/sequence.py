"""Logs that follow one another, such as monthly exports, put on one clock."""

from collections import Counter
from dataclasses import replace

import msgspec

from carbonplug.model.units import DAY
from carbonplug.model.workload import Workload

_LONGEST_GAP_SECONDS = 62 * DAY
"""Logs that lie further apart are taken to be of different sites, and each keeps its own second 0."""


def in_sequence(workloads: list[Workload]) -> list[Workload]:
    """The same workloads, with each dated log as far from second 0 as it is from the earliest."""
    dated = sorted((each.start.timestamp(), place) for place, each in enumerate(workloads) if each.start)
    if len({start for start, _ in dated}) < 2:
        return workloads
    origin, first = dated[0]
    covered, joined = origin, list(workloads)
    for start, place in dated:
        if start > covered + _LONGEST_GAP_SECONDS:
            overlaid = "are from logs of different periods, all started at second 0"
            return [
                replace(each, assumed=each.assumed + Counter({overlaid: len(each.jobs)}))
                for each in workloads
            ]
        covered = max(covered, start + workloads[place].logged_span_seconds)

    later: set[tuple[str, int]] = set()
    for start, place in reversed(dated):  # a job that two exports hold is more complete in the later one
        log, offset = workloads[place], start - origin
        keys = [(job.id, round(job.submit_time + offset)) for job in log.jobs]
        kept = [row for row, key in enumerate(keys) if key not in later]
        later.update(keys)
        jobs = [msgspec.structs.replace(log.jobs[row]) for row in kept]
        for job in jobs:
            job.submit_time += offset
            if job.logged_start is not None:
                job.logged_start += offset
        joined[place] = replace(
            log,
            jobs=jobs,
            profiles=[log.profiles[row] for row in kept],
            start=workloads[first].start,
            logged_span_seconds=log.logged_span_seconds + offset,
            skipped=log.skipped + Counter({"also in a later log": len(keys) - len(kept)}),
        )
    return joined
