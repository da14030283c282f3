"""The options that choose CodeCarbon's runs."""

import click

from carbonplug.cli._arguments import together

selection = together(
    click.option(
        "--group",
        metavar="REGEX",
        help="Group runs by the part of project_name that this matches or captures.  [default: all of it]",
    ),
    click.option(
        "--energy",
        type=click.Choice(["cpu", "gpu", "total"], case_sensitive=False),
        help="Which of CodeCarbon's energies.  [default: cpu, or what the platform was fitted to]",
    ),
    click.option(
        "--machine", metavar="TEXT", help="Part of cpu_model, if the runs are from several machines."
    ),
)
