"""Asking HTCondor's client programs, without ever keeping a submission waiting for long."""

import os
import re
import signal
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Timer

from carbonplug.errors import CarbonplugError

PATIENCE_SECONDS = 3.0


def ask(*command: str, until: Sequence[bytes] = ()) -> bytes:
    """What a program prints, up to a line in `until`."""
    with Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, start_new_session=True) as process:

        def stop() -> None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = Timer(PATIENCE_SECONDS, stop)
        timer.start()
        try:
            output = b"".join(takewhile(lambda line: line not in until, process.stdout or ()))
            if until:
                return output
            status = process.wait()
        finally:
            timer.cancel()
            if process.returncode is None:
                stop()
    if status < 0:
        raise CarbonplugError(f"{command[0]} did not answer within {PATIENCE_SECONDS:g} s.")
    if status:
        raise CarbonplugError(f"{command[0]} failed with status {status}.")
    return output


def first_job(arguments: Sequence[str]) -> bytes:
    """The ad, in the long form, of the first job that `condor_submit` would make of these arguments."""
    if any(os.path.exists(name) and Path(name).is_fifo() for name in arguments):  # noqa: PTH110
        raise CarbonplugError("a pipe can be read only once.")
    # The first -dry-run cannot be taken for another option's value, and the last overrides the user's own.
    output = ask("condor_submit", "-dry-run", "-", *arguments, "-dry-run", "-", until=(b".\n", b"\n"))
    return b"".join(b"%s = %s\n" % pair for pair in re.findall(rb"(?m)^(\w+)=(.*)$", output))
