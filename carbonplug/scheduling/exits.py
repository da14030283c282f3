"""Keeps a user's scheduler from ending the program in silence, as though the run had succeeded."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from carbonplug.errors import SchedulingError


@contextmanager
def no_silent_exit() -> Iterator[None]:
    """The command line takes a broken pipe for its own output's, and says nothing of that either."""
    try:
        yield
    except (SystemExit, BrokenPipeError) as error:
        from traceback import walk_tb

        handlers = [getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()]
        for frame, line in reversed(list(walk_tb(error.__traceback__))):
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            if package == "carbonplug" or frame.f_code in handlers:
                break
            if package not in sys.stdlib_module_names:
                raise SchedulingError(
                    f"{frame.f_code.co_filename}:{line}: the scheduler raised {error!r}, so the run has no "
                    "result. It must return from each call, and start or reject every job."
                ) from error
        raise
