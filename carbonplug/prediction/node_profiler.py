"""Measures the machine that it runs on, with the benchmarks that the paper uses."""

import math
import os
import platform
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.files import PathLike
from carbonplug.formats.workflows.nodes import Node
from carbonplug.formats.workflows.runs import read_runs
from carbonplug.prediction.power_line import PowerLine, measure_sweep, read_sweep
from carbonplug.prediction.predictions import GIB
from carbonplug.prediction.programs import find_program, run_program

_CHAIN_TASKS = 20
_FILE_MIB_PER_SECOND = 32
"""The size of fio's file, for each second that a benchmark may take."""


def profile_node(
    name: str | None = None,
    *,
    seconds: int = 10,
    folder: PathLike = ".",
    sweep: PathLike | None = None,
    idle_watts: float | None = None,
    busy_watts: float | None = None,
    overhead_trace: PathLike | None = None,
    report: Callable[[str], object] = lambda _: None,
) -> Node:
    """Each benchmark takes about `seconds`. `folder` lies on the disk that tasks will work on.

    The power line comes from given watts or a `sweep` file, else from RAPL; else the node has none.
    """
    if seconds < 1:
        raise InputError(f"A benchmark cannot last {seconds} s. Give 1 or more.")
    power = _given_power(sweep, idle_watts, busy_watts)
    overhead = None if overhead_trace is None else _traced_overhead(overhead_trace)
    sysbench, fio = find_program("sysbench", "sysbench"), find_program("fio", "fio")
    seven_zip = find_program("7zip", "7zz", "7z", "7za")
    try:
        scratch = tempfile.TemporaryDirectory(prefix="carbonplug-", dir=Path(folder).resolve())
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}. Choose another folder.") from None
    with scratch:
        report("Running fio")
        write_score, read_score = (_disk(fio, way, seconds, Path(scratch.name)) for way in ("write", "read"))
        if overhead is None:
            report("Running the benchmark workflow")
            overhead = _chain_overhead(Path(scratch.name))
    report("Running sysbench")
    cpu_score = _figure([sysbench, "cpu", f"--time={seconds}", "run"], r"events per second:\s*([\d.]+)")
    report("Running 7-Zip")
    passes = str(math.ceil(seconds / 4))
    zip_score = _figure([seven_zip, "b", passes, "-mmt1", "-md22"], r"(?m)^Tot:\s+\d+\s+(\d+)")
    if power is None:
        report("Sweeping the load, if RAPL can be read")
        power = measure_sweep(sysbench, seconds)
    memory_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return Node(
        name or this_node(),
        cpu_score,
        write_score,
        cores=os.cpu_count(),
        memory_bytes=memory_bytes,
        idle_watts=power.idle_watts if power else None,
        watts_per_percent=power.watts_per_percent if power else None,
        memory_watts_per_gib=power.memory_watts / memory_bytes * GIB
        if power and power.memory_watts
        else None,
        zip_score=zip_score,
        read_score=read_score,
        overhead_seconds=overhead,
        power_source=power.source if power else "",
    )


def this_node() -> str:
    return platform.node() or "local"


def _given_power(sweep: PathLike | None, idle: float | None, busy: float | None) -> PowerLine | None:
    if idle is None and busy is None:
        return None if sweep is None else read_sweep(sweep)
    if sweep is not None:
        raise InputError("Both a sweep file and watts are given. Give one or the other.")
    if idle is None or busy is None or not 0 <= idle <= busy < 1e9:
        raise InputError("Give both the idle and the busy watts, with 0 <= idle <= busy.")
    return PowerLine(idle, (busy - idle) / 100, None, "given watts")


def _figure(command: list[str], pattern: str, folder: Path | None = None) -> float:
    match = re.search(pattern, run_program(command, folder).output)
    if not match or not float(match[1]):
        raise CarbonplugError(f"`{' '.join(command)}` printed no score. Check that it runs by itself.")
    return float(match[1])


def _disk(fio: str, way: str, seconds: int, folder: Path) -> float:
    """Sequential MiB/s, past the page cache."""
    options = f"--rw={way} --bs=1M --size={_FILE_MIB_PER_SECOND * seconds}M --runtime={seconds} --time_based"
    command = [fio, "--name=disk", *options.split(), "--direct=1", "--end_fsync=1", "--output-format=json"]
    try:
        return _figure(command, rf'(?s)"{way}" : \{{.*?"bw" : (\d+)', folder) / 1024
    except CarbonplugError as error:
        raise CarbonplugError(
            f"{error}\nChoose a folder on a disk that has room and allows direct I/O."
        ) from None


def _chain_overhead(folder: Path) -> float:
    """A chain of tasks that do nothing. Each gets a folder, a script and its input, as from an engine."""
    source = folder / "input"
    source.write_text("x\n")
    seconds = []
    for number in range(_CHAIN_TASKS):
        started = time.perf_counter()
        work = folder / f"task{number}"
        work.mkdir()
        (work / "input").symlink_to(source)
        (work / "task.sh").write_text("cat input > output\n")
        run_program(["sh", "task.sh"], work, work / "log")
        source = work / "output"
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def _traced_overhead(trace: PathLike) -> float:
    """The median time that a task held its node beyond its command."""
    extras = [
        run.complete - run.start - (run.runtime_seconds or 0.0)
        for run in read_runs(trace)
        if run.start is not None and run.complete is not None
    ]
    if not any(extra > 1e-4 for extra in extras):
        raise InputError(f"{trace}: shows no overhead. Give a Nextflow trace with start and complete.")
    return max(statistics.median(extras), 0.0)
