from typing import Any

import click

from carbonplug.cli import _arguments as arguments
from carbonplug.cli._progress import progress_bar


@click.command("run")
@arguments.run_inputs
@click.option(
    "-s",
    "--scheduler",
    default="easy",
    show_default=True,
    metavar="NAME|FILE.py",
    help="fcfs, easy, as-logged, green-window, traffic-light, first-fit, fastest-host or augur, each "
    "also with +shutdown or +right-size; one of pybatsim's; or your own file.",
)
@arguments.export
@click.option("--report", metavar="FILE.html", help="Write a report with figures.")
@arguments.protocol_flags
@arguments.batsim_overcount
def command(export: str | None, report: str | None, **given: Any) -> None:
    """Run a workload under one scheduler."""
    from carbonplug import simulate

    protocol = arguments.take_protocol(given)
    with progress_bar(given["scheduler"]) as progress:
        result = simulate(**given, protocol=protocol, progress=progress)
    arguments.show_and_save(result, export)
    if report:
        click.echo(f"Wrote {result.report(report)}.")
