"""A child process that runs a generator step by step, and never outlives its parent.

It is a fresh interpreter, not a fork, so it is safe from a notebook or a threaded program on any system, and
needs no `if __name__ == "__main__"`. It ends when the pipe from its parent closes, however that comes about.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, TypeAlias

from carbonplug.errors import CarbonplugError

Steps: TypeAlias = Generator[Any, Any, None]

_GRACE_SECONDS = 2.0
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from carbonplug.study.worker import serve; serve()"
)
"""Ctrl-C reaches the whole process group, and is the parent's to handle."""


class Packed:
    """A large value for several workers, which is packed only once."""

    def __init__(self, value: object) -> None:
        self._data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._data,)


class Worker:
    """Whatever goes wrong in the child is a `CarbonplugError` here. Others bring their traceback."""

    def __init__(self, folder: Path | None = None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._hear: Callable[..., None] = lambda *_: None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start(
        self, task: Callable[..., Steps], *arguments: object, hear: Callable[..., None] | None = None
    ) -> Any:
        """Run `task(tell, *arguments)` to its first `yield`. What it passes to `tell` comes to `hear`."""
        self._hear = hear or self._hear
        return self._ask(task, arguments)

    def send(self, value: object) -> Any:
        """Run on to the next `yield`."""
        return self._ask(None, value)

    def stop(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def close(self) -> None:
        self.stop()
        try:
            self._process.wait(2 * _GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._replies.close()

    def _ask(self, task: Callable[..., Steps] | None, value: object) -> Any:
        with suppress(BrokenPipeError):
            _write(self._requests, (task, value))
        while message := _read(self._replies):
            kind, content = pickle.loads(message)
            if kind == "value":
                return content
            if kind == "error":
                raise content
            self._hear(*content)
        status = self._process.wait()
        cause = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise CarbonplugError(f"its process {cause}{', perhaps for want of memory' * (status == -9)}.")


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a scheduler prints must stay out of the replies
    sys.stdout = sys.stderr
    gc.set_threshold(1_000_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    def reply(kind: str, content: object) -> None:
        try:
            _write(replies, (kind, content))
        except BrokenPipeError:
            sys.exit(1)

    while message := inbox.get():
        try:
            task, value = pickle.loads(message)
            if task:
                steps, value = task(lambda *news: reply("news", news), *value), None
                gc.collect()  # the last task's simulation
            reply("value", steps.send(value))
        except CarbonplugError as error:
            reply("error", error)
        except Exception:
            reply("error", CarbonplugError(f"failed.\n{traceback.format_exc().rstrip()}"))


def _listen(requests: IO[bytes], inbox: SimpleQueue[bytes]) -> None:
    while message := _read(requests):
        inbox.put(message)
    signal.raise_signal(signal.SIGTERM)  # so that an engine clears up after itself
    inbox.put(b"")
    time.sleep(_GRACE_SECONDS)
    os._exit(1)


def _write(stream: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    stream.writelines([len(data).to_bytes(8), data])
    stream.flush()


def _read(stream: IO[bytes]) -> bytes:
    """Nothing once the other side has gone."""
    size = int.from_bytes(stream.read(8))
    data = stream.read(size)
    return data if len(data) == size else b""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
