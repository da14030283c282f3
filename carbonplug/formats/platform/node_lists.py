"""A site's nodes, as `scontrol show node` or `condor_status` lists them."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from carbonplug.accounting.arrays import sum_by
from carbonplug.formats.files import File, PathLike
from carbonplug.formats.json_values import checked, decode, is_json
from carbonplug.formats.logs import slurm_values
from carbonplug.formats.logs.classads import read_ads
from carbonplug.formats.logs.named_columns import read_with_columns
from carbonplug.formats.logs.records import first_known, greatest_by
from carbonplug.formats.platform.host_type import MAX_CORES

EXPORT_ATTRIBUTES = ("Machine", "TotalCpus", "TotalMemory", "TotalGPUs", "GPUs_GlobalMemoryMb")
_NAME = re.compile(r"[\w.+:-]{1,255}", re.ASCII)
"""Such names also need no escaping in XML."""


class Hardware(NamedTuple):
    """Sizes are spelt as in a platform, and are empty if unknown."""

    cores: int
    memory: str = ""
    gpus: int = 0
    gpu_memory: str = ""
    partitions: tuple[str, ...] = ()


class _Node(Struct):
    """Memory is in MiB. The fields are those of `scontrol show node --json`."""

    name: str
    cpus: float
    real_memory: float = math.nan
    gres: str | None = None
    tres: str | None = None
    partitions: list[str] = []


class _Reply(Struct):
    nodes: list[_Node]


def read_node_list(path: PathLike) -> list[tuple[str, Hardware]]:
    """Each node once, whatever its state."""
    file, columns = read_with_columns(path)
    text = file.text
    nodes: Iterator[tuple[str, Hardware]]
    if is_json(file) and re.search(r'"nodes"\s*:\s*\[\s*\{', text):
        nodes = map(partial(_slurm_node, file), checked(decode(file, text), _Reply, file.name).nodes)
    elif re.search(r"(?im)(^|\r)[ \t]*NodeName=", text):
        nodes = map(partial(_slurm_node, file), _slurm_text(file))
    elif re.search(r"(?i)\bmachine\b", ",".join(columns) or text):
        nodes = _condor(file, columns)
    else:
        nodes = iter(())
    found = dict(nodes)
    if not found:
        raise file.error(
            "lists no nodes with their cores. Give the output of scontrol show node, or of "
            f"condor_status -af:th {' '.join(EXPORT_ATTRIBUTES)}"
        )
    for name, hardware in found.items():
        for label in (name, *hardware.partitions):
            if not _NAME.fullmatch(label) or name == "master_host":
                raise file.error(f"{label[:60]!r} cannot name a host or a partition. Rename it.")
    return list(found.items())


def _hardware(
    file: File, name: str, cores: float, mebibytes: float, gpus: float, gpu_mebibytes: float = math.nan
) -> Hardware:
    if not (1 <= cores <= MAX_CORES and 0 <= gpus <= MAX_CORES) or mebibytes < 0 or mebibytes > 1e12:
        raise file.error(
            f'node "{name}" has {cores:g} cores, {mebibytes:g} MiB and {gpus:g} GPUs. Give it 1 to '
            f"{MAX_CORES:,} cores (CPUTot or TotalCpus) and no negative amount, or remove it."
        )
    memory, gpu_memory = (f"{size:.0f}MiB" if size > 1 else "" for size in (mebibytes, gpu_mebibytes))
    return Hardware(int(cores), memory, int(gpus), gpu_memory)  # Slurm's RealMemory is 1 where it is not set


def _slurm_node(file: File, node: _Node) -> tuple[str, Hardware]:
    gres, tres = node.gres or "", node.tres or ""
    try:
        gpus = slurm_values.gpus_in_gres(gres) or float(np.nan_to_num(slurm_values.resources(tres).gpus))
    except ValueError:
        raise file.error(
            f'node "{node.name}" has the Gres "{gres}" and the CfgTRES "{tres}". '
            "Write them like gpu:a100:4 and cpu=32,gres/gpu=4."
        ) from None
    hardware = _hardware(file, node.name, node.cpus, node.real_memory, gpus)
    return node.name, hardware._replace(partitions=tuple(sorted(node.partitions)))


def _slurm_text(file: File) -> Iterator[_Node]:
    """A field's first mention counts, because a node's `Reason` and `Comment` come last and are free text."""
    for block in re.split(r"(?im)(?:^|\r)[ \t]*(?=NodeName=)", file.text)[1:]:
        fields = {key.lower(): value for key, value in reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", block))}
        name, partitions = fields["nodename"], fields.get("partitions", "")
        try:
            cores, memory = (slurm_values.size(fields.get(key, "")) for key in ("cputot", "realmemory"))
        except ValueError:
            raise file.error(
                f'node "{name}" has no number in CPUTot or RealMemory. Export it again.'
            ) from None
        listed = [] if partitions.lower() in slurm_values.UNSET else partitions.split(",")
        yield _Node(name, cores, memory, fields.get("gres"), fields.get("cfgtres"), listed)


def _condor(file: File, columns: Sequence[str]) -> Iterator[tuple[str, Hardware]]:
    """There is an ad for each slot. Without the machine's totals, its slots add up to them."""
    ads = read_ads(file, (*EXPORT_ATTRIBUTES, "Cpus", "Memory", "GPUs", "CUDAGlobalMemoryMb"), columns)
    if "Machine" not in ads or not ("TotalCpus" in ads or ("Cpus" in ads and "Memory" in ads)):
        return
    machines = ads.texts("Machine")
    ads.cells("Machine").require(
        np.array(list(map(bool, machines))), "but each slot needs its machine's name."
    )
    names, machine = np.unique(machines, return_inverse=True)
    greatest = partial(greatest_by, machine, len(names))
    cores, memory, gpus = (
        first_known(greatest(ads.numbers(f"Total{name}")), sum_by(machine, np.nan_to_num(ads.numbers(name))))
        for name in ("Cpus", "Memory", "GPUs")
    )
    each_gpu = greatest(first_known(ads.numbers("GPUs_GlobalMemoryMb"), ads.numbers("CUDAGlobalMemoryMb")))
    for name, *amounts in zip(names.tolist(), cores, memory, gpus, each_gpu * gpus, strict=True):
        yield name, _hardware(file, name, *amounts)
