"""The countdown before a submission."""

import math
import os
import sys
import time
from select import select

_ENTER = (b"\n", b"\r")
_CANCEL = (b"n", b"N", b"q", b"Q", b"\x1b", b"\x04", b"")
"""With Escape, Ctrl-D, and a terminal that has closed."""


def someone_is_there() -> bool:
    """Not in a pipeline, not in the background, and not amid pasted lines, which belong to the shell."""
    if not all(map(os.isatty, (0, 1, 2))) or select([0], [], [], 0)[0]:
        return False
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # not the controlling terminal, so there is no background
        return True


def count_down(seconds: float) -> bool:
    """Whether to go ahead."""
    import termios
    import tty

    settings, deadline = termios.tcgetattr(0), time.monotonic() + seconds
    try:
        tty.setcbreak(0, termios.TCSANOW)
        while (left := deadline - time.monotonic()) > 0:
            line = f"\rSubmitting in {math.ceil(left)} s. Enter submits now, n cancels. "
            print(line, end="", file=sys.stderr, flush=True)
            if select([0], [], [], left % 1 or 1)[0] and (key := os.read(0, 1)) in _ENTER + _CANCEL:
                return key in _ENTER
        return True
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, settings)
        print(file=sys.stderr)
