"""A calibrated host and its jobs, as files that carbonplug and Batsim run to the same energy.

Batsim's schedulers give a job one core of each host that it asks for. Only a `usage_trace` profile can load
more of one host, so a job that kept more than one core busy gets one.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from lxml import etree

from carbonplug.model.power import Wattage
from carbonplug.study.text import printable

ENERGY_PROPERTY, MACHINE_PROPERTY, FILES_PROPERTY = "codecarbon_energy", "codecarbon_cpu", "codecarbon_files"
"""What the host was fitted to: which energy, which `cpu_model`, and the SHA-256 of each file."""

_PLATFORM = """\
<platform version="4.1">
  <zone id="site" routing="Full">
    <host id="calibrated"/>
    <host id="master_host" speed="1Gf">
      <prop id="wattage_per_state" value="0:0:0"/>
    </host>
    <link id="lan" bandwidth="1000TBps" latency="0s"/>
    <route src="master_host" dst="calibrated"><link_ctn id="lan"/></route>
  </zone>
</platform>"""
_DOCTYPE = '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
_SHORTEST_SHARE = 1e-9


class CalibratedJob(NamedTuple):
    name: str
    seconds: float
    busy_cores: float
    """On average."""


def platform_file(
    cores: int, speed: float, wattage: Wattage, properties: Mapping[str, str], comments: Sequence[str]
) -> bytes:
    root = etree.fromstring(_PLATFORM)
    host = root[0][0]
    host.attrib.update({"speed": f"{speed!r}f", "core": str(cores)})
    watts = ":".join(f"{each:.12g}" for each in wattage)
    for name, value in {"wattage_per_state": watts, **properties}.items():
        etree.SubElement(host, "prop", id=name, value=printable(value))
    for comment in comments:
        host.addprevious(etree.Comment(f" {comment} "))
    etree.indent(root)
    return b'<?xml version="1.0"?>\n' + etree.tostring(root, doctype=_DOCTYPE, pretty_print=True)


def workload_files(jobs: Sequence[CalibratedJob], cores: int, speed: float) -> dict[str, bytes]:
    """`workload.json` and the traces that it names. The jobs run one after another."""
    profiles: dict[str, Any] = {}
    entries, files = [], {}
    for number, job in enumerate(jobs):
        name, work = f"job{number}", job.seconds * speed
        whole = math.floor(job.busy_cores + _SHORTEST_SHARE)
        extra = job.busy_cores - whole
        # Cores are whole: 2.3 busy cores are three for 30 % of the time, then two.
        phases = [
            (n, share) for n, share in ((whole + 1, extra), (whole, 1 - extra)) if share > _SHORTEST_SHARE
        ]
        if phases[0][0] > 1:
            lines = (f"0 m_usage {count / cores!r} {share * work!r}\n" for count, share in phases)
            files[f"traces/{name}.txt"] = f"{name}_rank0.txt\n".encode()
            files[f"traces/{name}_rank0.txt"] = "".join(lines).encode()
            profiles[name] = {"type": "usage_trace", "trace": f"traces/{name}.txt"}
        else:
            steps = [
                {"type": "parallel_homogeneous", "cpu": share * work, "com": 0}
                if count
                else {"type": "delay", "delay": share * job.seconds}
                for count, share in phases
            ]
            parts = {f"{name}_busy": steps[0], f"{name}_idle": steps[-1]}
            composed = {**parts, name: {"type": "composed", "seq": list(parts)}}
            profiles |= composed if len(steps) > 1 else {name: steps[0]}
        entries.append({"id": job.name, "subtime": 0, "res": 1, "profile": name})
    document = msgspec.json.encode({"nb_res": 1, "jobs": entries, "profiles": profiles})
    return {"workload.json": msgspec.json.format(document) + b"\n", **files}
