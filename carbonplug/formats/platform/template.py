"""A platform file to start from: like hosts, or a site's own nodes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike
from carbonplug.formats.platform.host_type import host_type
from carbonplug.formats.platform.node_lists import Hardware, read_node_list
from carbonplug.formats.platform.reader import MAX_HOSTS
from carbonplug.model.hostset import HostSet
from carbonplug.model.units import LONGEST_SECONDS

_SHORTEST_SWITCH_SECONDS = 1e-6
_IDLE_WATTS, _BUSY_WATTS, _GPU_WATTAGE = 95, 190, "50:300"
_PLACEHOLDERS = f"wattage_off=10 gpu_wattage={_GPU_WATTAGE} carbon_intensity=300"

_TEMPLATE = """\
<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- A SimGrid platform for carbonplug and Batsim. Edit it to match your cluster.

     For another kind of host, copy a cluster and its zoneRoute, with a new id and prefix.

     speed gives the flop/s of one core in each power state (pstate):
       0  on
       1  off
       2  shutting down, for {shutdown_seconds:g} s
       3  booting, for {boot_seconds:g} s
     A switch lasts one flop, so its speed is 1 divided by its seconds. sleep_pstates names the
     pstates for off:shutting_down:booting, which the +shutdown policies need.

     The wattages are PLACEHOLDERS, unless you gave them: energy and carbon are only as good as
     they are. Measure a whole host at the plug or through its BMC.
     wattage_per_state has idle:epsilon:all_cores for each pstate. Under load, a host draws
     epsilon + busy share of its cores * (all_cores - epsilon).
     gpu_wattage is idle:busy for each GPU, on top of that.

     memory and gpus are what each host has, for jobs that ask. Without memory, there is no limit. -->
<platform version="4.1">
  <zone id="site" routing="Floyd">

    <!-- Grams of CO2e per kWh: a PLACEHOLDER too. For a time series, use carbon_intensity_file
         with a path relative to this file. The intensity option of a run overrides both. -->
    <prop id="carbon_intensity" value="{intensity}"/>
    <!-- Results say so for as long as one of these made-up values is in use. -->
    <prop id="placeholders" value="{placeholders}"/>

{groups}
    <!-- Batsim needs a host for its scheduler. It runs no jobs and is left out of the totals. -->
    <zone id="control" routing="Full">
      <host id="master_host" speed="1Gf">
        <prop id="wattage_per_state" value="0:0:0"/>
        <prop id="wattage_off" value="0"/>
      </host>
    </zone>

    <link id="uplink" bandwidth="1000TBps" latency="0s"/>
{routes}  </zone>
</platform>
"""
_CLUSTER = """\
    <cluster id="{id}" prefix="{prefix}" suffix="{suffix}" radical="{radical}" core="{core}"
             speed="{speed}"
             bw="100Gbps" lat="0s" router_id="{id}_router">
{properties}    </cluster>
"""
_LONE_HOST = """\
    <zone id="{id}" routing="Full"><host id="{prefix}" core="{core}" speed="{speed}">
{properties}    </host></zone>
"""
_ROUTE = """\
    <zoneRoute src="{id}" dst="control" gw_src="{gateway}" gw_dst="master_host">
      <link_ctn id="uplink"/>
    </zoneRoute>
"""


class _Group(NamedTuple):
    """Like hosts whose names differ only in a number. A name without one is all prefix."""

    id: str
    prefix: str
    suffix: str
    radical: str
    hardware: Hardware


def platform_xml(
    hosts: int | None = None,
    cores: int | None = None,
    speed: str = "1Gf",
    idle_watts: float = _IDLE_WATTS,
    busy_watts: float = _BUSY_WATTS,
    off_watts: float = 10,
    boot_seconds: float = 150,
    shutdown_seconds: float = 10,
    intensity: float = 300,
    memory: str | None = None,
    gpus: int | None = None,
    *,
    nodes: PathLike | None = None,
) -> str:
    """So many like `hosts`, or the `nodes` that `scontrol show node` or `condor_status` listed in a file.

    All have sleep states. Watts, memory and GPUs are per host; `intensity` is in g/kWh.
    """
    if nodes is not None:
        if (hosts, cores, memory, gpus) != (None,) * 4:
            raise InputError(
                "--from gives the hosts, with their cores, memory and GPUs. Leave those options out."
            )
        groups = _groups(read_node_list(nodes))
    elif hosts is None:
        raise InputError("Give --hosts N, or --from a file of scontrol show node or condor_status output.")
    elif not 1 <= hosts < MAX_HOSTS:
        raise InputError(f"The platform cannot have {hosts:,} hosts. Give 1 to {MAX_HOSTS - 1:,}.")
    else:
        hardware = Hardware(1 if cores is None else cores, "" if memory is None else str(memory), gpus or 0)
        groups = [_Group("compute", "node", "", f"0-{hosts - 1}", hardware)]
    if busy_watts < idle_watts:
        raise InputError(
            f"A busy host would draw {busy_watts:g} W and an idle one {idle_watts:g} W. Give both wattages."
        )
    if "," in speed:
        raise InputError(f'The speed is "{speed}". Give one speed, such as 2.5Gf.')
    boot_watts = (idle_watts + busy_watts) / 2
    draws = [(idle_watts, busy_watts), *((watts, watts) for watts in (off_watts, idle_watts, boot_watts))]
    switches = _switch_speed(shutdown_seconds, "shutdown"), _switch_speed(boot_seconds, "boot")
    speeds = ", ".join(["".join(speed.split()), "1e-9f", *switches])
    power = {
        "wattage_per_state": ", ".join(f"{idle:.12g}:{idle:.12g}:{busy:.12g}" for idle, busy in draws),
        "wattage_off": f"{off_watts:.12g}",
        "sleep_pstates": "1:2:3",
    }
    is_made_up = idle_watts == _IDLE_WATTS or busy_watts == _BUSY_WATTS
    made_up = f"wattage_per_state={power['wattage_per_state'].partition(',')[0]} " * is_made_up
    site = {"carbon_intensity": f"{intensity:.12g}"}
    return _TEMPLATE.format(
        boot_seconds=boot_seconds,
        shutdown_seconds=shutdown_seconds,
        intensity=site["carbon_intensity"],
        placeholders=made_up + _PLACEHOLDERS,
        groups="".join(_element(group, speeds, power, site) + "\n" for group in groups).removesuffix("\n"),
        routes="".join(
            _ROUTE.format(id=group.id, gateway=f"{group.id}_router" if group.radical else group.prefix)
            for group in groups
        ),
    )


def _groups(nodes: Sequence[tuple[str, Hardware]]) -> list[_Group]:
    """SimGrid writes a number without leading zeros, so those go into the prefix."""
    numbers: dict[tuple[Hardware, str, str | None], list[int]] = {}
    for name, hardware in nodes:
        match = re.fullmatch(r"([^.]*?)(?<![1-9])([1-9]\d{0,8}|0)([^\d.]*(?:\..*)?)", name)
        members = numbers.setdefault((hardware, match[1], match[3]) if match else (hardware, name, None), [])
        members += [int(match[2])] if match else []
    kinds = list(dict.fromkeys(hardware for hardware, _, _ in numbers))
    ordered = sorted(numbers.items(), key=lambda item: kinds.index(item[0][0]))
    return [
        _Group(f"group{number}", prefix, suffix or "", str(HostSet.of(members)).replace(" ", ","), hardware)
        for number, ((hardware, prefix, suffix), members) in enumerate(ordered, 1)
    ]


def _element(group: _Group, speeds: str, power: dict[str, str], site: dict[str, str]) -> str:
    cores, memory, gpus, gpu_memory, partitions = group.hardware
    attributes = {"core": str(cores), "speed": speeds}
    resources = {
        "memory": memory,
        "gpus": str(gpus or ""),
        "gpu_wattage": _GPU_WATTAGE if gpus else "",
        "gpu_memory": gpu_memory,
        "partitions": ", ".join(partitions),
    }
    properties = power | {name: value for name, value in resources.items() if value}
    try:
        host_type(
            attributes,
            properties,
            {"site": site},
            folder=Path(),
            origin="",
            follows_profile=False,
            computes=True,
        )
    except ValueError as error:
        raise InputError(f"The platform {error}") from None
    lines = "".join(f'      <prop id="{name}" value="{value}"/>\n' for name, value in properties.items())
    return (_CLUSTER if group.radical else _LONE_HOST).format(
        properties=lines, **attributes, **group._asdict()
    )


def _switch_speed(seconds: float, what: str) -> str:
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise InputError(f"A {what} cannot last {seconds:g} s. Give 0 to {LONGEST_SECONDS:g} seconds.")
    return f"{1 / max(seconds, _SHORTEST_SWITCH_SECONDS)!r}f"
