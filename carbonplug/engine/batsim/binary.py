"""The user's own Batsim, as a child process at the other end of a private socket."""

import os
import re
import shlex
import shutil
import subprocess
import weakref
from collections.abc import Sequence
from pathlib import Path

import msgspec
import zmq

from carbonplug.engine.child import Child
from carbonplug.engine.messages import Message
from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.files import File

_POLL_MILLISECONDS = 100
_WHICH = "Put Batsim 4 on PATH, or name it in CARBONPLUG_BATSIM."


def find_batsim() -> tuple[list[str], str]:
    """The command, and the version that it reports."""
    command = shlex.split(os.environ.get("CARBONPLUG_BATSIM", "")) or ["batsim"]
    if not shutil.which(command[0]):
        raise InputError(f'--engine batsim needs the program "{command[0]}", which is not there. {_WHICH}')
    try:
        said = subprocess.run(
            [*command, "--version"], capture_output=True, text=True, timeout=60, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{command[0]} does not run: {error}. {_WHICH}") from None
    version = re.search(r"(\d+)\.\d+\.\d+\S*", said.stdout)
    if not version or version[1] != "4":
        found = f"is Batsim {version[0]}" if version else f"gives no version ({said.stderr.strip()[-200:]})"
        raise InputError(
            f"{command[0]} {found}. carbonplug works with Batsim 4.0 to 4.2, and is tested with 4.2.1: "
            f"Batsim 5 has another protocol. {_WHICH}"
        )
    return command, version[0]


class BatsimProcess:
    def __init__(self) -> None:
        self._command, self.version = find_batsim()
        self._child = Child()
        self.prefix = self._child.folder / "out"
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REP)
        self._hang_up = weakref.finalize(self, self._socket.close, 0)
        self._socket.setsockopt(zmq.RCVTIMEO, _POLL_MILLISECONDS)
        self._copies = 0

    def path_of(self, file: File) -> str:
        """Where Batsim can read an input: in place if it can, since it may refer to files beside it."""
        data = file.data.removeprefix(b"\xef\xbb\xbf")
        if Path(file.name).is_file() and Path(file.name).read_bytes() == data:
            return str(Path(file.name).resolve())
        self._copies += 1
        copy = self._child.folder / f"input{self._copies}{'.xml' if data.lstrip()[:1] == b'<' else '.json'}"
        copy.write_bytes(data)
        return str(copy)

    def start(self, arguments: Sequence[str]) -> None:
        endpoint = f"ipc://{self._child.folder}/socket"
        try:
            self._socket.bind(endpoint)
        except zmq.ZMQError as error:
            raise CarbonplugError(f"cannot open {endpoint}: {error}. Set TMPDIR to a short path.") from None
        own = ["-s", endpoint, "-e", str(self.prefix), "-E", "-q", "--disable-schedule-tracing"]
        self._process = self._child.start([*self._command, *arguments, *own])

    def receive(self) -> Message:
        while True:
            try:
                return msgspec.json.decode(self._socket.recv(), type=dict)
            except zmq.Again:
                if self._process.poll() is not None:
                    raise self._failure() from None

    def send(self, reply: Message) -> None:
        self._socket.send(msgspec.json.encode(reply, enc_hook=float))

    def wait(self) -> None:
        """Until Batsim has written its files."""
        if self._process.wait():
            raise self._failure()

    def close(self) -> None:
        self._hang_up()
        self._child.close()

    def _failure(self) -> CarbonplugError:
        return CarbonplugError(f"Batsim stopped before the end of the run: {self._child.last_words()}.")
