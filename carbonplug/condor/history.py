"""Finding one user's latest runs of one executable.

condor_history needs seconds for 100,000 jobs, so it is asked only where the history file is out of reach.
"""

import glob
import mmap
import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from carbonplug.condor.programs import ask
from carbonplug.errors import CarbonplugError
from carbonplug.formats.files import PathLike

LATEST_RUNS = 200
_SCANNED_JOBS = 5000
_BANNER = b"\n***"
"""Opens the line that follows each ad."""


def latest_runs(owner: str, quoted_executable: bytes, history: PathLike | None = None) -> list[bytes]:
    """Their ads in the long form, newest first. `history` stands in for the configured HISTORY."""
    wanted = {b"Cmd": quoted_executable, b"Owner": b'"%s"' % os.fsencode(owner)}
    name = os.fspath(history or _configured())
    if history or os.access(name, os.R_OK):
        rotated = sorted(glob.glob(f"{glob.escape(name)}.[0-9]*T[0-9]*"), reverse=True)  # noqa: PTH207
        lines = [b"%s = %s" % pair for pair in wanted.items()]
        return list(islice(chain.from_iterable(_ads(path, lines) for path in [name, *rotated]), LATEST_RUNS))
    constraint = os.fsdecode(b" && ".join(b"%s =?= %s" % pair for pair in wanted.items()))
    limits = ("-match", str(LATEST_RUNS), "-scanlimit", str(_SCANNED_JOBS))
    return ask("condor_history", "-long", *limits, "-constraint", constraint).split(b"\n\n")[:-1]


def _configured() -> str:
    try:
        return os.fsdecode(ask("condor_config_val", "HISTORY").strip())
    except (CarbonplugError, OSError):
        return ""


def _ads(path: str, lines: list[bytes]) -> Iterator[bytes]:
    """The ads that have all these lines, last first. Each search skips to where its line next occurs."""
    if not Path(path).stat().st_size:
        return
    with Path(path).open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = data.rfind(_BANNER) + 1  # what follows is still being written
        while end:
            start = data.rfind(_BANNER, 0, end) + 1
            for line in lines:
                found = data.rfind(b"\n" + line, 0, end) + 1
                if not found and data[: len(line)] != line:
                    return
                if found < start:
                    end = data.find(_BANNER, found) + 1
                    break
            else:
                yield data[start:end]
                end = start
