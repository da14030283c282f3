"""Cuts samples of whole records from FASTQ, FASTA and line-based files, plain or gzipped."""

import gzip
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from carbonplug.errors import CarbonplugError, InputError

_LONGEST_FIRST_LINES = 1 << 24
_HEADER_MARKS = (b"#", b"@", b"%")
_GZIP_LEVEL = 6
"""gzip's own default, so that samples are packed as tightly as most inputs."""


class Cut(NamedTuple):
    lines: int
    """In the whole file; 0 unless it is FASTQ."""
    whole_bytes: int
    sample_bytes: list[int]
    """Like `whole_bytes`, unpacked."""


def cut_samples(inputs: Sequence[Path], fractions: Sequence[float], folders: Sequence[Path]) -> list[float]:
    """Write each input into each folder, cut to that fraction, and give the shares that they really hold.

    Records are taken at even steps through the file. The steps depend only on position, so mates stay paired.
    """
    cuts = [_cut(path, fractions, [folder / path.name for folder in folders]) for path in inputs]
    mates: dict[str, tuple[Path, int]] = {}
    for path, cut in zip(inputs, cuts, strict=True):
        pair = re.sub(r"(?i)(?:(?<=[._-]r)[12](?=[._-])|(?<=[._])[12](?=\.f))", "#", path.name)
        mate, lines = mates.setdefault(pair, (path, cut.lines))
        if lines != cut.lines:
            raise InputError(
                f"{path}: has {cut.lines // 4:,} reads, but its mate {mate} has {lines // 4:,}. "
                "Pair them again."
            )
    whole = sum(cut.whole_bytes for cut in cuts)
    sizes = [sum(each) for each in zip(*(cut.sample_bytes for cut in cuts), strict=True)]
    if len(set(sizes)) < len(sizes):
        raise InputError(
            f"{inputs[0]}: has too few records for samples of different sizes. Give larger fractions."
        )
    return [size / whole for size in sizes]


def _cut(path: Path, fractions: Sequence[float], targets: Sequence[Path]) -> Cut:
    try:
        with path.open("rb") as stream:
            packed = stream.read(2) == b"\x1f\x8b"
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
    try:
        with ExitStack() as stack:
            source = stack.enter_context(gzip.GzipFile(path) if packed else path.open("rb"))
            outputs: list[BufferedIOBase] = [
                stack.enter_context(
                    gzip.GzipFile(each, "wb", _GZIP_LEVEL, mtime=0) if packed else each.open("wb")
                )
                for each in targets
            ]
            return _copy(path, source, fractions, outputs)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged ({error}). Copy or download it again.") from None
    except OSError as error:
        raise CarbonplugError(f"{path}: its samples cannot be written: {error.strerror}.") from None


def _copy(
    path: Path, source: BufferedIOBase, fractions: Sequence[float], outputs: list[BufferedIOBase]
) -> Cut:
    head = [source.readline(_LONGEST_FIRST_LINES) for _ in range(3)]
    if not head[0] or any(b"\0" in line for line in head):
        raise InputError(f"{path}: is empty or not text, so it cannot be cut. Give FASTQ, FASTA or lines.")
    source.seek(0)
    first = head[0].removeprefix(b"\xef\xbb\xbf")
    is_fastq = first.startswith(b"@") and head[2].startswith(b"+")
    records = (
        _fastq(path, source) if is_fastq else _fasta(source) if first.startswith(b">") else _lines(source)
    )
    due, taken, sizes = [0] * len(outputs), [0] * len(outputs), [0] * len(outputs)
    soonest = lines = whole = 0
    for number, record in enumerate(records):
        lines += len(record)
        whole += sum(map(len, record))
        if number == soonest:
            for sample, output in enumerate(outputs):
                if number == due[sample]:
                    sizes[sample] += output.write(b"".join(record))
                    taken[sample] += 1
                    due[sample] = max(math.floor(taken[sample] / fractions[sample]), number + 1)
            soonest = min(due)
    return Cut(lines if is_fastq else 0, whole, sizes)


def _fastq(path: Path, source: BufferedIOBase) -> Iterator[list[bytes]]:
    """Two reads at a time, which keeps interleaved mates together."""
    line = 1
    while lines := list(islice(source, 8)):
        if len(lines) % 4 and not b"".join(lines[len(lines) // 4 * 4 :]).strip():
            del lines[len(lines) // 4 * 4 :]
        if len(lines) % 4 or (lines and not lines[2][:1] == lines[-2][:1] == b"+"):
            raise InputError(
                f"{path}:{line}: a read here is not four lines with + on the third. "
                "The file is cut short or wrapped: copy it again, or unwrap it."
            )
        line += 8
        yield lines


def _fasta(source: BufferedIOBase) -> Iterator[list[bytes]]:
    record: list[bytes] = []
    for line in source:
        if line.startswith(b">") and record:
            yield record
            record = []
        record.append(line)
    yield record


def _lines(source: BufferedIOBase) -> Iterator[list[bytes]]:
    """Every sample has the first record, so it holds the comments and the header."""
    header = []
    for line in source:
        header.append(line)
        if not line.startswith(_HEADER_MARKS):
            break
    return chain([header], ([line] for line in source))
