"""A child process that never outlives its owner, and whose last words can be read."""

import ctypes
import re
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_COMPLAINT = re.compile(r"CRITICAL|ERROR|Error|what\(\)|[Aa]ssertion|xception")


class Child:
    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self.close = weakref.finalize(self, self._cleanup.close)
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="carbonplug-")))
        """For the child's files. It goes when the child is closed."""

    def start(
        self, command: Sequence[str], *, piped: bool = False, environment: Mapping[str, str] | None = None
    ) -> "subprocess.Popen[bytes]":
        """A piped child must end by itself when its input closes. Linux ends any other with this process."""
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                env=environment,
                process_group=0,  # Ctrl-C is for the owner to handle
                preexec_fn=None if piped else _dying_with_parent(),
            )
        self._cleanup.callback(_stop, self._process)
        return self._process

    def last_words(self) -> str:
        """Why the child ended, without its stack trace."""
        status = self._process.wait()
        lines = [line.strip() for line in (self.folder / "log").read_text(errors="replace").splitlines()]
        said = list(filter(_COMPLAINT.search, lines))[:3] or list(filter(None, lines))[-3:]
        text = " ".join(re.sub(r"^(\[.*?\] *)+", "", line) for line in said)
        return text[:1000].rstrip(".") or f"it ended with status {status}"


def _dying_with_parent() -> Callable[[], object] | None:
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL))


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()
