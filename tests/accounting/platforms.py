"""Platform files with given properties."""


def write_platform(folder, count=1, speed="1f", zone=None, more="", **properties):
    """A cluster of four-core hosts n0, n1, ... at 360 g/kWh. `more` is XML to put beside it."""

    def props(values):
        return "".join(f'<prop id="{name}" value="{value}"/>' for name, value in values.items())

    path = folder / "platform.xml"
    path.write_text(
        f'<platform><zone id="site">{props({"carbon_intensity": 360, **(zone or {})})}\n'
        f'<cluster id="c" prefix="n" radical="0-{count - 1}" core="4" speed="{speed}">{props(properties)}'
        f"</cluster>\n{more}</zone></platform>"
    )
    return path
