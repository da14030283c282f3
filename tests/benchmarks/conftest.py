"""Times whole processes, and prints each figure beside its target."""

import compileall
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import carbonplug

CARBONPLUG = Path(sys.executable).with_name("carbonplug")
_lines = []


class Usage(NamedTuple):
    seconds: float
    megabytes: float


_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


def run_process(*command):
    """Wall time and peak memory. A small launcher keeps this process's own memory out of the figure."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(os.fspath, command)]
    done = subprocess.run(launch, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    seconds, kilobytes = done.stderr.split()[-2:]
    return Usage(float(seconds), int(kilobytes) / 1024)


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """An installed package has its bytecode, whatever PYTHONDONTWRITEBYTECODE says."""
    compileall.compile_dir(Path(carbonplug.__file__).parent, quiet=1)


@pytest.fixture
def process():
    return run_process


@pytest.fixture
def command(benchmark):
    """Runs `carbonplug ARGUMENTS` as the test's benchmark. Returns the median time and the peak memory."""

    def measure(*arguments, rounds=3):
        usages = []
        benchmark.pedantic(
            lambda: usages.append(run_process(CARBONPLUG, *map(str, arguments))), rounds=rounds
        )
        return Usage(
            statistics.median(usage.seconds for usage in usages), max(usage.megabytes for usage in usages)
        )

    return measure


@pytest.fixture
def report():
    """Adds a line to the table that ends the run."""

    def add(what, measured, target, met):
        _lines.append(f"{what:<52} {measured:<34} {target:<22} {'met' if met else 'MISSED'}")

    return add


def pytest_terminal_summary(terminalreporter):
    if _lines:
        terminalreporter.section("figures and targets")
        for line in _lines:
            terminalreporter.line(line)
