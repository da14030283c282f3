from typing import Any

import click

from carbonplug.cli import _arguments as arguments


@click.command("usage")
@click.argument("log")
@arguments.platform
@click.option(
    "--by",
    type=click.Choice(["user", "project", "day", "job"], case_sensitive=False),
    help="One row for each.  [default: user; with --user, their days, jobs and projects]",
)
@click.option("--user", metavar="NAME", help="Only this user's jobs.")
@click.option("--project", metavar="NAME", help="Only this project's jobs.")
@click.option("--days", type=int, metavar="N", help="Only the log's last N days.")
@arguments.intensity
@click.option(
    "--rows", type=click.IntRange(0), default=20, show_default=True, help="Rows to print; 0 for all."
)
@click.option("-e", "--export", metavar="FILE.csv", help="Write all the rows there.")
def command(log: str, platform: str, by: str | None, rows: int, export: str | None, **given: Any) -> None:
    """Show the energy and carbon of a job log as it really ran."""
    from carbonplug.study.usage import usage
    from carbonplug.study.usage.text import describe_usage

    found = usage(platform, log, **given)
    groupings = [by] if by else ["user"] if given["user"] is None else ["day", "job", "project"]
    if export:
        found.save(export, groupings[0])
    click.echo(describe_usage(found, [] if export else groupings, rows))
    if export:
        click.echo(f"Wrote {export}, by {groupings[0]}.")
