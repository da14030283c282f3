"""Intensity files of every kind."""

from dataclasses import replace
from datetime import UTC, tzinfo

from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike, read_file, split_choice
from carbonplug.formats.grid.points import Points, choose, join
from carbonplug.formats.grid.replies import read_intensity_reply
from carbonplug.formats.grid.tables import HostPoints, read_intensity_table
from carbonplug.formats.json_values import is_json
from carbonplug.formats.zones import find_zone
from carbonplug.model.intensity import Intensity
from carbonplug.model.source import Source


def read_intensity(*paths: PathLike, timezone: str | None = None) -> Intensity:
    """The one series that the files form. `FILE#NAME` chooses among a file's columns, zones or hosts.

    `timezone` applies to times that carry no zone and whose format fixes none. The default is UTC.
    """
    if not paths:
        raise InputError("No intensity file was named. Give at least one.")
    parts = []
    for path in paths:
        points, _ = read_points(path, find_zone(timezone) if timezone else UTC)
        if isinstance(points, HostPoints):
            choose(points.points.name, points.rows, None)
            points = points.points
        parts.append(points)
    return replace(join(parts), assumes_utc=not timezone and any(part.local for part in parts))


def read_points(path: PathLike, zone: tzinfo, forecast: bool = False) -> tuple[Points | HostPoints, Source]:
    name, choice = split_choice(path)
    file = read_file(name)
    if is_json(file):
        return read_intensity_reply(file, choice, forecast), file.source
    return read_intensity_table(file, choice, zone, forecast), file.source
