"""A platform file to start from."""

from pathlib import Path

from carbonplug.errors import InputError
from carbonplug.formats.host_type import host_type
from carbonplug.formats.platform import MAX_HOSTS
from carbonplug.model.units import LONGEST_SECONDS

_SHORTEST_SWITCH_SECONDS = 1e-6

_TEMPLATE = """\
<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- A SimGrid platform for carbonplug and Batsim. Edit it to match your cluster. -->
<platform version="4.1">
  <zone id="site" routing="Full">

    <!-- The hosts node0 to node{last}. For another kind of host, copy this cluster and its
         zoneRoute, with a new id and prefix.

         speed gives the flop/s of one core in each power state (pstate):
           0  on
           1  off
           2  shutting down, for {shutdown_seconds:g} s
           3  booting, for {boot_seconds:g} s
         A switch lasts one flop, so its speed is 1 divided by its seconds. -->
    <cluster id="compute" prefix="node" suffix="" radical="0-{last}" core="{core}"
             speed="{speed}"
             bw="100Gbps" lat="0s" router_id="compute_router">

      <!-- PLACEHOLDERS, unless you gave them: energy and carbon are only as good as these wattages.
           Measure a whole host at the plug or through its BMC.
           For each pstate, in watts, idle:epsilon:all_cores. Under load, a host draws
           epsilon + busy share of its cores * (all_cores - epsilon). -->
      <prop id="wattage_per_state" value="{wattage_per_state}"/>
      <prop id="wattage_off" value="{wattage_off}"/>

      <!-- The pstates for off:shutting_down:booting. The +shutdown policies need them. -->
      <prop id="sleep_pstates" value="{sleep_pstates}"/>

      <!-- Grams of CO2e per kWh: a PLACEHOLDER too. For a time series, use carbon_intensity_file
           with a path relative to this file. The intensity option of a run overrides both. -->
      <prop id="carbon_intensity" value="{carbon_intensity}"/>

      <!-- What each host has, for jobs that ask for it. Without memory, there is no limit. -->
      {memory_element}
      {gpus_element}
    </cluster>

    <!-- Batsim needs a host for its scheduler. It runs no jobs and is left out of the totals. -->
    <zone id="control" routing="Full">
      <host id="master_host" speed="1Gf">
        <prop id="wattage_per_state" value="0:0:0"/>
        <prop id="wattage_off" value="0"/>
      </host>
    </zone>

    <link id="uplink" bandwidth="1000TBps" latency="0s"/>
    <zoneRoute src="compute" dst="control" gw_src="compute_router" gw_dst="master_host">
      <link_ctn id="uplink"/>
    </zoneRoute>
  </zone>
</platform>
"""


def platform_xml(
    hosts: int,
    cores: int = 1,
    speed: str = "1Gf",
    idle_watts: float = 95,
    busy_watts: float = 190,
    off_watts: float = 10,
    boot_seconds: float = 150,
    shutdown_seconds: float = 10,
    intensity: float = 300,
    memory: str | None = None,
    gpus: int = 0,
) -> str:
    """Like hosts with sleep states. Watts, memory and GPUs are per host; `intensity` is in g/kWh."""
    if not 1 <= hosts < MAX_HOSTS:
        raise InputError(f"The platform cannot have {hosts:,} hosts. Give 1 to {MAX_HOSTS - 1:,}.")
    if busy_watts < idle_watts:
        raise InputError(
            f"A busy host would draw {busy_watts:g} W and an idle one {idle_watts:g} W. Give both wattages."
        )
    if "," in speed:
        raise InputError(f'The speed is "{speed}". Give one speed, such as 2.5Gf.')
    boot_watts = (idle_watts + busy_watts) / 2
    draws = [(idle_watts, busy_watts), *((watts, watts) for watts in (off_watts, idle_watts, boot_watts))]
    switches = _switch_speed(shutdown_seconds, "shutdown"), _switch_speed(boot_seconds, "boot")
    attributes = {"core": str(cores), "speed": ", ".join(["".join(speed.split()), "1e-9f", *switches])}
    properties = {
        "wattage_per_state": ", ".join(f"{idle:.12g}:{idle:.12g}:{busy:.12g}" for idle, busy in draws),
        "wattage_off": f"{off_watts:.12g}",
        "sleep_pstates": "1:2:3",
        "carbon_intensity": f"{intensity:.12g}",
        "memory": "256GiB" if memory is None else str(memory),
        "gpus": str(gpus or 4),
    }
    try:
        host_type(attributes, properties, {}, folder=Path(), origin="", follows_profile=False, computes=True)
    except ValueError as error:
        raise InputError(f"The platform {error}") from None
    return _TEMPLATE.format(
        last=hosts - 1,
        boot_seconds=boot_seconds,
        shutdown_seconds=shutdown_seconds,
        memory_element=_optional("memory", properties["memory"], given=memory is not None),
        gpus_element=_optional("gpus", properties["gpus"], given=gpus > 0),
        **attributes,
        **properties,
    )


def _switch_speed(seconds: float, what: str) -> str:
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise InputError(f"A {what} cannot last {seconds:g} s. Give 0 to {LONGEST_SECONDS:g} seconds.")
    return f"{1 / max(seconds, _SHORTEST_SWITCH_SECONDS)!r}f"


def _optional(name: str, value: str, *, given: bool) -> str:
    element = f'<prop id="{name}" value="{value}"/>'
    return element if given else f"<!-- {element} -->"
