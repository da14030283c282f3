"""SimGrid's platform XML: which hosts there are, and in which zones."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from pathlib import Path
from string import ascii_letters
from typing import TypeAlias

from lxml import etree

from carbonplug.errors import InputError
from carbonplug.formats.files import File, PathLike, read_file
from carbonplug.formats.platform.host_power import PowerFiles
from carbonplug.formats.platform.host_type import host_type
from carbonplug.formats.quantities import quantity
from carbonplug.model.platform import Host, HostType, Platform

MAX_HOSTS = 1_000_000
MAX_NESTING = 64
MAX_AFFIX_LENGTH = 255
"""Of a cluster's prefix and suffix together, which every one of its hosts repeats."""

Element: TypeAlias = etree._Element
Zones: TypeAlias = Mapping[str, Mapping[str, str]]
"""Enclosing zones, outermost first, each with its properties."""

_ROLES = ("compute_node", "master", "storage")
_PROFILE_ATTRIBUTES = ("speed_file", "availability_file", "state_file")
_TYPE_ATTRIBUTES = ("speed", "power", "core", "pstate")
_SINGLE = {"id", "speed", "power", "coordinates", *_PROFILE_ATTRIBUTES}
_GROUP = {"id", "speed", "power", "prefix", "suffix", "radical", "bw", "lat"}
_ATTRIBUTES = {
    "host": {*_SINGLE, "core", "pstate"},
    "peer": {*_SINGLE, "bw_in", "bw_out", "lat"},
    "cabinet": _GROUP,
    "cluster": {
        *_GROUP,
        *("core", "router_id", "topology", "topo_parameters", "sharing_policy", "limiter_link"),
        *("bb_bw", "bb_lat", "bb_sharing_policy", "loopback_bw", "loopback_lat"),
    },
}
"""All that SimGrid allows on the elements that declare hosts. `power` is version 3's word for `speed`."""
_LINK_AMOUNT = re.compile(r"bandwidth|latency|limiter_link|((bb|loopback)_)?(bw|lat)|bw_(in|out)")
_ZONE_ROUTES = ("zoneRoute", "ASroute")
_WITHOUT_HOSTS = {
    *_ZONE_ROUTES,
    *("route", "bypassRoute", "bypassZoneRoute", "bypassASroute", "link", "host_link", "backbone"),
    *("prop", "config", "random", "trace", "trace_connect", "actor", "process", "storage", "storage_type"),
}


def read_platform(path: PathLike, roles: Mapping[str, str] | None = None) -> Platform:
    """`roles` maps host names to `master`, `storage` or `compute_node`, and overrides the file."""
    file = read_file(path)
    return _Reader(file, _parse(file), roles or {}).platform()


def _parse(file: File) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    # SimGrid allows blank lines before the declaration, and Batsim's examples have them; XML does not.
    data = re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", file.data)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise file.error(
            f"is not valid XML: {error.msg}. Mend it, or start from what `carbonplug platform` writes.",
            error.lineno,
        ) from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise file.error("declares XML entities, which are not expanded. Write their values in place.")
    if root.tag != "platform":
        raise file.error(
            f"starts with <{root.tag!s}>. Give a SimGrid file, which starts with <platform>.", root.sourceline
        )
    return root


class _Reader:
    def __init__(self, file: File, root: Element, roles: Mapping[str, str]) -> None:
        self.file = file
        self.root = root
        self.given_roles = roles
        self.roles = dict(roles) if "master" in roles.values() else {"master_host": "master", **roles}
        self.traced = {
            connection.get("element", "")
            for connection in root.iter("trace_connect")
            if connection.get("kind", "HOST_AVAIL") in ("HOST_AVAIL", "SPEED", "POWER")
        }
        self.singled_out = self.traced | self.roles.keys()
        self.types: dict[Hashable, HostType] = {}
        self.compute: dict[HostType, list[str]] = {}
        self.others: dict[str, list[Host]] = {"master": [], "storage": []}
        self.power_files = PowerFiles(Path(file.name).parent)
        self.hosts = 0
        self.places: dict[str, tuple[Element, Zones]] = {}
        """Where each host, router and zone is declared. They share one name space."""

    def platform(self) -> Platform:
        self._read_children(self.root, {})
        for route in self.root.iter(*_ZONE_ROUTES):
            self._check_gateways(route)
        for element in self.root.iter("link", "backbone", "cluster", "cabinet", "peer"):
            self._check_links(element)
        for name, role in self.given_roles.items():
            if name not in self.places and name != "master_host":
                raise self.file.error(f'has no host "{name}" to take the role "{role}". Check the name.')
        if not self.compute:
            raise self.file.error(
                "has no compute host. Add a <host> or <cluster> that is neither master nor storage."
            )
        self._check_footprints()
        master = next(iter(self.others["master"]), None)
        return Platform(self.compute, self.others["storage"], master, self.file.source)

    def _read_children(self, parent: Element, zones: Zones) -> None:
        if len(zones) > MAX_NESTING:
            raise self._error(parent, f"lies more than {MAX_NESTING} zones deep, the limit. Flatten them.")
        for element in parent:
            if element.tag in ("zone", "AS"):
                self._read_children(element, self._enter(element, zones))
            elif element.tag in ("host", "peer"):
                self._add_hosts(element, [self._required(element, "id")], zones)
            elif element.tag == "cabinet":
                self._add_hosts(element, self._names(element), zones)
            elif element.tag == "cluster":
                inside = self._enter(element, zones)
                self._add_hosts(element, self._names(element), inside)
                router = f"{element.get('prefix', '')}{element.get('id')}_router{element.get('suffix', '')}"
                self._declare(element, [element.get("router_id") or router], inside)
            elif element.tag == "router":
                self._declare(element, [self._required(element, "id")], zones)
            elif element.tag == "include":
                raise self._error(element, "is no longer part of SimGrid. Paste that file's zones here.")
            elif element.tag == "prop" and not zones:
                raise self._error(element, "applies to no host here. Move it into the outermost <zone>.")
            elif element.tag not in _WITHOUT_HOSTS:
                raise self._error(element, "is not an element of a SimGrid zone. Check its spelling.")

    def _enter(self, zone: Element, zones: Zones) -> Zones:
        name = self._required(zone, "id")
        self._declare(zone, [name], zones)
        return {**zones, name: self._properties(zone)}

    def _names(self, group: Element) -> list[str]:
        """The hosts of a cluster or cabinet, counted before any is made."""
        prefix, suffix = group.get("prefix", ""), group.get("suffix", "")
        if len(prefix + suffix) > MAX_AFFIX_LENGTH:
            raise self._error(group, f"has a prefix and suffix over {MAX_AFFIX_LENGTH} long. Shorten them.")
        ranges = []
        for term in self._required(group, "radical").split(","):
            match = re.fullmatch(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", term)
            numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
            if not numbers:
                raise self._error(group, f'has "{term}" in radical. Give rising ranges such as "0-99,120".')
            ranges.append(numbers)
        self._check_room(group, sum(map(len, ranges)))
        return [f"{prefix}{number}{suffix}" for numbers in ranges for number in numbers]

    def _check_room(self, element: Element, hosts: int) -> None:
        if self.hosts + hosts > MAX_HOSTS:
            raise self._error(
                element,
                f"brings the platform to {self.hosts + hosts:,} hosts. Keep to {MAX_HOSTS:,}, the limit.",
            )

    def _add_hosts(self, element: Element, names: list[str], zones: Zones) -> None:
        self._check_spelling(element)
        self._check_room(element, len(names))
        self.hosts += len(names)
        self._declare(element, names, zones)
        if self.singled_out.isdisjoint(names):
            self._add_alike(element, names, zones)
            return
        self._add_alike(element, [name for name in names if name not in self.singled_out], zones)
        for name in filter(self.singled_out.__contains__, names):
            self._add_alike(element, [name], zones)

    def _check_spelling(self, element: Element) -> None:
        """Refuse what SimGrid refuses: ignoring `cores="8"` would give a host of one core."""
        allowed = _ATTRIBUTES[str(element.tag)]
        if unknown := set(element.attrib) - allowed:
            raise self._error(
                element,
                f'has the unknown attribute "{min(unknown)}". Choose from {", ".join(sorted(allowed))}; '
                "anything else goes in a <prop>.",
            )
        for child in element:
            if child.tag not in ("prop", "disk", "mount"):
                raise self._error(
                    child, f"cannot stand inside a <{element.tag!s}>. Move it, or write <prop>."
                )

    def _add_alike(self, element: Element, names: list[str], zones: Zones) -> None:
        if not names:
            return
        properties = self._properties(element)
        if names[0] in self.roles:
            properties["role"] = self.roles[names[0]]
        role = properties.get("role", "").strip() or "compute_node"
        if role not in _ROLES:
            raise self._error(element, f'has the role "{role}". Choose from {", ".join(_ROLES)}.')
        attributes = {name: element.attrib[name] for name in _TYPE_ATTRIBUTES if name in element.attrib}
        follows_profile = names[0] in self.traced or any(map(element.get, _PROFILE_ATTRIBUTES))
        alike = (frozenset(attributes.items()), frozenset(properties.items()), tuple(zones), follows_profile)
        try:
            apart = self.power_files.tells_hosts_apart([properties, *reversed(list(zones.values()))])
            for group in [[name] for name in names] if apart else [names]:
                key = (alike, apart and group[0])
                if key not in self.types:
                    self.types[key] = host_type(
                        attributes,
                        properties,
                        zones,
                        folder=Path(self.file.name).parent,
                        origin=f"{self.file.name}:{element.sourceline}",
                        follows_profile=follows_profile,
                        computes=role == "compute_node",
                        name=group[0],
                        power_files=self.power_files,
                    )
                self._add_with_role(element, group, self.types[key], role)
        except InputError:
            raise
        except ValueError as error:
            raise self._error(element, str(error)) from None

    def _add_with_role(self, element: Element, names: list[str], kind: HostType, role: str) -> None:
        if role == "compute_node":
            self.compute.setdefault(kind, []).extend(names)
            return
        self.others[role] += [Host(name, kind) for name in names]
        if len(masters := self.others["master"]) > 1:
            raise self._error(
                element, f'makes "{masters[1].name}" a second master, after "{masters[0].name}". Keep one.'
            )

    def _check_footprints(self) -> None:
        """A total that left some hosts out would pass for the whole."""
        for name in ("pue", "embodied_carbon", "water_intensity", "wue"):
            hosts = {getattr(kind.footprint, name) is None: names[0] for kind, names in self.compute.items()}
            if len(hosts) > 1:
                raise self._error(
                    self.places[hosts[True]][0],
                    f'has no {name}, but "{hosts[False]}" has. Give it to every compute host, or to a zone '
                    "that holds them all.",
                )

    def _declare(self, element: Element, names: list[str], zones: Zones) -> None:
        new = dict.fromkeys(names, (element, zones))
        if len(new) < len(names):
            repeated = Counter(names).most_common(1)[0][0]
            raise self._error(element, f'declares "{repeated}" twice. Remove the overlap in its radical.')
        if taken := new.keys() & self.places.keys():
            line = self.places[min(taken)][0].sourceline
            raise self._error(element, f'repeats the name "{min(taken)}" from line {line}. Rename one.')
        self.places.update(new)

    def _check_links(self, element: Element) -> None:
        """Units are left to SimGrid. A Wi-Fi link has a list of bandwidths."""
        for name, value in element.items():
            if value and _LINK_AMOUNT.fullmatch(name):
                numbers = (part.strip().rstrip(ascii_letters) for part in re.split("[,;]", value))
                if any(quantity(number, {"": 1.0}) is None for number in numbers):
                    raise self._error(
                        element,
                        f'has {name}="{value}". Give a finite amount from 0 up, such as 10Gbps or 50us.',
                    )

    def _check_gateways(self, route: Element) -> None:
        def holds(end: str, gateway: str) -> bool:
            place = self.places.get(route.get(gateway, ""))
            return place is not None and route.get(end) in place[1]

        if holds("src", "gw_dst") and holds("dst", "gw_src"):
            raise self._error(route, "has its gateways swapped. Exchange gw_src and gw_dst.")
        for end in ("src", "dst"):
            if (gateway := route.get(f"gw_{end}")) and not holds(end, f"gw_{end}"):
                raise self._error(
                    route,
                    f'has gw_{end}="{gateway}", which is not in a zone "{route.get(end)}". Name a host or '
                    'router of that zone. A cluster\'s router is its prefix, id, "_router" and suffix.',
                )

    def _properties(self, element: Element) -> dict[str, str]:
        properties: dict[str, str] = {}
        for prop in element.iterchildren("prop"):
            value = self._required(prop, "value")
            if properties.setdefault(self._required(prop, "id"), value) != value:
                raise self._error(prop, "is given a second, different value. Keep one.")
        return properties

    def _required(self, element: Element, attribute: str) -> str:
        value = element.get(attribute)
        if value is None:
            raise self._error(element, f'has no {attribute}. Add {attribute}="...".')
        return value

    def _error(self, element: Element, message: str) -> InputError:
        name = element.get("id")
        subject = f'{element.tag!s} "{name}"' if name else f"<{element.tag!s}>"
        return self.file.error(f"{subject} {message}", element.sourceline)
