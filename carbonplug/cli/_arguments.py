"""Options that several commands share."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def parse_options(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    """Each is KEY=VALUE, or a JSON object as pybatsim's launcher takes. A value that spells JSON is that."""
    options: dict[str, Any] = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if text.lstrip().startswith("{"):
            try:
                options |= json.loads(text)
            except ValueError as error:
                raise click.BadParameter(f"{text} is not valid JSON: {error}.") from None
        elif not equals or not key.strip():
            raise click.BadParameter(f'"{text}" has no value. Write KEY=VALUE, as in max_wait=24h.')
        else:
            try:
                options[key.strip()] = json.loads(value)
            except ValueError:
                options[key.strip()] = value
    return options


platform = click.option("-p", "--platform", required=True, metavar="FILE", help="SimGrid platform XML.")
timezone = click.option(
    "--timezone",
    metavar="NAME",
    help="Where the cluster stands, as in Europe/Berlin.  [default: the log's, else UTC]",
)
intensity = together(
    click.option(
        "--intensity",
        multiple=True,
        metavar="NUMBER|FILE|ZONE=FILE",
        callback=lambda _, __, values: list(values) or None,
        help="Grid intensity in g/kWh. Several files form one series.  [default: the platform's]",
    ),
    click.option("--start", metavar="DATE", help="The date of simulated second 0."),
    timezone,
    click.option("--repeat-intensity", is_flag=True, help="Repeat a series that is shorter than the run."),
)
run_inputs = together(
    platform,
    click.option(
        "-w",
        "--workload",
        required=True,
        multiple=True,
        metavar="FILE",
        help="A Batsim workload or a job log.",
    ),
    click.option(
        "-o",
        "--option",
        "options",
        multiple=True,
        metavar="KEY=VALUE",
        callback=parse_options,
        help="An option of the scheduler, as in max_wait=24h.",
    ),
    intensity,
    click.option("--until", metavar="SECONDS", help="Stop there, or idle until then. Takes units: 30d."),
    click.option(
        "--forecast",
        default="history",
        show_default=True,
        metavar="NAME",
        help="history, perfect, noisy or a file.",
    ),
    click.option(
        "--signal",
        multiple=True,
        metavar="NUMBER|FILE|ZONE=FILE",
        callback=lambda _, __, values: list(values) or None,
        help="The intensity that schedulers follow, such as a marginal one.  [default: --intensity]",
    ),
    click.option("--events", metavar="FILE", help="Batsim's external events."),
    click.option("--seed", default=0, show_default=True, help="For anything random."),
    click.option("--engine", default="auto", show_default=True, metavar="NAME", help="auto or embedded."),
)
