"""The files of Batsim's `usage_trace` profile: an index that names one file of phases per rank."""

import math
from pathlib import Path
from typing import TypeAlias

from carbonplug.formats.files import File, read_file
from carbonplug.model.source import Source

Phases: TypeAlias = tuple[tuple[float, float], ...]
Ranks: TypeAlias = tuple[Phases, ...]


def read_usage_trace(path: Path) -> tuple[Ranks, list[Source]]:
    index = read_file(path)
    files = [read_file(path.parent / line.strip()) for line in index.text.splitlines() if line.strip()]
    if not files:
        raise index.error("is empty. List one trace file per rank, one to a line.")
    ranks = tuple(_phases(file, rank) for rank, file in enumerate(files))
    return ranks, [file.source for file in (index, *files)]


def _phases(file: File, rank: int) -> Phases:
    """Batsim passes over the lines of other ranks, so one file may serve several."""
    phases, foreign = [], None
    for number, line in enumerate(file.text.splitlines(), 1):
        words = line.partition("#")[0].split()
        if not words:
            continue
        try:
            share, flops = map(float, words[2:])
        except ValueError:
            share = flops = math.nan
        if not (0 <= share <= 1 and 0 <= flops < math.inf and words[1] == "m_usage" and words[0].isdecimal()):
            raise file.error(
                'is not a phase. Write "RANK m_usage SHARE FLOPS", with a share from 0 to 1, '
                'such as "0 m_usage 0.5 1e9".',
                number,
            )
        if words[0] == str(rank):
            phases.append((share, flops))
        else:
            foreign = foreign or number
    if foreign and not phases:
        raise file.error(
            f"has no line for rank {rank}, which its place in the index gives it. "
            f"Start its lines with {rank}, or list the files in the order of their ranks, from 0.",
            foreign,
        )
    return tuple(phases)
