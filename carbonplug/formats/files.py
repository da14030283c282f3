"""Reading an input file and replacing output files: the only place where formats touch the disk."""

import gzip
import hashlib
import io
import os
import signal
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.model.source import Source

PathLike: TypeAlias = str | os.PathLike[str]

MAX_BYTES = 1 << 30
"""The most that an input may hold, once unpacked."""
MAX_EXPANSION = 200
"""The most that gzip may expand a file past its first 16 MiB. Real logs and series stay below 100."""
_CHUNK_BYTES = 1 << 22


class File(NamedTuple):
    """An input file, unpacked."""

    name: str
    data: bytes
    source: Source

    @property
    def text(self) -> str:
        """UTF-8, with or without a BOM. Other bytes become U+FFFD, which no number or keyword contains."""
        return self.data.decode("utf-8-sig", errors="replace")

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}:{line}: {message}" if line else f"{self.name}: {message}")


def split_choice(path: PathLike) -> tuple[str, str | None]:
    """The two halves of `FILE#NAME`. A file whose own name holds a `#` is taken whole."""
    name = os.fspath(path)
    if "#" not in name or os.path.exists(name):  # noqa: PTH110 (Path.exists raises for an overlong name)
        return name, None
    name, _, choice = name.rpartition("#")
    return name, choice


def at_home(path: PathLike) -> Path:
    """With a leading `~` replaced, as a shell does and a notebook does not."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def read_file(path: PathLike) -> File:
    name = os.fspath(path)
    name = str(at_home(name)) if name.startswith("~") else name
    try:
        with Path(name).open("rb") as stream:
            data = stored = b"".join(_chunks(name, stream, stream))
        if stored.startswith(b"\x1f\x8b"):
            packed = io.BytesIO(stored)
            data = b"".join(_chunks(name, gzip.GzipFile(fileobj=packed), packed))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}. Check the path.") from None
    return File(name, data, Source(name, hashlib.sha256(stored).hexdigest()))


def _chunks(name: str, stream: io.BufferedIOBase, source: io.BufferedIOBase) -> Iterator[bytes]:
    """The stream's content, held to the limits as it comes. `source` is what it unpacks, or itself."""
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        if size > MAX_BYTES:
            raise InputError(
                f"{name}: holds more than {MAX_BYTES >> 20:,} MiB, the limit. Give a part of it."
            )
        if stream is not source and size > max(16 << 20, MAX_EXPANSION * source.tell()):
            raise InputError(
                f"{name}: expands more than {MAX_EXPANSION} times, the limit. If it is sound, unpack it."
            )
        yield chunk


def write_files(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Write every file in full before any replaces an earlier one. Folders are created."""
    drafts: dict[Path, Path] = {}
    path = Path()
    try:
        for path, chunks in zip(map(at_home, contents), contents.values(), strict=True):
            if path.is_dir():
                raise InputError(f"{path}: is a folder, so it cannot be written. Choose another name.")
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{path.name}.{os.getpid()}.part")
            with drafts[path].open("wb") as stream:
                stream.writelines(chunks)
        with _uninterrupted():
            for path, draft in drafts.items():
                draft.replace(path)
    except (FileExistsError, NotADirectoryError):
        raise InputError(
            f"{path}: cannot be written: a file has the name of its folder. Rename either."
        ) from None
    except OSError as error:
        raise CarbonplugError(f"{path}: cannot be written: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and termination, so that old and new files are never left mixed."""
    received: list[int] = []
    try:
        handlers = {
            number: signal.signal(number, lambda number, _: received.append(number))
            for number in {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
        }
    except ValueError:  # not the main thread, which alone is interrupted
        handlers = {}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for pending in received:
            signal.raise_signal(pending)


def check_not_input(output: PathLike, *inputs: PathLike) -> None:
    if at_home(output).resolve() in {at_home(split_choice(path)[0]).resolve() for path in inputs}:
        raise InputError(f"{os.fspath(output)}: is an input, so it is not overwritten. Choose another name.")
