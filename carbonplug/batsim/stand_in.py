"""Stands in for the `batsim` binary: serves a scheduler over ZeroMQ, and writes Batsim's files."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from carbonplug.api import Run, rare_collections
from carbonplug.batsim.connection import Connection
from carbonplug.batsim.hosts import read_hosts
from carbonplug.engine.messages import ProtocolOptions
from carbonplug.engine.protocol import BatsimProtocol
from carbonplug.formats.csv_writer import Table
from carbonplug.formats.files import PathLike, write_files
from carbonplug.results.result import Result
from carbonplug.scenario import Scenario
from carbonplug.scheduling.catalogue import Scheduler

_CARBON_QUERIES = ("carbon_emission", "carbon_intensity", "carbon_forecast")


def serve(
    platform: PathLike,
    workloads: Sequence[PathLike],
    endpoint: str,
    export: PathLike = "out",
    *,
    energy: bool = False,
    carbon_footprint: bool = False,
    protocol: ProtocolOptions | None = None,
    roles: Mapping[str, str] | None = None,
    mmax: int = 0,
    machine_states: bool = True,
    timeout_seconds: float = 600.0,
    forecast: str = "history",
    simgrid_config: Sequence[str] = (),
    batsim_overcount: bool = False,
    **inputs: Any,
) -> list[Path]:
    """Run the workloads under the scheduler that listens at `endpoint`. Returns the files written.

    `inputs` are `intensity`, `start`, `timezone`, `repeat_intensity` and `events`, as for `simulate`.
    """
    carbon = carbon_footprint or inputs.get("intensity") is not None
    energy = energy or carbon
    with rare_collections(), closing(Connection(endpoint, timeout_seconds)) as connection:
        hosts = read_hosts(platform, roles, mmax)
        inputs = inputs if carbon else {**inputs, "intensity": 0}
        scenario = Scenario.load(hosts, workloads, needs_wattages=energy, **inputs)
        policy = BatsimProtocol(connection.exchange, protocol or ProtocolOptions())
        if carbon:
            policy.announced = {"options": _intensity_options(scenario, forecast)}
        else:
            policy.unanswerable = dict.fromkeys(_CARBON_QUERIES, "-C")
        if not energy:
            policy.unanswerable["consumed_energy"] = "-E"
        result = Run(
            scenario,
            Scheduler(f"the scheduler at {endpoint}", policy, {}),
            forecast=forecast,
            engine="simgrid" if simgrid_config else "auto",
            batsim_overcount=batsim_overcount,
            simgrid_config=simgrid_config,
        ).finish()
        if not machine_states:
            del result.tables["machine_states"]
        return result.save(export) if carbon else _save_as_batsim(result, export, energy)


def _intensity_options(scenario: Scenario, forecast: str) -> dict[str, Any]:
    """What our own schedulers need to see the same intensity, from any folder."""

    def absolute(given: object) -> object:
        zone, equals, path = (
            ("", "", str(given)) if Path(str(given)).is_file() else str(given).rpartition("=")
        )
        return f"{zone}{equals}{Path(path).resolve()}" if Path(path).is_file() else given

    given, start = scenario.settings["intensity"], scenario.grids.start
    return {
        "intensity": list(map(absolute, given)) if isinstance(given, list) else absolute(given),
        "start": start and start.isoformat(),
        "timezone": scenario.settings["timezone"],
        "repeat_intensity": scenario.settings["repeat_intensity"],
        "forecast": absolute(forecast),
    }


def _save_as_batsim(result: Result, export: PathLike, energy: bool) -> list[Path]:
    """Batsim's files and columns alone. As in Batsim, energy that was not counted is -1."""
    jobs, schedule = dict(result.tables["jobs"]()), dict(result.tables["schedule"]())
    batsims = list(jobs)[: list(jobs).index("metadata") + 1]
    if not energy:
        jobs["consumed_energy"] = np.where(np.isnan(jobs["starting_time"]), np.nan, -1.0)
        schedule["consumed_joules"] = np.array([-1.0])
    made: dict[str, Table] = {"jobs": {name: jobs[name] for name in batsims}, "schedule": schedule}
    wanted = ["machine_states", *(["consumed_energy", "pstate_changes"] if energy else [])]
    result.tables = {name: make for name, make in result.tables.items() if name in wanted}
    result.tables |= {name: table.copy for name, table in zip(made, map(dict, made.values()), strict=True)}
    files = {path: data for path, data in result.files(os.fspath(export)).items() if path.suffix == ".csv"}
    write_files(files)
    return list(files)
