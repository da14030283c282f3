"""What the job attributes in HTCondor's history mean."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.files import File
from carbonplug.formats.logs.classads import Ads, read_ads
from carbonplug.formats.logs.records import (
    KIB,
    LATEST_DATE,
    MIB,
    Flags,
    Records,
    first_known,
    positive,
    repeats,
)
from carbonplug.model.light import SPELLINGS
from carbonplug.model.units import LONGEST_SECONDS, Floats, parse_duration

LIGHT, MAX_WAIT, PROJECT = "CarbonplugLight", "CarbonplugMaxWait", "CarbonplugProject"
EXPORT_ATTRIBUTES = (
    *("QDate", "ClusterId", "ProcId", "Owner", "AcctGroup", "JobUniverse", "JobStatus", "ExitCode"),
    *(
        "JobStartDate",
        "JobCurrentStartDate",
        "RemoteWallClockTime",
        "LastRemoteWallClockTime",
        "LastRemoteHost",
    ),
    *("RequestCpus", "RequestMemory", "RequestGPUs", "RemoteUserCpu", "RemoteSysCpu", "MemoryUsage"),
    *("GPUsAverageUsage", LIGHT, MAX_WAIT, PROJECT, "Cmd"),
)
"""What docs/logs.md tells people to export."""
_WALLTIMES = ("RequestWalltime", "MaxRuntime", "AllowedExecuteDuration", "AllowedJobDuration")
_ATTRIBUTES = (
    *EXPORT_ATTRIBUTES,
    *_WALLTIMES,
    *(
        "ID",
        "User",
        "ProjectName",
        "CompletionDate",
        "ExitBySignal",
        "ExitSignal",
        "MaxHosts",
        "ResidentSetSize",
    ),
    *("CpusProvisioned", "MemoryProvisioned", "GPUsProvisioned", "GPUsMinMemory", "GPUsMemoryUsage"),
    *("CumulativeRemoteUserCpu", "CumulativeRemoteSysCpu"),
)
_REMOVED, _COMPLETED = 3, 4
_OUTSIDE_UNIVERSES = (7, 9, 12)
"""The scheduler, grid and local universes."""
_MOST_CORES = 1e9


def read_history(file: File, names: Sequence[str] = ()) -> Records:
    """`names` are the columns of a table without a header."""
    ads = read_ads(file, _ATTRIBUTES, names, free_text="Cmd")
    for choices in (["QDate"], ["RemoteWallClockTime", "CompletionDate"]):
        if not any(name in ads for name in choices):
            raise file.error(
                f"has no job with {' or '.join(choices)}. Export the jobs with "
                f"condor_history -af:th {' '.join(EXPORT_ATTRIBUTES)}"
            )
    ads.require_no_thousands_point("RemoteWallClockTime", "RequestMemory", "MemoryUsage", *_WALLTIMES)
    began, restart, end = (
        positive(ads.numbers(name, -1, LATEST_DATE))
        for name in ("JobStartDate", "JobCurrentStartDate", "CompletionDate")
    )
    seconds = first_known(_measured(ads, "RemoteWallClockTime"), end - first_known(restart, began))
    start = first_known(began, restart, end - seconds)
    last_seconds = first_known(positive(_measured(ads, "LastRemoteWallClockTime")), end - restart, seconds)
    restarted = restart > began

    status = ads.numbers("JobStatus")
    busy_cores = first_known(
        positive(_cpu_seconds(ads, "CumulativeRemote")) / positive(seconds),
        _cpu_seconds(ads, "Remote") / positive(last_seconds),
    )
    busy_cores[(busy_cores == 0) & ~((status == _COMPLETED) | (end > 0))] = np.nan  # it never reported
    count = first_known(positive(ads.numbers("MaxHosts", most=_MOST_CORES)), 1.0)
    cores, gpus = (
        first_known(
            *(ads.numbers(name, most=_MOST_CORES) for name in (f"Request{what}", f"{what}Provisioned"))
        )
        for what in ("Cpus", "GPUs")
    )
    memory = first_known(ads.numbers("RequestMemory"), ads.numbers("MemoryProvisioned")) * MIB
    peak = first_known(_measured(ads, "MemoryUsage"), np.ceil(_measured(ads, "ResidentSetSize") / KIB)) * MIB
    light, bad_light = _users_own(ads, LIGHT, lambda text: SPELLINGS.get(text.lower().removesuffix(".0")))
    max_wait, bad_wait = _users_own(ads, MAX_WAIT, _duration)
    ids, users = _ids(ads), _first_text(ads, "Owner", "User")
    hosts = ads.cells("LastRemoteHost").parsed(_machine, "")
    for row in np.flatnonzero(restarted | (count > 1)).tolist():
        hosts[row] = ()
    return Records(
        ids=ids,
        submit=ads.numbers("QDate", most=LATEST_DATE),
        start=start,
        seconds=seconds,
        count=count,
        cores=np.fmax(np.ceil(cores), 1),
        memory_bytes=first_known(memory, peak),
        gpus=gpus,
        gpu_memory_bytes=ads.numbers("GPUsMinMemory") * MIB * gpus,
        walltime=first_known(*(positive(_measured(ads, name)) for name in _WALLTIMES)),
        busy_cores=busy_cores,
        busy_gpus=np.minimum(_measured(ads, "GPUsAverageUsage"), positive(gpus) * count),
        peak_memory_bytes=peak * count,
        peak_gpu_memory_bytes=positive(_measured(ads, "GPUsMemoryUsage")) * MIB,
        return_code=_return_codes(ads, status),
        user=users,
        project=_first_text(ads, PROJECT, "ProjectName", "AcctGroup"),
        kind=ads.texts("Cmd"),
        hosts=hosts,
        light=light,
        max_wait=max_wait,
        faults={
            "repeats another row": repeats(ids, users, start, seconds),
            "ran on the access point or on a grid": np.isin(ads.numbers("JobUniverse"), _OUTSIDE_UNIVERSES),
            "removed before it started": (status == _REMOVED) & ~(seconds > 0),
        },
        assumptions={
            "ran several times, and count as one run from their first start": restarted,
            "have no number for RequestCpus, and ask for one core": np.isnan(cores),
            "have no number for RequestMemory, and ask for what they used": np.isnan(memory) & (peak > 0),
            f"have a {LIGHT} that is not 0, 1 or 2, which is ignored": bad_light,
            f"have a {MAX_WAIT} that is no duration, which is ignored": bad_wait,
        },
    )


def _measured(ads: Ads, name: str) -> Floats:
    """A clock that jumped, or a broken probe, leaves negative figures in real histories."""
    numbers = ads.numbers(name, -LONGEST_SECONDS)
    return np.where(numbers >= 0, numbers, np.nan)


def _cpu_seconds(ads: Ads, prefix: str) -> Floats:
    return _measured(ads, f"{prefix}UserCpu") + np.nan_to_num(_measured(ads, f"{prefix}SysCpu"))


def _ids(ads: Ads) -> list[str]:
    """`ClusterId.ProcId`. Jobs without them are numbered by their place in the file."""
    if "ClusterId" in ads and "ProcId" in ads:
        clusters, processes = ads.numbers("ClusterId"), ads.numbers("ProcId")
        if not np.isnan(clusters + processes).any():
            pairs = zip(clusters.astype(np.int64).tolist(), processes.astype(np.int64).tolist(), strict=True)
            return [f"{cluster}.{process}" for cluster, process in pairs]
    printed = ads.texts("ID")
    return (
        printed if all(printed) and "!" not in "".join(printed) else list(map(str, range(1, ads.count + 1)))
    )


def _machine(slot: str) -> tuple[str, ...]:
    return () if slot in ("", "undefined", "None") else (slot.rpartition("@")[2],)


def _first_text(ads: Ads, *names: str) -> list[str]:
    texts = ads.texts(names[0])
    for name in names[1:]:
        if name in ads:
            texts = [first or second for first, second in zip(texts, ads.texts(name), strict=True)]
    return texts


def _duration(text: str) -> float | None:
    try:
        return parse_duration(text, MAX_WAIT)
    except InputError:
        return None


def _users_own(ads: Ads, name: str, parse: Callable[[str], float | None]) -> tuple[Floats, Flags]:
    """An attribute that users set by hand, and where it is invalid. One's slip must not spoil the log."""
    texts = ads.texts(name)
    known = {text: -1 if (value := parse(text)) is None else value for text in set(texts)} | {"": math.nan}
    values = np.fromiter(map(known.__getitem__, texts), float, len(texts))
    return np.where(values < 0, np.nan, values), values < 0


def _return_codes(ads: Ads, status: Floats) -> Floats:
    codes = first_known(
        positive(abs(ads.numbers("ExitCode", -(2**32), 2**32))).clip(0, 255), 1.0 * (status == _REMOVED)
    )
    if "ExitBySignal" not in ads:
        return codes
    signalled = ads.cells("ExitBySignal").parsed(lambda text: text.lower() in ("true", "1"), "")
    return np.where(signalled, first_known(128 + ads.numbers("ExitSignal", -1, 255), 1.0), codes)
