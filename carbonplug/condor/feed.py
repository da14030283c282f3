"""Where the signal comes from: Energy-Charts through a cache, or a saved reply."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.files import PathLike, read_file, write_files
from carbonplug.formats.grid.signal_reply import Reading, Signal, parse_signal

SERVICE_URL = "https://api.energy-charts.info/signal"
FRESH_SECONDS = 2 * 3600
_SERVICE = "the signal service"


class _Cache(msgspec.Struct):
    format: Literal[1]
    url: str
    fetched_unix_seconds: float
    reply: msgspec.Raw


class Answer(NamedTuple):
    signal: Signal | None
    fresh: bool
    problem: str = ""


def reading_at(signal: Signal, unix_seconds: float) -> Reading | None:
    """None at a null too. A simulation bridges such holes, but no real job should wait on a guess."""
    reading = signal.at(unix_seconds)
    return reading if reading and unix_seconds < reading.unix_seconds + signal.step_seconds else None


def service_url(country: str | None = None, url: str | None = None) -> str:
    url = url or os.environ.get("CARBONPLUG_SIGNAL_URL") or SERVICE_URL
    if country is None:
        return f"{url}?country=de" if url == SERVICE_URL else url
    if not re.fullmatch("[A-Za-z]{2,3}", country):
        raise InputError(f'the country is "{country}". Give its Energy-Charts code, such as de or fr.')
    return f"{url}{'&' if '?' in url else '?'}country={country.lower()}"


class Feed(NamedTuple):
    """With `file`, the other fields are not used."""

    country: str | None = None
    url: str | None = None
    file: PathLike | None = None
    cache: PathLike | None = None
    timeout_seconds: float = 10.0

    def get(self, now: float, needed_at: float) -> Answer:
        """The best signal to be had. A fresh cache will do if it has a reading for `needed_at`."""
        if self.file is not None:
            try:
                file = read_file(self.file)
                return Answer(parse_signal(file.text, file.name), True)
            except InputError as error:
                return Answer(None, False, str(error))
        url, path = service_url(self.country, self.url), Path(self.cache or _default_cache())
        kept = _load(path, url, now)
        if kept.signal and kept.fresh and reading_at(kept.signal, needed_at):
            return kept
        from carbonplug.condor.web import request

        try:
            reply = request(url, _SERVICE, self.timeout_seconds)
            signal = parse_signal(reply, _SERVICE)
        except CarbonplugError as error:
            return kept._replace(problem=str(error))
        if kept.signal and reading_at(kept.signal, now) and not reading_at(signal, now):
            return kept._replace(problem=f"{_SERVICE} has no light for the present.")
        try:
            write_files({path: [msgspec.json.encode(_Cache(1, url, now, msgspec.Raw(reply)))]})
        except (CarbonplugError, OSError) as error:
            return Answer(signal, True, f"{error} Give another --cache.")
        return Answer(signal, True)


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "carbonplug", "signal.json")


def _load(path: Path, url: str, now: float) -> Answer:
    """A cache that is damaged, or is for another address, counts as none."""
    try:
        cache = msgspec.json.decode(read_file(path).text, type=_Cache)
        signal = parse_signal(bytes(cache.reply), str(path))
    except (InputError, msgspec.DecodeError, RecursionError):
        return Answer(None, False)
    if cache.url != url:
        return Answer(None, False)
    return Answer(signal, 0 <= now - cache.fetched_unix_seconds < FRESH_SECONDS)
