"""Runs a command under CodeCarbon, offline, and gives carbonplug's error on this machine.

    python validation/measure.py --country FRA --runs 10 -e measured -- ./benchmark --size 3

An idle spell comes before each run. Alternate runs go to DIR/fit/emissions.csv, for `carbonplug calibrate`,
and to DIR/test/emissions.csv, for `carbonplug validate`. It needs the package `codecarbon`, 3.3 or later.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from carbonplug.errors import CarbonplugError
from carbonplug.formats.csv_writer import csv_chunks
from carbonplug.formats.files import write_files
from carbonplug.formats.power.codecarbon import METER, NO_METER
from carbonplug.study.calibration import calibrate, validate

IDLE = "idle"
_METERS = re.compile("Intel Rapl|Intel Power Gadget|Windows Emi|AppleSiliconChip")
_NETWORK_EVENTS = ("socket.connect", "socket.send", "socket.getaddr", "socket.gethostby", "socket.getname")
_OFFLINE: dict[str, Any] = {
    # Even the offline tracker calls these services if a .codecarbon.config or the environment names them.
    "output_methods": [],
    "emissions_endpoint": None,
    "electricitymaps_api_token": "",
    "use_national_grid_eso_api": False,
    "live_output_file": None,
    "cloud_provider": None,
    "cloud_region": None,
}


def refuse_network(event: str, _: object) -> None:
    """In case a later CodeCarbon calls home in a new way. The measured command is not affected."""
    if event.startswith(_NETWORK_EVENTS):
        raise PermissionError("the measuring script makes no network access")


def check_codecarbon(country: str) -> None:
    os.environ.pop(
        "SLURM_JOB_ID", None
    )  # or CodeCarbon asks Slurm's controller, and counts only the job's cores
    try:
        from codecarbon import OutputMethod  # noqa: F401  (older versions lack it, and ignore `_OFFLINE`)
        from codecarbon.external.logger import set_logger_level
        from codecarbon.input import DataSource
    except ImportError:
        raise click.ClickException("this needs CodeCarbon: pip install 'codecarbon>=3.3'") from None
    set_logger_level("error")
    if country not in DataSource().get_global_energy_mix_data():
        raise click.UsageError(f'CodeCarbon knows no country "{country}". Give three letters, such as FRA.')


def track(name: str, country: str, work: Callable[[], object]) -> dict[str, object]:
    """CodeCarbon's row for some work, with a column that says whether it had a meter."""
    from codecarbon import OfflineEmissionsTracker

    tracker = OfflineEmissionsTracker(
        project_name=name,
        country_iso_code=country,
        tracking_mode="machine",
        measure_power_secs=1,
        allow_multiple_runs=True,
        log_level="error",
        **_OFFLINE,
    )
    with tracker:
        work()
    if not hasattr(tracker, "final_emissions_data"):
        raise click.ClickException("CodeCarbon recorded nothing. See its messages above.")
    meter = _METERS.search(" ".join(tracker._conf.get("hardware", ())))  # no public call gives it
    return {**tracker.final_emissions_data.values, METER: meter[0] if meter else NO_METER}


def run(command: Sequence[str], environment: dict[str, str]) -> None:
    try:
        status = subprocess.run(command, env=environment, check=False).returncode
    except OSError as error:
        raise click.UsageError(f"{command[0]}: cannot be run: {error.strerror}.") from None
    if status:
        raise click.ClickException(f"{command[0]} ended with status {status}. Earlier runs are kept.")


def save(path: Path, rows: list[dict[str, object]]) -> None:
    table = {name: ["" if row[name] is None else str(row[name]) for row in rows] for name in rows[0]}
    write_files({path: csv_chunks(table)})


@click.command(help=__doc__, context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option(
    "--country", required=True, type=str.upper, metavar="ISO3", help="For the intensity, as in FRA."
)
@click.option("-n", "--runs", default=10, show_default=True, type=click.IntRange(2), help="Half are fitted.")
@click.option(
    "--idle-seconds", default=10.0, show_default=True, type=click.FloatRange(0.1), help="Before each run."
)
@click.option("--name", help="Of the job.  [default: the program's]")
@click.option("--flops", type=click.FloatRange(1), help="One run's FLOP, to set the host's speed.")
@click.option("--energy", type=click.Choice(["cpu", "gpu", "total"]), default="cpu", show_default=True)
@click.option("-e", "--export", "folder", required=True, type=click.Path(path_type=Path), metavar="DIR")
def main(
    command: tuple[str, ...],
    country: str,
    runs: int,
    idle_seconds: float,
    name: str | None,
    flops: float | None,
    energy: str,
    folder: Path,
) -> None:
    name = name or Path(command[0]).name
    fit, test = halves = [folder / half / "emissions.csv" for half in ("fit", "test")]
    if name == IDLE:
        raise click.UsageError(f'the idle runs are named "{IDLE}". Give another --name.')
    if fit.exists() or test.exists():
        raise click.UsageError(f"{folder}: holds earlier runs. Choose another folder.")
    environment = dict(os.environ)
    sys.addaudithook(refuse_network)
    check_codecarbon(country)
    rows: dict[Path, list[dict[str, object]]] = {fit: [], test: []}
    track(IDLE, country, lambda: None)  # the first tracker loads its data while its clock runs
    try:
        for number in range(runs):
            click.echo(f"Run {number + 1} of {runs}", err=True)
            path = halves[number % 2]
            rows[path].append(track(IDLE, country, lambda: time.sleep(idle_seconds)))
            rows[path].append(track(name, country, lambda: run(command, environment)))
            save(path, rows[path])
        fitted = calibrate(fit, energy=energy, flops=flops)
        result = validate(test, *fitted.save(folder)[:2])
        result.save(folder)
    except CarbonplugError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"{fitted}\n\n{result}\nThe runs, the platform, the workload and report.html are in {folder}.")


if __name__ == "__main__":
    main()
