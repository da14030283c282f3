"""A comparison's folder, in which the figures and traces of an earlier one must not pass for the new.

A list in the folder has the hash of each. Only a file that still has its listed hash is ever removed.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Literal

import msgspec

from carbonplug.formats.files import write_files

_LIST = ".carbonplug-files.json"
_SUBFOLDERS = ("figures", "traces")


class _Written(msgspec.Struct):
    format_version: Literal[1]
    sha256: dict[str, str]
    """By path within the folder."""


def extras(folder: Path) -> dict[str, Path]:
    """The files among the figures and traces, by path within the folder."""
    paths = (path for each in _SUBFOLDERS for path in sorted((folder / each).glob("[!.]*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in paths}


def replace_files(folder: Path, files: Mapping[Path, Iterable[bytes]], inputs: Iterable[str]) -> None:
    """Write `files`, all or none. Then remove what an earlier call wrote, but for any of `inputs`."""
    kept = {path.resolve() for path in (*files, *map(Path, inputs))}
    hashes = _unchanged(folder, kept)  # they stay listed, in case this call is killed before they are gone
    stale = [folder / name for name in hashes]

    def hashed(path: Path) -> Iterator[bytes]:
        digest = sha256()
        for chunk in files[path]:
            digest.update(chunk)
            yield chunk
        hashes[path.relative_to(folder).as_posix()] = digest.hexdigest()

    def listing() -> Iterator[bytes]:
        yield msgspec.json.format(msgspec.json.encode(_Written(1, hashes))) + b"\n"

    listed = {path: hashed(path) for path in files if path.parent != folder}
    write_files({**files, **listed, folder / _LIST: listing()} if listed else files)
    for path in stale:
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()  # only if it is empty
    if not listed:
        with suppress(OSError):
            (folder / _LIST).unlink()


def _unchanged(folder: Path, kept: set[Path]) -> dict[str, str]:
    try:
        listed = msgspec.json.decode((folder / _LIST).read_bytes(), type=_Written).sha256
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return {}
    found = {}
    for name, path in extras(folder).items():
        if name in listed and not path.is_symlink() and path.resolve() not in kept:
            with suppress(OSError), path.open("rb") as stream:
                if file_digest(stream, "sha256").hexdigest() == listed[name]:
                    found[name] = listed[name]
    return found
