from typing import Any

import click

from carbonplug.cli import _arguments as arguments
from carbonplug.cli._emissions import selection


@click.command("validate")
@click.argument("emissions", nargs=-1, required=True, metavar="EMISSIONS.csv...")
@arguments.platform
@click.option(
    "-w", "--workload", required=True, metavar="FILE", help="Its job ids are the names of the groups."
)
@selection
@arguments.intensity
@click.option(
    "-s", "--scheduler", default="easy", show_default=True, metavar="NAME|FILE.py", help="As for run."
)
@click.option("--engine", default="auto", show_default=True, metavar="NAME", help="As for run.")
@click.option(
    "--max-mape", type=float, metavar="PERCENT", help="Fail if a job's energy or carbon MAPE is higher."
)
@click.option("-e", "--export", metavar="DIR", help="Write the errors, the box plots and report.html there.")
def command(export: str | None, max_mape: float | None, **given: Any) -> None:
    """Give a simulation's error against CodeCarbon's runs."""
    from carbonplug.errors import CarbonplugError
    from carbonplug.study.calibration import validate

    result = validate(**given)
    click.echo(result)
    if export:
        click.echo(f"Wrote {', '.join(map(str, result.save(export)))}.")
    if max_mape is not None and (missed := result.over(max_mape)):
        raise CarbonplugError(f"the MAPE is over {max_mape:g} % for {', '.join(missed)}.")
