"""Slurm's spellings of durations, sizes, resources and lists of nodes. Faults are ValueErrors."""

import math
import re
from itertools import product
from typing import NamedTuple

from carbonplug.formats.cells import BLANKS
from carbonplug.formats.logs.records import MIB
from carbonplug.model.units import DAY, HOUR, LONGEST_SECONDS, MINUTE

MAX_NODES = 100_000
"""The most nodes that one job may name."""
UNSET = BLANKS | {"unlimited", "partition_limit", "invalid", "none assigned", "(null)"}

_DURATION = re.compile(r"(?:(\d{1,7})-)?(?:(\d{1,8}):)?(\d{1,8}):(\d\d(?:[.,]\d+)?)", re.ASCII)
_AMOUNT = re.compile(r"(\d+(?:[.,]\d{1,2}(?!\d)|\.\d*)?(?:E[-+]?\d+)?) ?([KMGTP]?)", re.ASCII | re.IGNORECASE)
_FACTORS = {unit: 1024.0**power for power, unit in enumerate("KMGTP", 1)}
_LARGEST_BYTES = 2.0**60


def duration(text: str) -> float:
    """Seconds in `[DD-[HH:]]MM:SS[.fff]`."""
    if match := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = match.groups("0")
        return int(days) * DAY + int(hours) * HOUR + int(minutes) * MINUTE + float(seconds.replace(",", "."))
    return _unset(text)


def size(text: str, bare: float = 1.0) -> float:
    """The value of `4000M` or `1.5K`, in powers of 1024. A number without a letter counts in `bare`."""
    if match := _AMOUNT.fullmatch(text):
        value = float(match[1].replace(",", ".")) * _FACTORS.get(match[2].upper(), bare)
        if value <= _LARGEST_BYTES:
            return value
    return _unset(text)


def count(text: str) -> float:
    """Slurm may shorten a count too, as in `2K` nodes."""
    value = size(text)
    if value > min(LONGEST_SECONDS, 2**31 - 1):
        raise ValueError(text)
    return value if math.isnan(value) else round(value)


def requested_memory(text: str) -> tuple[float, bool, bool]:
    """Bytes, and whether they are for each core or for each node, as `ReqMem` said before Slurm 21.08."""
    scope = text[-1:].lower() if text.lower() not in UNSET else ""
    return size(text[:-1] if scope in ("c", "n", "?") else text, MIB), scope == "c", scope == "n"


def exit_code(text: str) -> float:
    """`CODE:SIGNAL` as a shell reports it."""
    if match := re.fullmatch(r"(\d{1,9})(?::(\d{1,3}))?", text):
        return int(match[1]) or (128 + int(match[2]) if int(match[2] or 0) else 0)
    return _unset(text)


class Resources(NamedTuple):
    cores: float
    nodes: float
    memory_bytes: float
    gpus: float


def resources(text: str) -> Resources:
    """A list such as `cpu=8,mem=32G,node=1,gres/gpu:a100=1`. Typed GPUs count if there is no total."""
    amounts = _pairs(text)
    typed = [count(amount) for name, amount in amounts.items() if name.startswith("gres/gpu:")]
    gpus = count(amounts["gres/gpu"]) if "gres/gpu" in amounts else sum(typed) if typed else math.nan
    cores, nodes = count(amounts.get("cpu", "")), count(amounts.get("node", ""))
    return Resources(cores, nodes, size(amounts.get("mem", ""), MIB), gpus)


def used(text: str) -> tuple[float, float, float]:
    """Memory, busy GPUs and GPU memory in a list of usage. `gpuutil` is in per cent of one GPU."""
    amounts = _pairs(text)
    memory, percent, gpu_memory = (
        size(amounts.get(key, "")) for key in ("mem", "gres/gpuutil", "gres/gpumem")
    )
    return memory, percent / 100, gpu_memory


def gpus_in_gres(text: str) -> float:
    """The GPUs in `gpu:a100:4(S:0-1),gpu:v100:2,ssd:1`. An entry without a count is one."""
    entries = [entry.split(":") for entry in re.sub(r"\([^()]*\)", "", text.lower()).split(",")]
    return sum(count(entry[-1]) if entry[-1].isdigit() else 1 for entry in entries if entry[0] == "gpu")


def node_names(text: str) -> tuple[str, ...]:
    """`a[01-03,7],b` gives a01, a02, a03, a7 and b."""
    if text.lower() in UNSET:
        return ()
    names: list[str] = []
    if not re.fullmatch(r"(?:[^\[\]\s]|\[[\d,-]+\])+", text):
        raise ValueError(text)
    for term in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", text):
        parts = re.split(r"\[([^\]]*)\]", term)
        choices = [_numbers(part) if position % 2 else [part] for position, part in enumerate(parts)]
        if len(names) + math.prod(map(len, choices)) > MAX_NODES:
            raise ValueError(text)
        names += map("".join, product(*choices))
    return tuple(names)


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for term in ranges.split(","):
        first, _, last = term.partition("-")
        span = range(int(first), int(last or first) + 1)
        if not 0 < span.stop - span.start <= MAX_NODES - len(numbers):
            raise ValueError(ranges)
        numbers += (str(number).zfill(len(first)) for number in span)
    return numbers


def _pairs(text: str) -> dict[str, str]:
    if text.lower() in UNSET:
        return {}
    return dict(entry.strip().split("=", 1) for entry in text.lower().split(","))


def _unset(text: str) -> float:
    if text.lower() not in UNSET:
        raise ValueError(text)
    return math.nan
