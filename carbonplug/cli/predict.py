from typing import Any

import click

from carbonplug.cli import _arguments as arguments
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
@click.option("--to", "targets", required=True, multiple=True, metavar="NODE...", help="Where they may run.")
@click.option("--history", multiple=True, metavar="RUNS...", help="Earlier runs of any workflows.")
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper is Augur as its authors ran it.",
)
@click.option(
    "--hosts",
    default=1,
    show_default=True,
    help="How many such nodes share the workflow. 0 simulates nothing.",
)
@arguments.intensity
@click.option("-e", "--export", required=True, metavar="FILE.csv", help="The file to write.")
def command(
    profile: tuple[str, ...],
    nodes: tuple[str, ...],
    tasks: str,
    targets: tuple[str, ...],
    history: tuple[str, ...],
    method: str,
    hosts: int,
    export: str,
    **inputs: Any,
) -> None:
    """Predict a workflow's runtime, energy and carbon on a node, from small runs."""
    from carbonplug.api import rare_collections
    from carbonplug.formats.files import check_not_input
    from carbonplug.formats.workflows.runs import read_tasks, run_files
    from carbonplug.prediction.fitting import fit_predictor, split_node
    from carbonplug.prediction.footprint import simulate_predictions
    from carbonplug.prediction.predictions import save_predictions
    from carbonplug.prediction.text import describe

    runs = [path for source in (*profile, *history) for path in run_files(split_node(source)[1])]
    series = [split_node(source)[1] for source in inputs["intensity"] or ()]
    check_not_input(export, *runs, *nodes, *run_files(tasks), *series)
    with rare_collections():
        predictor = fit_predictor(profile, nodes, history, method)
        for node, count in predictor.left_out.items():
            click.echo(
                f'Left out {count:,} earlier runs on "{node}", which is not among the nodes.', err=True
            )
        records = read_tasks(tasks)
        results = [predictor.predict(records, target) for target in dict.fromkeys(targets)]
        texts = [
            describe(
                each,
                simulate_predictions(each, hosts, **inputs)
                if hosts and each.node.cores and records
                else None,
            )
            for each in results
        ]
    save_predictions(results, export)
    click.echo("\n".join([*texts, f"Wrote {export}."]))
