"""What a sweep keeps of each finished run, and whether that still holds."""

import glob
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from carbonplug.errors import InputError
from carbonplug.formats.files import at_home, read_file, split_choice, write_files
from carbonplug.version import __version__

FORMAT_VERSION = 1
"""Of these records and of sweep.csv."""


class Case(msgspec.Struct, frozen=True):
    """One run of a sweep, as it is asked for."""

    inputs: dict[str, Any]
    """For `Scenario.load`."""
    settings: dict[str, Any]
    """For `Run`."""
    scheduler: str
    options: dict[str, Any]

    @property
    def key(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:24]


class Record(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    version: str = __version__
    case: Case
    files: dict[str, str]
    """The SHA-256 of each file that the run read."""
    end_seconds: float
    """Where the run would end if it were compared with no other."""
    start: str | None
    figures: dict[str, int | float | None]

    def is_current(self, sha256: Callable[[str], str | None]) -> bool:
        return self.version == __version__ and all(sha256(path) == old for path, old in self.files.items())


class _Stamp(msgspec.Struct):
    format_version: int


def read_record(path: Path) -> Record | None:
    """None if it is missing or damaged, for the run can be done again."""
    try:
        data = path.read_bytes()
        if msgspec.json.decode(data, type=_Stamp).format_version > FORMAT_VERSION:
            raise InputError(f"{path}: was written by a later carbonplug. Update, or choose another folder.")
        return msgspec.json.decode(data, type=Record)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def write_record(path: Path, record: Record) -> None:
    write_files({path: [msgspec.json.format(msgspec.json.encode(record)), b"\n"]})


def sha256_of(folder: Path, name: str) -> str | None:
    """Of `FILE` or `FILE#CHOICE`, if that is a file. Of a pattern, that of the names that it matches."""
    path = Path(split_choice(folder / name)[0])
    try:
        if path.is_file():
            return read_file(path).source.sha256
        pattern = os.fspath(at_home(name))
        matches = sorted(glob.glob(pattern, root_dir=folder)) if glob.has_magic(pattern) else []  # noqa: PTH207
        return hashlib.sha256(repr(matches).encode()).hexdigest() if matches else None
    except (InputError, OSError):
        return None
