"""Time zones, as options and tables name them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from carbonplug.errors import InputError
from carbonplug.formats.cells import Cells

_NAMED = (
    r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)(?:/[A-Za-z_]+(?:[-+]\w+)*)+"
    r"|(?:(?<![A-Za-z])(?i:UTC|GMT)|(?<=[a-z])(?:UTC|Utc|GMT))(?:[-+]\d[\d:]*)?(?![a-z])"
    r"|(?<![A-Za-z])(?i:CES?T|MES?Z)(?![A-Za-z])"
    r"|^[-+]\d\d:?\d\d$"
)
_ABBREVIATED = r"\b(?:[ECMP][SD]T|[EW]ES?T|[BIJK]ST|A[ECW][SD]T|NZ[SD]T|MSK)\b"
_OF_TIMES = r"(?i)^(?!.*\d{4}[-/.]\d|.*\d[-/.]\d{4}).*\b(times?|time ?stamps?|time ?zone|tz|zeitzone)\b"
"""A remark on all times, and not the date of the export."""


def find_zone(name: str | tzinfo) -> tzinfo:
    """The time zone called `Europe/Berlin`, `UTC` or `+02:00`."""
    name = str(name).strip()
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if match := re.fullmatch(r"(?i)(?:UTC|GMT)?([-+])([01]?\d)(?::?([0-5]\d))?", name):
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0)))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
    raise InputError(f'"{name}" is not a time zone. Give a name such as Europe/Berlin or UTC, or +02:00.')


def stated_zone(cells: Cells, usual: tzinfo) -> tzinfo | None:
    """The zone that a column's heading names, else its table. `usual` tells what PST and the like mean."""
    remarks = [] if re.search("(?i)local", cells.name) else cells.remarks
    for texts in ([cells.name], [text.rpartition("\t")[2] for text in remarks if re.match(_OF_TIMES, text)]):
        zones = {zone for text in texts if (zone := _zone_in(text, cells, usual))}
        if len(zones) > 1:
            raise cells.error(0, "but the table names several time zones. Write each time with its offset.")
        if zones:
            return zones.pop()
    return None


def _zone_in(text: str, cells: Cells, usual: tzinfo) -> tzinfo | None:
    if named := re.search(_NAMED, text):
        try:
            return find_zone("CET" if re.fullmatch("(?i)CES?T|MES?Z", named[0]) else named[0])
        except InputError as error:
            raise InputError(f"{cells.place(0)}: {error}") from None
    short = re.search(_ABBREVIATED, text)
    if short and short[0] not in (usual.tzname(datetime(2024, month, 1)) for month in (1, 7)):
        raise cells.error(
            0,
            f"in {short[0]}, which may be one of several zones. Give the zone with --timezone, "
            'or in the heading, as in "Time (America/New_York)" or "Time (UTC-5)".',
        )
    return usual if short else None
