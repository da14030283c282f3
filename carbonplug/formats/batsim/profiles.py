"""The profiles of a Batsim workload."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from carbonplug.errors import InputError
from carbonplug.formats.batsim.usage_trace import Ranks, read_usage_trace
from carbonplug.formats.json_values import Amount, Count, Time, checked
from carbonplug.model import profiles
from carbonplug.model.profiles import Composed, Profile
from carbonplug.model.source import Source

MAX_NESTING = 32
MAX_STEPS = 1_000_000
"""The most steps that a composed profile may run, with all its repeats multiplied out."""


class _Fields(Struct, kw_only=True, gc=False):
    ret: Annotated[int, Meta(ge=-(1 << 31), lt=1 << 31)] = 0


class _Delay(_Fields):
    delay: Time


class _Homogeneous(_Fields):
    cpu: Amount
    com: Amount


class _Total(_Homogeneous):
    pass


class _Parallel(_Fields):
    cpu: Annotated[tuple[Amount, ...], Meta(min_length=1)]
    com: tuple[Amount, ...]


class _Composed(_Fields):
    seq: Annotated[list[str], Meta(min_length=1)]
    repeat: Count = 1


class _FileSystem(_Fields):
    bytes_to_read: Amount | None = None
    bytes_to_write: Amount | None = None
    storage: str = ""
    host: str = "pfs"


class _Staging(_Fields):
    nb_bytes: Amount
    source: str = field(name="from")
    target: str = field(name="to")


class _Trace(_Fields):
    trace: str


_TYPES: dict[str, type[_Fields]] = {
    "delay": _Delay,
    "parallel": _Parallel,
    "parallel_homogeneous": _Homogeneous,
    "parallel_homogeneous_total": _Total,
    "composed": _Composed,
    "parallel_homogeneous_pfs": _FileSystem,
    "data_staging": _Staging,
    "usage_trace": _Trace,
    "smpi": _Fields,
    "send": _Fields,
    "recv": _Fields,
}
_OLD_NAMES = {
    "msg_par": "parallel",
    "msg_par_hg": "parallel_homogeneous",
    "msg_par_hg_tot": "parallel_homogeneous_total",
    "msg_par_hg_pfs": "parallel_homogeneous_pfs",
}


def parse_profile(
    name: str, description: Mapping[str, Any], known: Mapping[str, Profile], where: str
) -> Profile:
    """A profile that a scheduler registers. A composed one may use those in `known`."""
    return ProfileReader({name: description}, where, known=known).get(name)


class ProfileReader:
    """Makes each described profile once, after those that it is composed of."""

    def __init__(
        self,
        descriptions: Mapping[str, Any],
        where: str,
        *,
        folder: Path | None = None,
        known: Mapping[str, Profile] | None = None,
    ) -> None:
        self.sources: list[Source] = []
        """The trace files that were read."""
        self.executors: dict[str, frozenset[int]] = {}
        """The numbers of executors that a profile insists on, through its own or its steps' "cpu" list."""
        self._descriptions = descriptions
        self._where = where
        self._folder = folder
        self._known = known or {}
        self._made: dict[str, Profile] = {}
        self._extents: dict[str, tuple[int, int]] = {}

    def read_all(self) -> dict[str, Profile]:
        return {name: self.get(name) for name in self._descriptions}

    def get(self, name: str, inside: tuple[str, ...] = ()) -> Profile:
        if name not in self._made:
            self._made[name] = self._make(name, inside)
        return self._made[name]

    def _make(self, name: str, inside: tuple[str, ...]) -> Profile:
        subject = f'{self._where}: profile "{name}"'
        description = self._descriptions[name]
        kind = str(description.get("type") or "") if isinstance(description, dict) else ""
        kind = _OLD_NAMES.get(kind, kind)
        if kind not in _TYPES:
            problem = f'the unknown type "{kind}"' if kind else 'no "type"'
            raise InputError(f"{subject} has {problem}. Choose from {', '.join(_TYPES)}.")
        fields = checked(description, _TYPES[kind], subject)
        if isinstance(fields, _Homogeneous):  # a log makes one for each run time, and `match` is slow
            total = isinstance(fields, _Total)
            return profiles.Homogeneous(fields.cpu, fields.com, total, name=name, return_code=fields.ret)
        common: dict[str, Any] = {"name": name, "return_code": fields.ret}
        match fields:
            case _Delay():
                return profiles.Delay(fields.delay, **common)
            case _Parallel(cpu=cpu, com=com):
                if len(com) != len(cpu) ** 2:
                    raise InputError(
                        f'{subject} has {len(cpu)} values in "cpu" but {len(com)} in "com". '
                        f"Give {len(cpu) ** 2}, one for each pair of executors."
                    )
                self.executors[name] = frozenset([len(cpu)])
                return profiles.Parallel(cpu, com if any(com) else (), **common)
            case _Composed():
                steps = tuple(self._step(step, (*inside, name), subject) for step in fields.seq)
                return self._composed(Composed(steps, fields.repeat, **common), subject)
            case _FileSystem(bytes_to_read=read, bytes_to_write=written):
                if read is None and written is None:
                    raise InputError(f'{subject} moves no data. Give "bytes_to_read" or "bytes_to_write".')
                return profiles.FileSystemIO(
                    read or 0.0, written or 0.0, fields.storage or fields.host, **common
                )
            case _Staging():
                return profiles.Staging(fields.nb_bytes, fields.source, fields.target, **common)
            case _Trace():
                return profiles.UsageTrace(self._ranks(fields.trace, subject), **common)
        return profiles.BatsimOnly(kind, **common)

    def _ranks(self, trace: str, subject: str) -> Ranks:
        if self._folder is None:
            raise InputError(
                f"{subject} names a trace file, which only a workload file may do. Move it there."
            )
        try:
            ranks, sources = read_usage_trace(self._folder / trace)
        except InputError as error:
            raise InputError(f"{subject}: {error}") from None
        self.sources += sources
        return ranks

    def _step(self, name: str, inside: tuple[str, ...], subject: str) -> Profile:
        if name in inside:
            chain = " > ".join((*inside[inside.index(name) :], name))
            raise InputError(
                f'{self._where}: profile "{name}" contains itself: {chain}. Use "repeat" instead.'
            )
        if len(inside) > MAX_NESTING:
            raise _too_deep(subject)
        if name in self._descriptions:
            return self.get(name, inside)
        if name not in self._known:
            raise InputError(f'{subject} has the unknown profile "{name}" in "seq". Define it.')
        return self._known[name]

    def _composed(self, profile: Composed, subject: str) -> Composed:
        depth, steps = self._extent(profile)
        if depth > MAX_NESTING:
            raise _too_deep(subject)
        if steps > MAX_STEPS:
            raise InputError(
                f"{subject} runs {steps:,} steps, and the limit is {MAX_STEPS:,}. Use fewer, longer steps."
            )
        counts = frozenset(count for step in profile.steps for count in self.executors.get(step.name, ()))
        self.executors[profile.name] = counts
        return profile

    def _extent(self, profile: Profile) -> tuple[int, int]:
        """How deep a profile nests, and how many steps it runs."""
        if not isinstance(profile, Composed):
            return 0, 1
        if profile.name not in self._extents:
            depths, steps = zip(*map(self._extent, profile.steps), strict=True)
            self._extents[profile.name] = 1 + max(depths), profile.repeat * sum(steps)
        return self._extents[profile.name]


def _too_deep(subject: str) -> InputError:
    return InputError(f"{subject} is nested more than {MAX_NESTING} deep, the limit. Flatten the sequences.")
