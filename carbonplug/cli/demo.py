import click

from carbonplug.cli import _study as study


@click.command("demo")
@click.option(
    "-e", "--export", default="out/demo", show_default=True, metavar="DIR", help="Where outputs go."
)
@study.figures
def command(export: str, figures: tuple[str, ...]) -> None:
    """Compare three policies on synthetic example inputs, and write a report."""
    from carbonplug.example_files import INTENSITY, PLATFORM, WORKLOAD
    from carbonplug.study.compare import compare

    click.echo("The jobs and the grid intensity of this demo are synthetic.\n")
    schedulers = ["easy", "easy+shutdown", "green-window+shutdown"]
    title = "Demo on synthetic jobs and synthetic grid intensity"
    comparison = compare(PLATFORM, WORKLOAD, schedulers, intensity=INTENSITY, title=title)
    table, report, *_ = written = comparison.save(export, figures)
    click.echo(f"{comparison}\n")
    click.echo(f"Open {report} in a browser. The table is {table}, and the traces are beside it.")
    study.name_other_files(export, written)
