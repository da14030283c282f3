"""Batsim's end of the ZeroMQ socket. As in Batsim, it connects to the scheduler, and listens nowhere."""

import time

import msgspec
import zmq

from carbonplug.engine.messages import Message
from carbonplug.errors import InputError, SchedulingError

_POLL_MILLISECONDS = 100
_GRACE_SECONDS = 0.5
"""A scheduler's last reply may arrive after the news that it has gone."""


class Connection:
    def __init__(self, endpoint: str, timeout_seconds: float) -> None:
        self._endpoint, self._timeout = endpoint, timeout_seconds
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.REQ)
        self._socket.rcvtimeo = _POLL_MILLISECONDS
        self._departures = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._answered = False
        try:
            self._socket.connect(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise InputError(
                f'cannot connect to "{endpoint}": {error.strerror}. Give the scheduler\'s endpoint, such as '
                "tcp://127.0.0.1:28000 or ipc:///tmp/batsim."
            ) from None

    def exchange(self, message: Message) -> Message:
        self._socket.send(msgspec.json.encode(message))
        data = self._receive(message)
        self._answered = True
        try:
            return msgspec.json.decode(data, type=dict)
        except msgspec.DecodeError as error:
            raise self._failure(
                message, f"sent {data[:80]!r}, which is no Batsim message ({error})"
            ) from None

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _receive(self, message: Message) -> bytes:
        deadline, gone = time.monotonic() + self._timeout, False
        while time.monotonic() < deadline:
            try:
                return self._socket.recv()
            except zmq.Again:
                if not gone and self._departures.poll(0):
                    deadline, gone = time.monotonic() + _GRACE_SECONDS, True
        if gone:
            raise self._failure(message, "went away without a reply. Its own output should say why")
        mend = (
            "Raise --scheduler-timeout if it needs longer" if self._answered else "Check that it runs there"
        )
        raise self._failure(message, f"did not reply within {self._timeout:g} s. {mend}")

    def _failure(self, message: Message, problem: str) -> SchedulingError:
        return SchedulingError(f"at {message['now']:.10g} s, the scheduler at {self._endpoint} {problem}.")
