from pathlib import Path
from typing import Any

import click

from carbonplug.cli._lists import ListsCommand


@click.group("profile")
def command() -> None:
    """Measure nodes and workflows for `predict`."""


def _report(text: str) -> None:
    click.echo(f"{text}...", err=True)


def _pairs(texts: tuple[str, ...], example: str) -> dict[str, str]:
    pairs = dict(text.partition("=")[::2] for text in texts)
    if len(pairs) < len(texts) or not all(name and value for name, value in pairs.items()):
        raise click.UsageError(f"Give each a name of its own and a value, as in {example}.")
    return pairs


@command.command()
@click.option("--name", help="The node's name.  [default: the host name]")
@click.option("--seconds", default=10, show_default=True, help="How long each benchmark runs.")
@click.option("--folder", default=".", metavar="DIR", help="On the disk that tasks use.  [default: here]")
@click.option("--sweep", metavar="FILE", help="Measured power: a table of load and watts, or turbostress's.")
@click.option("--idle-watts", type=float, help="What the node draws with no load.")
@click.option("--busy-watts", type=float, help="What it draws with all cores busy.")
@click.option("--overhead-trace", metavar="FILE", help="A Nextflow trace, for the overhead per task.")
@click.option("-e", "--export", required=True, metavar="NODE.json", help="The file to write.")
def node(export: str, **given: Any) -> None:
    """Benchmark this machine with sysbench, 7-Zip and fio."""
    from carbonplug.formats.files import check_not_input, write_files
    from carbonplug.formats.workflows.nodes import node_json
    from carbonplug.prediction.node_profiler import profile_node

    check_not_input(export, *filter(None, (given["sweep"], given["overhead_trace"])))
    found = profile_node(**given, report=_report)
    write_files({Path(export): [node_json(found)]})
    click.echo(
        f"Wrote {found.node} to {export}: sysbench {found.cpu_score:,.0f} events/s, "
        f"7-Zip {found.zip_score:,.0f} MIPS, disk {found.io_score:,.0f} MiB/s."
    )
    click.echo(
        f"Power: {found.idle_watts:.4g} W + {found.watts_per_percent:.4g} W per %, from {found.power_source}."
        if found.power_source
        else "No power line, since RAPL cannot be read here. Give --sweep, or --idle-watts and --busy-watts."
    )


@command.command(cls=ListsCommand)
@click.argument("program", nargs=-1, metavar="[-- COMMAND...]")
@click.option(
    "-i", "--input", "inputs", multiple=True, metavar="FILE...", help="FASTQ, FASTA or lines, to cut."
)
@click.option("--step", multiple=True, metavar="NAME=COMMAND", help="A shell command, timed as one task.")
@click.option("--fractions", multiple=True, type=float, metavar="X...", help="[default: 0.02 0.04 0.08]")
@click.option("--traces", multiple=True, metavar="FILE...", help="Runs that exist, in place of a command.")
@click.option("--node", help="The node's name.  [default: the host name, or the traces']")
@click.option("--workflow", help="The workflow's name.  [default: the traces']")
@click.option(
    "-e", "--export", required=True, metavar="DIR", help="Gets runs.csv, tasks.csv and the samples."
)
def workflow(
    program: tuple[str, ...],
    inputs: tuple[str, ...],
    step: tuple[str, ...],
    fractions: tuple[float, ...],
    traces: tuple[str, ...],
    export: str,
    **names: str | None,
) -> None:
    """Run your workflow on samples of its input.

    The command runs in a new folder for each sample. {1}, {2} and {inputs} stand for the samples, and {here}
    for the current folder.
    """
    from carbonplug.prediction.workflow_profiler import FRACTIONS, collect_traces, profile_workflow

    if sum(map(bool, (program, step, traces))) != 1 or bool(inputs) == bool(traces):
        raise click.UsageError("Give --input with either --step or a command after --, or give --traces.")
    if traces:
        profile = collect_traces(traces, export, **names)
    else:
        commands = program or _pairs(step, "--step 'sort=sort {1} > sorted'")
        profile = profile_workflow(
            inputs, commands, export, fractions=fractions or FRACTIONS, report=_report, **names
        )
    click.echo(f"Wrote {len(profile.runs):,} runs to {Path(export, 'runs.csv')}.")
    if profile.tasks:
        click.echo(
            f"Wrote the {len(profile.tasks):,} tasks of the full input to {Path(export, 'tasks.csv')}."
        )


@command.command(cls=ListsCommand)
@click.argument("nodes", nargs=-1, required=True)
@click.option("--hosts", multiple=True, metavar="NODE=COUNT...", help="[default: one of each node]")
@click.option("--intensity", type=float, help="Grid intensity in g/kWh.")
@click.option("-e", "--export", required=True, metavar="FILE.xml", help="The file to write.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def platform(
    nodes: tuple[str, ...], hosts: tuple[str, ...], intensity: float | None, export: str, force: bool
) -> None:
    """Turn node profiles, or NODES.csv, into a platform."""
    from carbonplug.errors import InputError
    from carbonplug.formats.files import check_not_input, write_files
    from carbonplug.prediction.hosts import nodes_platform_xml

    check_not_input(export, *nodes)
    counts = {name: click.INT(count) for name, count in _pairs(hosts, "--hosts big=4").items()}
    data, path = nodes_platform_xml(nodes, counts, intensity).encode(), Path(export)
    if not force and path.is_file() and path.read_bytes() != data:
        raise InputError(f"{export}: exists, and may hold your edits. Choose another name, or give --force.")
    write_files({path: [data]})
    click.echo(f"Wrote {export}. The watts and times of its sleep states are placeholders.")
