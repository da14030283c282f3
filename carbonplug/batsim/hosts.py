"""Batsim's flags that choose which hosts compute."""

from collections.abc import Mapping, Sequence

import msgspec

from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.json_values import Count, checked, decode
from carbonplug.formats.platform.reader import read_platform
from carbonplug.model.platform import HostType, Platform


class _Size(msgspec.Struct):
    nb_res: Count


def read_hosts(path: PathLike, roles: Mapping[str, str] | None, mmax: int) -> Platform:
    """The platform with only its first `mmax` compute hosts, or all if that is 0."""
    platform = read_platform(path, roles)
    if mmax > len(platform):
        raise InputError(
            f"{path}: has {len(platform):,} compute hosts, not {mmax:,}. Lower --mmax or nb_res."
        )
    if not mmax:
        return platform
    kept: dict[HostType, list[str]] = {}
    for name, kind in map(platform.__getitem__, range(mmax)):
        kept.setdefault(kind, []).append(name)
    return Platform(kept, platform.storage, platform.master, platform.source)


def hosts_asked_for(workloads: Sequence[PathLike]) -> int:
    """The greatest `nb_res` of these Batsim workloads."""
    files = map(read_file, workloads)
    return max((checked(decode(file, file.text), _Size, file.name).nb_res for file in files), default=0)
