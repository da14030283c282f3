from typing import Any

import click

from carbonplug.cli import _arguments as arguments


@click.command("account")
@click.argument("prefix", metavar="BATSIM_PREFIX")
@arguments.platform
@arguments.workloads
@arguments.intensity
@arguments.batsim_hosts
@arguments.batsim_overcount
@arguments.export
def command(export: str | None, master_host: str, **given: Any) -> None:
    """Add carbon to a run that Batsim has made, after checking its energy."""
    from carbonplug.batsim.account import account

    arguments.settle_hosts(given, master_host, given["workload"])
    arguments.show_and_save(account(**given), export)
