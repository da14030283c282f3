import click


@click.command("demo")
@click.option(
    "-e", "--export", default="out/demo", show_default=True, metavar="DIR", help="Where outputs go."
)
def command(export: str) -> None:
    """Compare two policies on synthetic example inputs."""
    from carbonplug.api import Run, Scenario
    from carbonplug.example_files import INTENSITY, PLATFORM, WORKLOAD
    from carbonplug.model.units import format_duration
    from carbonplug.scheduling.catalogue import make_scheduler

    click.echo("The jobs and the grid intensity of this demo are synthetic.\n")
    scenario = Scenario.load(PLATFORM, WORKLOAD, intensity=INTENSITY)
    runs = [Run(scenario, make_scheduler(name, {})) for name in ("easy", "green-window+shutdown")]
    horizon = max(run.advance() for run in runs)
    results = [run.finish(horizon) for run in runs]
    for result in results:
        result.save(f"{export}/{result.summary.scheduler}")
        click.echo(f"{result}\n")
    plain, green = (result.summary for result in results)
    saving = 1 - green.carbon_grams / plain.carbon_grams
    delay = format_duration(green.mean_wait_seconds - plain.mean_wait_seconds)
    click.echo(
        f"{green.scheduler} emits {saving:.1%} less than {plain.scheduler}, and jobs wait {delay} longer."
    )
    click.echo(f"The traces are in {export}.")
