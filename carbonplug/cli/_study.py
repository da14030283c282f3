"""Options that compare, demo and sweep share."""

import click

figures = click.option(
    "--figures",
    multiple=True,
    type=click.Choice(["png", "svg", "pdf"], case_sensitive=False),
    help="Also save each figure in DIR/figures.",
)
processes = click.option(
    "-j",
    "--processes",
    type=click.IntRange(1),
    metavar="N",
    help="How many runs compute at once.  [default: one per core]",
)
