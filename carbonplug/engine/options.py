"""How a run's jobs are to be executed."""

from dataclasses import dataclass

from carbonplug.errors import InputError

ENGINES = ("auto", "embedded", "simgrid", "batsim")


@dataclass(frozen=True)
class EngineOptions:
    engine: str = "auto"
    batsim_overcount: bool = False
    compute_sharing: bool = False
    simgrid_config: tuple[str, ...] = ()
    """Each as `name:value`."""

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise InputError(f'there is no engine "{self.engine}". Choose from {", ".join(ENGINES)}.')
