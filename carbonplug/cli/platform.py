from pathlib import Path
from typing import Any

import click


@click.command("platform")
@click.option("--hosts", type=int, help="How many like compute hosts.")
@click.option(
    "--from", "nodes", metavar="NODES", help="Or the output of scontrol show node or condor_status."
)
@click.option("--cores", type=int, help="Cores per host.  [default: 1]")
@click.option("--speed", help="Flop/s of one core, as in 2.5Gf.")
@click.option("--memory", help="Memory per host, as in 256GiB.")
@click.option("--gpus", type=int, help="GPUs per host.")
@click.option("--idle-watts", type=float, help="What a host draws with no load.")
@click.option("--busy-watts", type=float, help="What it draws with all cores busy.")
@click.option("--off-watts", type=float, help="What it draws when off.")
@click.option("--boot-seconds", type=float, help="How long a boot takes.")
@click.option("--shutdown-seconds", type=float, help="How long switching off takes.")
@click.option("--intensity", type=float, help="Grid intensity in g/kWh.")
@click.option("-e", "--export", metavar="FILE.xml", help="The file to write.  [default: standard output]")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(export: str | None, force: bool, **given: Any) -> None:
    """Write a commented platform to edit, with sleep states."""
    from carbonplug import InputError, platform_xml
    from carbonplug.formats.files import check_not_input, write_files

    text = platform_xml(**{name: value for name, value in given.items() if value is not None})
    if export is None:
        click.echo(text, nl=False)
        return
    path = Path(export)
    if given["nodes"]:
        check_not_input(path, given["nodes"])
    if path.is_file() and not force and path.read_bytes() != text.encode():
        raise InputError(f"{export}: exists, and may hold your edits. Choose another name, or give --force.")
    write_files({path: [text.encode()]})
    click.echo(f"Wrote {export}. Put your hosts' own wattages in it before you quote a result.")
