import json
from collections.abc import Callable
from typing import Any

import click

from carbonplug.cli import _arguments as arguments
from carbonplug.version import __version__

_BATSIM_VERSION = "4.2.1"
_ONLY_BATSIM = "Leave it out, or use Batsim itself and then `carbonplug account`."
_UNSUPPORTED = {
    ("-W", "--workflow"): 1,
    ("--WS", "--workflow-start"): 2,
    ("--workflow-jobs-limit",): 1,
    ("--ignore-beyond-last-workflow",): 0,
    ("--enable-redis",): 0,
    ("--no-sched",): 0,
    ("--sg-log",): 1,
    ("--simgrid-version",): 0,
}
"""Batsim's other flags, each with its number of values."""
_NO_EFFECT: dict[tuple[str, ...], int] = {
    ("--redis-hostname",): 1,
    ("--redis-port",): 1,
    ("--redis-prefix",): 1,
    ("--disable-schedule-tracing",): 0,
}


def _refuse(_: click.Context, flag: click.Parameter, value: object) -> None:
    if value:
        raise click.UsageError(f"{' / '.join(flag.opts)} is not supported. {_ONLY_BATSIM}")


def _hidden(flags: dict[tuple[str, ...], int], **more: Any) -> Callable[[arguments.F], arguments.F]:
    shapes = (
        {"nargs": values, "multiple": True} if values else {"is_flag": True} for values in flags.values()
    )
    return arguments.together(
        *(
            click.option(*names, hidden=True, expose_value=False, **shape, **more)
            for names, shape in zip(flags, shapes, strict=True)
        )
    )


@click.command("batsim")
@arguments.platform
@click.option("-w", "--workload", "workloads", multiple=True, metavar="FILE", help="A workload or a job log.")
@click.option("--events", multiple=True, metavar="FILE", help="External events.")
@click.option(
    "-s",
    "--socket-endpoint",
    "endpoint",
    default="tcp://localhost:28000",
    show_default=True,
    help="Where the scheduler listens.",
)
@click.option("-e", "--export", default="out", show_default=True, metavar="PREFIX", help="Of the outputs.")
@click.option("-E", "--energy", is_flag=True, help="Write the energy files too.")
@click.option("-C", "--carbon-footprint", is_flag=True, help="Write the energy and carbon files too.")
@arguments.intensity
@arguments.forecast
@arguments.batsim_hosts
@arguments.protocol_flags
@click.option("--sched-cfg-file", metavar="FILE", help="The same as --sched-cfg, from a file.")
@click.option("--sg-cfg", "simgrid_config", multiple=True, metavar="NAME:VALUE", help="A setting of SimGrid.")
@click.option("--disable-machine-state-tracing", is_flag=True, help="Write no PREFIX_machine_states.csv.")
@arguments.batsim_overcount
@click.option(
    "--scheduler-timeout", default="10min", show_default=True, metavar="SECONDS", help="For each reply."
)
@click.option(
    "-v",
    "--verbosity",
    type=click.Choice(["quiet", "network-only", "information", "debug"]),
    help="As -q, or not.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
@click.option("--dump-execution-context", is_flag=True, help="Print what robin asks for, and run nothing.")
@_hidden(_UNSUPPORTED, callback=_refuse, is_eager=True)
@_hidden(_NO_EFFECT)
@click.version_option(f"{_BATSIM_VERSION}+carbonplug.{__version__}", message="%(version)s")
def command(
    master_host: str,
    sched_cfg_file: str | None,
    disable_machine_state_tracing: bool,
    scheduler_timeout: str,
    verbosity: str | None,
    quiet: bool,
    dump_execution_context: bool,
    **given: Any,
) -> None:
    """Stand in for Batsim 4, for a scheduler on a ZeroMQ socket."""
    if dump_execution_context:
        redis = {"enabled": False, "hostname": "127.0.0.1", "port": 6379, "prefix": "default"}
        context = {f"redis_{name}": value for name, value in redis.items()}
        context |= {"socket_endpoint": given["endpoint"], "export_prefix": given["export"]}
        click.echo(json.dumps({**context, "external_scheduler": True}))
        return
    from carbonplug.batsim.stand_in import serve
    from carbonplug.formats.files import read_file
    from carbonplug.model.units import parse_duration

    if sched_cfg_file:
        given["sched_cfg"] = read_file(sched_cfg_file).text
    arguments.settle_hosts(given, master_host, given["workloads"])
    paths = serve(
        protocol=arguments.take_protocol(given),
        machine_states=not disable_machine_state_tracing,
        timeout_seconds=parse_duration(scheduler_timeout, "--scheduler-timeout"),
        **given,
    )
    if not quiet and verbosity != "quiet":
        click.echo(f"Wrote {', '.join(map(str, paths))}.")
