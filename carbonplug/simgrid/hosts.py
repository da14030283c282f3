"""The hosts of a running SimGrid, read by the same rules as those of a platform file."""

from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

from carbonplug.errors import InputError
from carbonplug.formats.platform.host_type import host_type
from carbonplug.model.platform import HostType
from carbonplug.simgrid.library import load

Zones = Mapping[str, Mapping[str, str]]


class Hosts:
    def __init__(self) -> None:
        self.platform_file: Path | None = None
        self.types: dict[str, HostType] = {}
        """By the name of each compute host."""
        self.left_out: set[str] = set()
        """Master and storage hosts."""
        self._alike: dict[Hashable, HostType] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.types or name in self.left_out

    def read_new(self) -> None:
        """Properties are read late, because code can set them only after it has created the host."""
        for host, zones in walk(load().Engine.instance.netzone_root, {}):
            if host.name in self:
                continue
            role = "master" if host.name == "master_host" else host.get_property("role")
            if role in ("master", "storage"):
                self.left_out.add(host.name)
            else:
                self.types[host.name] = self._type(host, zones)

    def _type(self, host: Any, zones: Zones) -> HostType:
        speeds = ",".join(repr(host.pstate_speed(pstate)) for pstate in range(host.pstate_count))
        properties = host.get_properties() or {}
        per_host = any("power_model" in scope for scope in (properties, *zones.values()))
        key = (speeds, host.core_count, frozenset(properties.items()), tuple(zones), per_host and host.name)
        if key in self._alike:
            return self._alike[key]
        origin = str(self.platform_file or "platform")
        try:
            found = host_type(
                {"speed": speeds, "core": str(host.core_count)},
                properties,
                zones,
                folder=Path(origin).parent,
                origin=origin,
                follows_profile=False,
                computes=False,
                name=host.name,
            )
        except ValueError as error:
            raise InputError(f'{origin}: host "{host.name}" {error}') from None
        if not found.wattages:
            raise InputError(
                f'{origin}: host "{host.name}" has no wattage_per_state. Give it that property, with one '
                '"idle:epsilon:all_cores" per speed, or leave it out with the property role="storage".'
            )
        self._alike[key] = found
        return found


def walk(zone: Any, outer: Zones) -> Iterator[tuple[Any, Zones]]:
    """Each host in a SimGrid zone, with the zones around it, outermost first, and their properties."""
    zones = {**outer, zone.name: zone.get_properties() or {}}
    for host in zone.all_hosts:
        yield host, zones
    for child in zone.get_children():
        yield from walk(child, zones)
