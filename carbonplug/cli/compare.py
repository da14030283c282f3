from typing import Any

import click

from carbonplug.cli import _arguments as arguments
from carbonplug.cli import _study as study
from carbonplug.cli._progress import progress_bar


@click.command("compare")
@arguments.run_inputs
@click.option(
    "-s",
    "--scheduler",
    "schedulers",
    required=True,
    multiple=True,
    metavar="[LABEL=]NAME[:KEY=VALUE,...]",
    help="Once for each, with any options of its own: green-window:max_wait=6h. The first is the baseline.",
)
@click.option("-e", "--export", metavar="DIR", help="Write DIR/compare.csv and DIR/report.html.")
@click.option("--title", default="", metavar="TEXT", help="For the report and the saved figures.")
@study.figures
@click.option("--traces", is_flag=True, help="Also write each run's traces in DIR/traces.")
@click.option("--no-bound", is_flag=True, help="Do not work out the least possible carbon.")
@study.processes
@arguments.protocol_flags
def command(export: str | None, figures: tuple[str, ...], no_bound: bool, **given: Any) -> None:
    """Compare schedulers over one horizon, and write a report.

    Each -o option goes to every scheduler that knows it.
    """
    from carbonplug.study.compare import compare

    if not export and (figures or given["traces"]):
        raise click.UsageError("--figures and --traces need a folder. Add -e DIR.")
    protocol = arguments.take_protocol(given)
    with progress_bar("compare") as progress:
        comparison = compare(**given, protocol=protocol, bound=not no_bound, progress=progress)
    click.echo(comparison)
    if export:
        table, report, *more = written = comparison.save(export, figures)
        click.echo(f"\nWrote {report} and {table}" + (f", and {len(more)} more files." if more else "."))
        study.name_other_files(export, written)
    else:
        click.echo("\nNo files were written: -e DIR writes the table and the report.")
