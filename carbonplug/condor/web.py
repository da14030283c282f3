"""One HTTP request with a deadline. Errors never quote the address, which may be a secret."""

import os
from http.client import HTTPException
from queue import Empty, SimpleQueue
from threading import Thread
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.version import __version__

MAX_REPLY_BYTES = 4 << 20


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow with a GET, drop the message and report success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def request(url: str, name: str, timeout_seconds: float, json: bytes | None = None) -> bytes:
    """The reply to a GET, or to a POST of `json`. `name` stands for the address in errors."""
    if not url.lower().startswith(("https://", "http://")):
        raise InputError(f"{name} has no valid address. Give one that starts with https://.")
    outcome: SimpleQueue[bytes | str] = SimpleQueue()
    # A socket's timeout covers neither the name look-up nor a reply that trickles in.
    Thread(target=lambda: outcome.put(_exchange(url, json, timeout_seconds + 1)), daemon=True).start()
    try:
        reply = outcome.get(timeout=timeout_seconds)
    except Empty:
        reply = f"did not answer within {timeout_seconds:g} s"
    if isinstance(reply, str):
        raise CarbonplugError(f"{name} {reply}.")
    return reply


def _exchange(url: str, json: bytes | None, timeout_seconds: float) -> bytes | str:
    """The reply, or what went wrong."""
    headers = {"User-Agent": f"carbonplug/{__version__}"}
    opener = build_opener(_NoRedirects) if json else build_opener()
    if json:
        headers["Content-Type"] = "application/json"
    try:
        with opener.open(Request(url, json, headers), timeout=timeout_seconds) as response:
            reply: bytes = response.read(MAX_REPLY_BYTES + 1)
    except HTTPError as error:
        error.close()
        return f"answered with status {error.code}"
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        number = cause.errno if isinstance(cause, ConnectionError) else None
        return f"could not be reached ({os.strerror(number) if number else type(cause).__name__})"
    return reply if len(reply) <= MAX_REPLY_BYTES else f"sent more than {MAX_REPLY_BYTES >> 20} MiB"
