"""The engine's end of its SimGrid process, in which an abort is only an error."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from carbonplug.engine.child import Child
from carbonplug.engine.simgrid.wire import Orders, Report, Setup
from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.files import File, read_file
from carbonplug.model.platform import Platform

_STATE_PROFILE = re.compile(rb"""\sstate_file\s*=\s*["'][^"']|kind\s*=\s*["'](HOST|LINK)_AVAIL""")
_decode = msgspec.json.Decoder(Report).decode


class SimgridProcess:
    def __init__(self, platform: Platform, config: Sequence[str], same_instant_seconds: float) -> None:
        self._child = Child()
        self.close = self._child.close
        self._name = platform.source.path if platform.source else "the platform"
        kinds = [*platform.types, *(host.type for host in platform.storage)]
        file = read_file(self._name) if platform.source else None
        setup = Setup(
            hosts=[*platform.names, *(host.name for host in platform.storage)],
            kinds=[(kind.speeds, kind.cores) for kind in kinds],
            kind_of_host=[*platform.type_index.tolist(), *range(len(platform.types), len(kinds))],
            file=file and self._unpacked(file),
            lists_routes=bool(file and b"Full" in file.data and b"<host" in file.data),
            config=[f"path:{Path(self._name).resolve().parent}", *config],
            same_instant_seconds=same_instant_seconds,
        )
        process = self._child.start(
            [sys.executable, "-P", "-m", "carbonplug.engine.simgrid.worker"],
            piped=True,
            environment={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        )
        assert process.stdin and process.stdout
        self._orders, self._reports = process.stdin, process.stdout
        self._send(setup)
        self.ask(Orders(0.0, 0.0, [], [], []))

    def ask(self, orders: Orders) -> Report:
        self._send(orders)
        if line := self._reports.readline():
            return _decode(line)
        words = self._child.last_words().replace(str(self._child.folder / "platform.xml"), self._name)
        self.close()
        if words.startswith("it ended"):
            raise CarbonplugError(f"SimGrid stopped at {orders.now:.10g} s: {words}.")
        raise InputError(
            f"{self._name}: SimGrid stopped at {orders.now:.10g} s: {words}. "
            "Check the platform's links, routes and profiles."
        )

    def _send(self, message: Setup | Orders) -> None:
        with suppress(BrokenPipeError):  # the missing reply tells why
            self._orders.write(msgspec.json.encode(message) + b"\n")
            self._orders.flush()

    def _unpacked(self, file: File) -> str:
        visible = re.sub(rb"(?s)<!--.*?-->", lambda comment: b"\n" * comment[0].count(b"\n"), file.data)
        if found := _STATE_PROFILE.search(visible):
            raise file.error(
                "has a state profile, but jobs on a failing host or link are not modelled. "
                "Remove it, and take hosts away with --events.",
                visible.count(b"\n", 0, found.end()) + 1,
            )
        copy = self._child.folder / "platform.xml"
        copy.write_bytes(file.data.removeprefix(b"\xef\xbb\xbf"))
        return str(copy)
