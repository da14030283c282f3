from typing import Any

import click

from carbonplug.cli import _arguments as arguments


@click.command("fit-power")
@click.argument("log")
@click.option("-e", "--export", required=True, metavar="MODEL.json", help="The file to write.")
@click.option(
    "--model",
    "models",
    multiple=True,
    default=["line", "curve", "recent-curve", "network"],
    show_default=True,
    metavar="KIND",
    help="A kind of model to try. Repeat it for several.",
)
@click.option(
    "--choose-from",
    default="60%",
    show_default=True,
    metavar="WHEN",
    help="Where the span to choose on starts: a share of the readings, a duration or a date.",
)
@click.option(
    "--report-from",
    default="80%",
    show_default=True,
    metavar="WHEN",
    help="Where the span to report on starts.",
)
@click.option("--keep-idle", default=0.1, show_default=True, help="The share of idle readings to fit on.")
@click.option("--pool-hosts", is_flag=True, help="Fit one model for all hosts, whatever their names.")
@arguments.timezone
@click.option("--seed", default=0, show_default=True, help="Seeds the thinning and the network.")
def command(log: str, export: str, **options: Any) -> None:
    """Fit a power model to a log of load and watts.

    LOG is a table with the columns time, cpu and watts, and any of gpu, jobs, gpu_jobs, gpu_seconds, host,
    hosts and meter.
    """
    from carbonplug.formats.files import check_not_input
    from carbonplug.study.power.fitting import fit_power

    check_not_input(export, log)
    fit = fit_power(log, **options)
    fit.save(export)
    click.echo(f'{fit}\nWrote {export}. Name it in a platform as <prop id="power_model" value="..."/>.')
