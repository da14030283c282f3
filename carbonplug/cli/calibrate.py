from typing import Any

import click

from carbonplug.cli._emissions import selection


def _by_name(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    values = {}
    for text in texts:
        name, _equals, number = text.rpartition("=")
        try:
            values[name] = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            raise click.BadParameter(f'"{number}" is not a number. Write it as 182e9, 0.5 or 50%.') from None
    return values


@click.command("calibrate")
@click.argument("emissions", nargs=-1, metavar="EMISSIONS.csv...")
@selection
@click.option(
    "--idle", metavar="GROUP", help="The idle runs.  [default: the group idle, else the lowest draw]"
)
@click.option(
    "--load",
    "loads",
    multiple=True,
    metavar="GROUP=SHARE",
    callback=_by_name,
    help="A known load, as in train=50%.",
)
@click.option(
    "--sweep", "sweeps", multiple=True, metavar="FILE", help="A load sweep, to fit the wattages to."
)
@click.option(
    "--flops",
    multiple=True,
    metavar="[GROUP=]COUNT",
    callback=_by_name,
    help="One run's FLOP, to set the speed.",
)
@click.option("--cores", type=int, help="The host's cores.  [default: cpu_count]")
@click.option("--intensity", type=float, help="In g/kWh.  [default: emissions / energy_consumed]")
@click.option(
    "-e", "--export", required=True, metavar="DIR", help="Write platform.xml and workload.json there."
)
def command(export: str, flops: dict[str, float], **given: Any) -> None:
    """Fit a platform and a workload to CodeCarbon's runs."""
    from carbonplug.study.calibration import calibrate

    fitted = calibrate(**given, flops=flops[""] if list(flops) == [""] else flops)
    paths = fitted.save(export)
    click.echo(fitted)
    traces = ", which needs the folder traces beside it" if len(paths) > 2 else ""
    click.echo(f"Wrote {' and '.join(map(str, paths[:2]))}{traces}.")
