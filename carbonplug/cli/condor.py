import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from carbonplug.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., None])


def _source(function: _Function) -> _Function:
    for option in (
        click.option(
            "--file", metavar="FILE.json", help="A saved reply of /signal, in place of the service."
        ),
        click.option("--url", metavar="URL", help="A mirror of /signal.  [env var: CARBONPLUG_SIGNAL_URL]"),
        click.option("--country", metavar="CODE", help="As Energy-Charts names it.  [default: de]"),
    ):
        function = option(function)
    return function


@click.group("condor")
def command() -> None:
    """Run the energy traffic light in a live HTCondor pool."""


@command.command()
@_source
@click.option("--cache", metavar="FILE", help="[default: ~/.cache/carbonplug/signal.json]")
@click.option(
    "--timeout",
    "timeout_seconds",
    type=click.FloatRange(0, 600, min_open=True),
    default=10,
    metavar="SECONDS",
    show_default=True,
    help="For a whole request.",
)
@click.option("--forecast", is_flag=True, help="Print tomorrow's lights for people.")
@click.option("--today", is_flag=True, help="Print today's.")
@click.option("--timezone", metavar="NAME", help="Of the forecast.  [default: local time]")
@click.option("--post", is_flag=True, help="Also send the forecast to the address in CARBONPLUG_WEBHOOK.")
@click.option("--webhook-file", metavar="FILE", help="Send it to the address in this file.")
def signal(
    forecast: bool, today: bool, timezone: str | None, post: bool, webhook_file: str | None, **given: Any
) -> None:
    """Print the present light as machine attributes, or a day's forecast."""
    from carbonplug.condor.feed import Feed
    from carbonplug.condor.status import status
    from carbonplug.formats.files import read_file

    feed = Feed(**given)
    if not (forecast or today or post or webhook_file):
        present = status(feed)
        click.echo(present.classad(), nl=False)
        if present.problem:
            click.echo(present.problem, err=True)
        return
    from carbonplug.condor import forecast as daily
    from carbonplug.formats.zones import find_zone

    if webhook_file and "://" in webhook_file:
        raise InputError("--webhook-file is an address. Put the address in a file, and give the file's name.")
    webhook = read_file(webhook_file).text if webhook_file else os.environ.get("CARBONPLUG_WEBHOOK")
    if post and webhook is None:
        raise InputError("--post has no webhook. Set CARBONPLUG_WEBHOOK, or give --webhook-file FILE.")
    text = daily.forecast(feed, 0 if today else 1, find_zone(timezone) if timezone else None)
    click.echo(text)
    if post or webhook_file:
        daily.post(text, webhook or "", feed.timeout_seconds)


@command.command()
@_source
@click.option("--max-wait", default="24h", metavar="TIME", show_default=True, help="For jobs that give none.")
def config(**given: Any) -> None:
    """Print the HTCondor configuration for execute nodes."""
    from carbonplug.condor.config import configuration

    click.echo(configuration(**given), nl=False)


# With -h, click would read condor_submit's -batch-name as a bundle of short options that asks for help.
@command.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--sustainability", metavar="LIGHT", help="Start only on green, on yellow or better, or on red too."
)
@click.option(
    "--max-wait", metavar="TIME", help="Ignore the light after so long, as in 12h.  [default: the site's]"
)
@click.option("--project", metavar="NAME", help="Count the job's energy towards this project.")
@click.option("--countdown", type=click.IntRange(0, 3600), default=10, metavar="SECONDS", show_default=True)
@click.option(
    "--no-prompt", is_flag=True, envvar="CARBONPLUG_NO_PROMPT", show_envvar=True, help="Submit at once."
)
def submit(countdown: int, no_prompt: bool, **given: Any) -> None:
    """Show what similar jobs used, then run condor_submit ARGUMENTS."""
    from carbonplug.condor.submit import submit

    sys.exit(submit(countdown_seconds=0 if no_prompt else countdown, **given))
