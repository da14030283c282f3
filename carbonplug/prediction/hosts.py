"""A platform whose hosts are profiled nodes."""

import re
from collections.abc import Mapping

from lxml import etree

from carbonplug.errors import InputError
from carbonplug.formats.platform.template import platform_xml
from carbonplug.formats.workflows.nodes import Node, find_node
from carbonplug.prediction.fitting import Nodes, load_nodes
from carbonplug.prediction.translation import benchmark_factor

_OFF_WATTS = 10.0
_REMARK = """ Hosts from node profiles. Speeds are relative: the fastest node has 1 Gflop/s for each thread.
     The pstates are on, off, shutting down and booting.
     The watts and times of the last three are PLACEHOLDERS. """


def nodes_platform_xml(
    nodes: Nodes, hosts: Mapping[str, int] | None = None, intensity: float | None = None
) -> str:
    """`hosts` says how many there are of which node; by default, one of each. Each has a `node` property."""
    known = load_nodes(nodes)
    counts = hosts or dict.fromkeys(known, 1)
    chosen = {find_node(known, name, "The node of a host"): count for name, count in counts.items()}
    first = next(iter(chosen))
    slowness = {node: benchmark_factor(first, node, cpu_percent=100) for node in chosen}
    roots = [
        _platform(node, count, min(slowness.values()) / slowness[node], intensity)
        for node, count in chosen.items()
    ]
    root = roots[0]
    site, control = root.findall(".//zone")
    clusters = [cluster for each in roots for cluster in each.iter("cluster")]
    routes = [route for each in roots for route in each.iter("zoneRoute")]
    taken = {site.get("id"), control.get("id")}
    for node, cluster, route in zip(chosen, clusters, routes, strict=True):
        name = re.sub(r"[^\w.-]", "_", node.node)
        while name in taken:
            name += "_"
        taken.add(name)
        cluster.attrib.update({"id": name, "prefix": f"{name}-", "router_id": f"{name}_router"})
        route.attrib.update({"src": name, "gw_src": f"{name}_router"})
        control.addprevious(cluster)
        site.append(route)
    if intensity is None:  # so that a run asks for one
        site.remove(site.findall("prop[@id='carbon_intensity']")[0])
    root.insert(0, etree.Comment(_REMARK))
    etree.indent(root)
    return f'<?xml version="1.0"?>\n{etree.tostring(root.getroottree(), encoding="unicode")}\n'


def _platform(node: Node, count: int, gigaflops: float, intensity: float | None) -> etree._Element:
    if node.idle_watts is None or node.watts_per_percent is None or node.cores is None:
        raise InputError(
            f'The node "{node.node}" has no power line. Give its cores, idle_watts and watts_per_percent, '
            "or name only the other nodes as hosts."
        )
    text = platform_xml(
        count,
        cores=node.cores,
        speed=f"{gigaflops:.6f}Gf",
        idle_watts=node.idle_watts,
        busy_watts=node.idle_watts + 100 * node.watts_per_percent,
        off_watts=min(_OFF_WATTS, node.idle_watts),
        intensity=intensity or 0.0,
        memory=f"{node.memory_bytes:.0f}B" if node.memory_bytes else None,
    )
    root = etree.fromstring(text.encode(), etree.XMLParser(remove_comments=True))
    [cluster] = root.iter("cluster")
    etree.SubElement(cluster, "prop", id="node", value="".join(filter(str.isprintable, node.node)))
    return root
