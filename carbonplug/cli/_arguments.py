"""Options that several commands share."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from carbonplug import ProtocolOptions, Result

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


_series = partial(
    click.option,
    multiple=True,
    metavar="NUMBER|FILE|ZONE=FILE",
    callback=lambda _, __, values: list(values) or None,
)
platform = click.option("-p", "--platform", required=True, metavar="FILE", help="SimGrid platform XML.")
timezone = click.option(
    "--timezone",
    metavar="NAME",
    help="Where the cluster stands, as in Europe/Berlin.  [default: the log's, else UTC]",
)
intensity = together(
    _series(
        "--intensity",
        help="Grid intensity in g/kWh. Several files form one series.  [default: the platform's]",
    ),
    click.option("--start", metavar="DATE", help="The date of simulated second 0."),
    timezone,
    click.option("--repeat-intensity", is_flag=True, help="Repeat a series that is shorter than the run."),
)
workloads = click.option(
    "-w",
    "--workload",
    required=True,
    multiple=True,
    metavar="FILE",
    help="A Batsim workload, a job log or a workflow.",
)
forecast = click.option(
    "--forecast",
    default="history",
    show_default=True,
    metavar="NAME|FILE",
    help="What schedulers expect of the intensity: history, perfect, noisy, or a file of forecasts.",
)
export = click.option("-e", "--export", metavar="PREFIX", help="Write PREFIX_jobs.csv and the other outputs.")
batsim_overcount = click.option(
    "--batsim-overcount", is_flag=True, help="Reproduce the errors of Batsim's sampling of energy."
)
run_inputs = together(
    platform,
    workloads,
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
    forecast,
    _series(
        "--signal",
        help="The intensity that schedulers follow, such as a marginal one.  [default: --intensity]",
    ),
    click.option("--events", metavar="FILE", help="Batsim's external events."),
    click.option("--seed", default=0, show_default=True, help="For anything random."),
    click.option(
        "--engine",
        default="auto",
        show_default=True,
        metavar="NAME",
        help="auto, embedded, simgrid, or batsim for your own Batsim 4.",
    ),
)

_PROTOCOL_FLAGS = (
    "enable_dynamic_jobs",
    "acknowledge_dynamic_jobs",
    "enable_profile_reuse",
    "forward_profiles_on_submission",
    "forward_unknown_events",
    "enable_compute_sharing",
    "disable_storage_sharing",
)
_AS_IN_BATSIM = "As in Batsim, for a scheduler that speaks its protocol."
protocol_flags = together(
    *(
        click.option(f"--{flag.replace('_', '-')}", is_flag=True, help=_AS_IN_BATSIM)
        for flag in _PROTOCOL_FLAGS
    ),
    click.option("--sched-cfg", default="", metavar="TEXT", help=_AS_IN_BATSIM),
)
batsim_hosts = together(
    click.option("-m", "--master-host", default="master_host", metavar="NAME", help="It runs no jobs."),
    click.option(
        "-r",
        "--add-role-to-hosts",
        "roles",
        multiple=True,
        metavar="HOST,HOST:ROLE",
        help="master, storage or compute_node.",
    ),
    click.option("--mmax", type=click.IntRange(0), default=0, help="Use only so many compute hosts."),
    click.option("--mmax-workload", is_flag=True, help="Use only as many as the workloads' nb_res."),
)


def take_protocol(given: dict[str, Any]) -> "ProtocolOptions":
    """Removes the values of `protocol_flags`."""
    from carbonplug import ProtocolOptions

    return ProtocolOptions(**{flag: given.pop(flag) for flag in (*_PROTOCOL_FLAGS, "sched_cfg")})


def settle_hosts(given: dict[str, Any], master_host: str, workloads: Sequence[str]) -> None:
    """Turns the values of `batsim_hosts` into `roles` and `mmax`."""
    from carbonplug.batsim.hosts import hosts_asked_for

    roles = {} if master_host == "master_host" else {master_host: "master"}
    for text in given["roles"]:
        names, _, role = text.rpartition(":")
        if not names:
            raise click.UsageError(f'-r "{text}" names no role. Write HOST,HOST:ROLE, as in pfs:storage.')
        roles |= dict.fromkeys(names.split(","), role)
    given["roles"] = roles
    if given.pop("mmax_workload"):
        given["mmax"] = min(filter(None, (given["mmax"], hosts_asked_for(workloads))), default=0)


def show_and_save(result: "Result", export: str | None) -> None:
    from carbonplug.formats.files import check_not_input

    for path in result.files(export) if export else ():
        check_not_input(path, *(each.path for each in result.summary.inputs))
    click.echo(result)
    if export:
        paths = result.save(export)
        click.echo(f"Wrote {paths[-1]} and {len(paths) - 1} CSV files beside it.")
    else:
        click.echo("No files were written: -e PREFIX writes the traces.")
