"""What the engine and its SimGrid process tell each other, as one line of JSON each."""

from msgspec import Struct


class Setup(Struct):
    hosts: list[str]
    """Compute hosts, then storage hosts. Tasks name them by their place here."""
    kinds: list[tuple[tuple[float, ...], int]]
    """Speeds and cores."""
    kind_of_host: list[int]
    file: str | None
    """The platform. Without one, the hosts are made with no network."""
    lists_routes: bool
    """Whether routes are given host by host, so that one may be missing."""
    config: list[str]
    same_instant_seconds: float


class Start(Struct, array_like=True):
    """A parallel task."""

    task: int
    hosts: list[int]
    flops: list[float]
    transfers: list[tuple[int, int, float]] = []
    """Bytes from one position in `hosts` to another."""
    all_to_all: float = 0.0


class Orders(Struct, array_like=True):
    """Carried out at `now`. SimGrid then runs until a task ends, or to `limit`."""

    now: float
    limit: float | None
    cancelled: list[int]
    pstates: list[tuple[int, list[tuple[int, int]]]]
    """Each with its ranges of hosts."""
    started: list[Start]


class Report(Struct, array_like=True):
    now: float | None
    """None if there was no limit and no task will ever end."""
    rates: list[tuple[float, int, float]]
    """From a time on, a task does this share of its work each second."""
    ended: list[int]
