from typing import Any

import click

from carbonplug.cli import _arguments as arguments
from carbonplug.cli._progress import progress_bar

_PROTOCOL_FLAGS = (
    "enable_dynamic_jobs",
    "acknowledge_dynamic_jobs",
    "forward_profiles_on_submission",
    "forward_unknown_events",
)


@click.command("run")
@arguments.run_inputs
@click.option(
    "-s",
    "--scheduler",
    default="easy",
    show_default=True,
    metavar="NAME|FILE.py",
    help="fcfs, easy or green-window, each also with +shutdown; one of pybatsim's; or your own file.",
)
@click.option("-e", "--export", metavar="PREFIX", help="Write PREFIX_jobs.csv and the other outputs.")
@arguments.together(
    *(
        click.option(
            f"--{flag.replace('_', '-')}", is_flag=True, help="As in Batsim, for a pybatsim scheduler."
        )
        for flag in _PROTOCOL_FLAGS
    )
)
@click.option(
    "--batsim-overcount", is_flag=True, help="Reproduce Batsim's too high energy for composed jobs."
)
def command(export: str | None, **given: Any) -> None:
    """Run a workload under one scheduler."""
    from carbonplug import ProtocolOptions, simulate

    protocol = ProtocolOptions(**{flag: given.pop(flag) for flag in _PROTOCOL_FLAGS})
    with progress_bar(given["scheduler"]) as progress:
        result = simulate(**given, protocol=protocol, progress=progress)
    click.echo(result)
    if export:
        paths = result.save(export)
        click.echo(f"Wrote {paths[-1]} and {len(paths) - 1} CSV files beside it.")
    else:
        click.echo("No files were written: -e PREFIX writes the traces.")
