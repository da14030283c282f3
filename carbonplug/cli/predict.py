import click

from carbonplug.cli._lists import ListsCommand


@click.command("predict", cls=ListsCommand)
@click.option(
    "--profile",
    required=True,
    multiple=True,
    metavar="RUNS...",
    help="Small runs of the workflow: tables, Nextflow traces, WfFormat instances or folders. "
    "NODE=FILE says where a file's tasks ran.",
)
@click.option("--nodes", required=True, multiple=True, metavar="FILE...", help="NODES.csv, or node profiles.")
@click.option("--tasks", required=True, metavar="FILE", help="The tasks to predict: a table or a trace.")
@click.option("--to", "target", required=True, metavar="NODE", help="The node that they will run on.")
@click.option("--history", multiple=True, metavar="RUNS...", help="Earlier runs of any workflows.")
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper is Augur as its authors ran it.",
)
@click.option("-e", "--export", required=True, metavar="FILE.csv", help="The file to write.")
def command(
    profile: tuple[str, ...],
    nodes: tuple[str, ...],
    tasks: str,
    target: str,
    history: tuple[str, ...],
    method: str,
    export: str,
) -> None:
    """Predict each task's runtime and energy on a node, from small runs."""
    from collections import Counter

    import numpy as np

    from carbonplug.formats.files import check_not_input
    from carbonplug.formats.runs import run_files
    from carbonplug.model.units import JOULES_PER_KWH, format_duration
    from carbonplug.prediction.fitting import fit_predictor, split_node

    runs = [path for source in (*profile, *history) for path in run_files(split_node(source)[1])]
    check_not_input(export, *runs, *nodes, *run_files(tasks))
    predictor = fit_predictor(profile, nodes, history, method)
    for node, count in predictor.left_out.items():
        click.echo(f'Left out {count:,} earlier runs on "{node}", which is not among the nodes.', err=True)
    result = predictor.predict(tasks, target)
    result.save(export)
    sources = ", ".join(f"{count:,} from {source}" for source, count in Counter(result.source).items())
    click.echo(f"Wrote {len(result.tasks):,} tasks on {result.node.node} to {export}: {sources}.")
    click.echo(f"Task time in all: {format_duration(result.runtime_seconds.sum())}")
    if result.node.watts_per_percent is None:
        click.echo("No energy, since the node has no power line.")
        return
    for name, joules in (("Dynamic", result.dynamic_energy_joules), ("Memory", result.memory_energy_joules)):
        unknown = int(np.isnan(joules).sum())
        total = "unknown" if unknown == len(joules) else f"{np.nansum(joules) / JOULES_PER_KWH:.4g} kWh"
        click.echo(f"{name} energy: {total}" + f" ({unknown:,} tasks state no memory)" * bool(unknown))
