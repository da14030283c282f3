"""Times whole processes, and prints each figure beside its target."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

import carbonplug

CARBONPLUG = Path(sys.executable).with_name("carbonplug")
_lines = []


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def run_process(*command):
    """Wall time and peak memory. A small launcher keeps this process's own memory out of the figure."""
    launcher = (
        "import os, sys; _, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)"
    )
    launcher += "; print(usage.ru_maxrss, file=sys.stderr); sys.exit(bool(status))"
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", launcher, *map(os.fspath, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    seconds = time.perf_counter() - began
    assert done.returncode == 0, done.stderr
    return Usage(seconds, int(done.stderr.split()[-1]) / 1024)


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
