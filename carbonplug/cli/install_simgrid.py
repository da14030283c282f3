import click


@click.command("install-simgrid")
def command() -> None:
    """Build SimGrid 4.1 and install it beside carbonplug.

    It needs a C++ compiler, but neither root nor Boost. The build is kept, so other environments get it in
    seconds.
    """
    from carbonplug.simgrid import install

    install(click.echo)
