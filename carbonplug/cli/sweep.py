from collections.abc import Mapping
from typing import Any

import click

from carbonplug.cli import _study as study
from carbonplug.cli._progress import progress_bar


@click.command("sweep")
@click.argument("file", metavar="STUDY.toml")
@click.option(
    "-e", "--export", metavar="DIR", help="For sweep.csv and the finished runs.  [default: STUDY-results]"
)
@study.processes
@click.option("--dask", metavar="ADDRESS", help="Run on the Dask scheduler there.")
def command(file: str, **given: Any) -> None:
    """Run a grid of inputs and schedulers into one table.

    Run it again to resume: only runs that are new, failed or whose inputs changed are done.
    """
    from carbonplug.study.sweep import sweep

    told: set[str] = set()

    def tell(run: Mapping[str, Any], error: str) -> None:
        if error not in told:
            told.add(error)
            where = ", ".join(f"{key} {value}" for key, value in run.items() if value is not None)
            click.echo(f"The run with {where}:\n  {error}", err=True)

    with progress_bar("sweep", "runs") as progress:
        done = sweep(file, **given, progress=progress, on_failure=tell)
    click.echo(done)
    if done.errors:
        raise SystemExit(2 if done.is_bad_input else 1)
