"""What a job really does. Executors read profiles; policies never see them."""

from msgspec import Struct


class Profile(Struct, frozen=True, gc=False, kw_only=True):
    name: str = ""
    return_code: int = 0

    @property
    def communicates(self) -> bool:
        """Whether its duration depends on the network or on storage."""
        return False


class Delay(Profile, frozen=True):
    """Holds its hosts without loading them."""

    seconds: float


class Homogeneous(Profile, frozen=True):
    """Every executor computes `flops` and sends `bytes` to every other one."""

    flops: float
    bytes: float = 0.0
    total: bool = False
    """Whether the amounts are divided among the executors."""

    @property
    def communicates(self) -> bool:
        return self.bytes > 0


class Parallel(Profile, frozen=True):
    """Flops for each executor, and a row-major matrix of bytes between them (empty if all are zero)."""

    flops: tuple[float, ...]
    bytes: tuple[float, ...] = ()

    @property
    def communicates(self) -> bool:
        return any(self.bytes)


class Composed(Profile, frozen=True):
    steps: tuple[Profile, ...]
    repeat: int = 1

    @property
    def communicates(self) -> bool:
        return any(step.communicates for step in self.steps)


class UsageTrace(Profile, frozen=True):
    """For each rank, its phases as (share of the host's cores, flops on each of those cores)."""

    ranks: tuple[tuple[tuple[float, float], ...], ...]


class Logged(Profile, frozen=True):
    """A job as a log recorded it. It takes `seconds` at the platform's fastest starting speed."""

    seconds: float
    busy_cores: float | None = None
    """Cores that it kept busy on average, over all its hosts. None means all that it asked for."""
    busy_gpus: float | None = None
    """Likewise for GPUs: two GPUs at 30 % are 0.6."""
    peak_memory_bytes: int | None = None
    """The most that it used, over all its hosts, if the log says."""
    peak_gpu_memory_bytes: int | None = None


class Measured(Profile, frozen=True):
    """A workflow's task, with its run on each node where it was measured. Elsewhere the first is scaled."""

    runs: dict[str, Logged]


class Transfer(Profile, frozen=True):
    """A profile that only moves data."""

    @property
    def communicates(self) -> bool:
        return True


class FileSystemIO(Transfer, frozen=True):
    """Batsim's `parallel_homogeneous_pfs`: every executor reads from and writes to one storage host."""

    bytes_to_read: float
    bytes_to_write: float
    storage: str = "pfs"


class Staging(Transfer, frozen=True):
    """Batsim's `data_staging`: a copy between two storage hosts."""

    bytes: float
    source: str
    target: str


class BatsimOnly(Profile, frozen=True):
    """A profile that only Batsim itself can run: `smpi`, `send` or `recv`."""

    type: str
