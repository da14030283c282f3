"""The platform as far as the first message of Batsim's protocol tells it."""

from pathlib import Path
from typing import Any

from carbonplug.formats.platform.host_type import host_type
from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import HostType, Platform


def announced_platform(resources: list[dict[str, Any]], told: dict[str, Any]) -> Platform:
    """`told` is what `carbonplug batsim` adds. Without it, each host has one core, and speeds of 1."""
    if told:
        groups = [(list(HostSet.parse(kind["resources"])), kind) for kind in told["hosts"]]
    else:
        alike: dict[str, list[int]] = {}
        for number, resource in enumerate(resources):
            scopes = [sorted(resource.get(key, {}).items()) for key in ("properties", "zone_properties")]
            alike.setdefault(repr(scopes), []).append(number)
        groups = [(members, {}) for members in alike.values()]
    folder = Path(told.get("platform_folder", ""))
    return Platform(
        {
            _kind(resources[members[0]], facts, folder): [resources[number]["name"] for number in members]
            for members, facts in groups
        }
    )


def _kind(resource: dict[str, Any], facts: dict[str, Any], folder: Path) -> HostType:
    properties = dict(resource.get("properties", {}))
    wattages = properties.get("wattage_per_state", properties.get("watt_per_state", ""))
    attributes = {
        "speed": ",".join(map(repr, facts.get("speeds") or [1] * len(wattages.split(",")))),
        "core": str(facts.get("cores", 1)),
        "pstate": str(facts.get("pstate", 0)),
    }
    return host_type(
        attributes,
        properties,
        dict.fromkeys(facts.get("zones") or ["platform"], resource.get("zone_properties", {})),
        folder=folder,
        origin="Batsim's platform",
        follows_profile=False,
        computes=True,
        name=resource["name"],
        with_models=bool(facts),
    )
