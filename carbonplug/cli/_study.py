"""Options that compare, demo and sweep share."""

from collections.abc import Sequence
from pathlib import Path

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


def name_other_files(folder: str, written: Sequence[Path]) -> None:
    from carbonplug.study.folder import extras

    if others := [str(path) for path in extras(Path(folder)).values() if path not in written]:
        more = f" and {len(others) - 3:,} more" * (len(others) > 3)
        click.echo(f"Left as they were, but not from this comparison: {', '.join(others[:3])}{more}.")
