"""What the attributes and properties of a SimGrid host mean. Faults are ValueErrors that follow its name."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path

from carbonplug.formats.platform.host_footprint import footprint
from carbonplug.formats.platform.host_power import PowerFiles
from carbonplug.formats.quantities import plain_number, quantity
from carbonplug.model.platform import UNLIMITED, HostType, SleepState
from carbonplug.model.power import Wattage

MAX_CORES = 1_000_000
"""The most cores, or GPUs, on one host."""

_LONG_PREFIXES = ("", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta")
_SPEED_UNITS = {"": 1.0} | {
    unit: 1000.0**power
    for power, (short, long) in enumerate(zip(("", *"kMGTPEZY"), _LONG_PREFIXES, strict=True))
    for unit in (f"{short}f", f"{long}flops")
}
SIZE_UNITS = {"B": 1.0, "KB": 1000.0} | {
    f"{prefix}B": float(base**power)
    for base, prefixes in ((1000, "kMGTP"), (1024, ("Ki", "Mi", "Gi", "Ti", "Pi")))
    for power, prefix in enumerate(prefixes, 1)
}


def host_type(
    attributes: Mapping[str, str],
    properties: Mapping[str, str],
    zones: Mapping[str, Mapping[str, str]],
    *,
    folder: Path,
    origin: str,
    follows_profile: bool,
    computes: bool,
    name: str = "",
    power_files: PowerFiles | None = None,
    with_models: bool = True,
) -> HostType:
    """`zones` maps each enclosing zone, outermost first, to its properties.

    `name` matters only to a fitted power model that tells hosts apart. `with_models` is False for a caller
    that cannot reach the files that the properties name.
    """
    scopes = [dict(scope) for scope in (properties, *reversed(list(zones.values())))]
    nearest = ChainMap(*scopes)
    speeds = _speeds(attributes)
    cores = _count(attributes.get("core", "1"), "core", 1, MAX_CORES)
    wattage_off = properties.get("wattage_off", properties.get("watt_off"))
    result = HostType(
        speeds=speeds,
        cores=cores,
        pstate=_count(attributes.get("pstate", "0"), "pstate", 0, len(speeds) - 1),
        wattages=_wattages(properties, len(speeds), cores),
        wattage_off=None if wattage_off is None else plain_number(wattage_off, "wattage_off", "watts"),
        footprint=footprint(nearest),
        sleep_states=_sleep_states(properties.get("sleep_pstates", ""), len(speeds)),
        memory_bytes=_size(nearest, "memory"),
        gpus=_count(nearest.get("gpus", "0"), "gpus", 0, MAX_CORES),
        gpu_memory_bytes=_size(nearest, "gpu_memory"),
        partitions=frozenset(nearest.get("partitions", "").replace(",", " ").split()),
        intensity=_intensity(scopes, folder),
        zones=tuple(zones),
        properties=properties,
        zone_properties=dict(ChainMap(*scopes[1:])),
        follows_profile=follows_profile,
        origin=origin,
    )
    if computes:
        _check_progress(result)
    if not with_models or properties.get("role", "").strip() in ("master", "storage"):
        return result
    return (power_files or PowerFiles(folder)).equip(result, scopes, name)


def _count(text: str, what: str, least: int, most: int) -> int:
    value = quantity(text, {"": 1.0})
    if value is None or not value.is_integer() or not least <= value <= most:
        raise ValueError(f'has "{text.strip()}" in {what}. Give a whole number from {least} to {most:,}.')
    return int(value)


def _size(properties: Mapping[str, str], name: str) -> int:
    if name not in properties:
        return UNLIMITED
    value = quantity(properties[name], SIZE_UNITS)
    if value is None or value >= UNLIMITED:
        raise ValueError(f'has "{properties[name]}" in {name}. Give a size with its unit, such as 256GiB.')
    return round(value)


def _speeds(attributes: Mapping[str, str]) -> tuple[float, ...]:
    text = attributes.get("speed", attributes.get("power"))
    if text is None:
        raise ValueError('has no speed. Give the flop/s of one core, such as speed="1Gf".')
    speeds = []
    for entry in text.split(","):
        speed = quantity(entry, _SPEED_UNITS)
        if speed is None:
            raise ValueError(
                f'has "{entry.strip()}" in speed. Give a number, 0 or more, and one of the units '
                'f, kf, Mf, Gf, Tf or Pf, such as "2.5Gf".'
            )
        speeds.append(speed)
    return tuple(speeds)


def _wattages(properties: Mapping[str, str], pstates: int, cores: int) -> tuple[Wattage, ...]:
    name = next((name for name in ("wattage_per_state", "watt_per_state") if name in properties), None)
    if name is None:
        return ()
    entries = properties[name].split(",")
    if len(entries) != pstates:
        raise ValueError(
            f"has {pstates} speed{'s' * (pstates > 1)} but {len(entries)} "
            f"{'entries' if len(entries) > 1 else 'entry'} in {name}. "
            'Give one "idle:epsilon:all_cores" per speed.'
        )
    wattages = []
    for entry in entries:
        watts = [plain_number(text, name, "watts") for text in entry.split(":")]
        if len(watts) not in (2, 3):
            raise ValueError(
                f'has "{entry.strip()}" in {name}. Give "idle:epsilon:all_cores" or "idle:all_cores".'
            )
        idle, epsilon, all_cores = watts[0], watts[-2], watts[-1]
        # The old property's middle value is the draw of one busy core; SimGrid converted it this way.
        if name == "watt_per_state" and cores == 1:
            epsilon = all_cores
        elif name == "watt_per_state" and len(watts) == 3:
            epsilon -= (all_cores - epsilon) / (cores - 1)
        wattages.append(Wattage(idle, epsilon, all_cores))
    return tuple(wattages)


def _sleep_states(text: str, pstates: int) -> tuple[SleepState, ...]:
    states = []
    for entry in filter(str.strip, text.split(",")):
        if entry.count(":") != 2:
            raise ValueError(
                f'has "{entry.strip()}" in sleep_pstates. Give three pstates, '
                '"asleep:switching_off:switching_on".'
            )
        states.append(SleepState(*(_count(n, "sleep_pstates", 0, pstates - 1) for n in entry.split(":"))))
    asleep = [state.pstate for state in states]
    switching = {pstate for state in states for pstate in state[1:]}
    if len(set(asleep) - switching) < len(asleep):
        raise ValueError(f'gives a sleep pstate two uses in sleep_pstates "{text}". Add a pstate for each.')
    if len(asleep) + len(switching) == pstates:
        raise ValueError("has only the pstates that sleep_pstates names. Add one to compute in.")
    return tuple(states)


def _intensity(scopes: Sequence[Mapping[str, str]], folder: Path) -> float | Path | None:
    for properties in scopes:
        if name := properties.get("carbon_intensity_file", "").strip():
            return folder / name
        if "carbon_intensity" in properties:
            return plain_number(properties["carbon_intensity"], "carbon_intensity", "g/kWh")
    return None


def _check_progress(host: HostType) -> None:
    """Without `sleep_pstates`, spare pstates may stand still: SimGrid programs use them to model booting."""
    for pstate in host.computing_pstates if host.sleep_states else [host.pstate]:
        if host.speeds[pstate] == 0:
            raise ValueError(
                f"has speed 0 in pstate {pstate}, so no job would end there. Give it a speed, name the "
                'pstate in sleep_pstates, or give the host the role "storage".'
            )
    for state in host.sleep_states:
        for pstate in state[1:]:
            if host.speeds[pstate] == 0:
                raise ValueError(
                    f"has speed 0 in pstate {pstate}, so it would never finish switching on or off. "
                    "A switch lasts one flop: give 0.01f for 100 s."
                )
            if pstate == host.pstate:
                raise ValueError(
                    f"starts in pstate {pstate}, which is for switching on or off. "
                    "Start it in a computing or sleep pstate."
                )
