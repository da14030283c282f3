"""Running benchmarks and users' commands, so that none outlives an interruption."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from carbonplug.errors import CarbonplugError


class Finished(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the program and the children that it waited for."""
    output: str
    """The last part of what it printed."""


_OUTPUT_BYTES = 1 << 16


def find_program(package: str, *names: str) -> str:
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise CarbonplugError(
        f"{names[0]} is not on PATH. Install the package {package}: on Debian, `apt install {package}`."
    )


def run_program(command: Sequence[str], folder: Path | None = None, log: Path | None = None) -> Finished:
    """A program that fails is an error, which quotes its last lines. All that it prints goes to `log`."""
    with log.open("w+b") if log else tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise CarbonplugError(f"{command[0]}: cannot be run: {error.strerror}.") from None
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except BaseException:
            _stop(process)
            raise
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
        text = output.read().decode(errors="replace")
    if process.returncode:
        last = "".join(f"\n  {line}" for line in text.strip().splitlines()[-5:])
        where = f" See {log}." if log else ""
        raise CarbonplugError(f"{Path(command[0]).name} ended with status {process.returncode}.{where}{last}")
    return Finished(seconds, usage.ru_utime + usage.ru_stime, text)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """A workflow engine gets a few seconds to cancel its own jobs."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(5)
