"""Where an input came from."""

from typing import NamedTuple


class Source(NamedTuple):
    path: str
    sha256: str
    """Of the file as it lies on disk, compressed or not."""
