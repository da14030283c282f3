from pathlib import Path

import click

from carbonplug.cli import _arguments as arguments


@click.command("convert")
@click.argument("log")
@arguments.platform
@arguments.timezone
@click.option("-e", "--export", required=True, metavar="WORKLOAD.json", help="The file to write.")
def command(log: str, platform: str, timezone: str | None, export: str) -> None:
    """Write a job log as a Batsim workload for a platform."""
    from carbonplug import read_platform, read_workload, to_batsim
    from carbonplug.formats.files import check_not_input, write_files

    check_not_input(export, log, platform)
    workload = read_workload(log, timezone=timezone)
    converted = to_batsim(workload, read_platform(platform))
    write_files({Path(export): [converted.data]})
    click.echo(f"Wrote {len(workload.jobs):,} jobs to {export}.")
    for loss in converted.losses:
        click.echo(f"- {loss}")
