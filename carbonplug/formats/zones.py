"""Time zones, as options and tables name them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from carbonplug.errors import InputError
from carbonplug.formats.cells import BLANKS, Cells

_NAMED = (
    r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)(?:/[A-Za-z_]+(?:[-+]\w+)*)+"
    r"|(?:(?<![A-Za-z])(?i:UTC|GMT)|(?<=[a-z])(?:UTC|Utc|GMT))(?: ?[-+\N{MINUS SIGN}] ?\d[\d:]*)?(?![a-z])"
    r"|(?<![A-Za-z])(?i:CES?T|MES?Z)(?:/(?i:CEST|MESZ))?(?![A-Za-z])"
)
_ABBREVIATED = r"\b(?:[ECMP][SD]T|[EW]ES?T|[BIJK]ST|A[ECW][SD]T|NZ[SD]T|MSK)\b"
_OF_TIMES = "time(s|stamps?|zone)?|stamps?|dates?|and|tz|zeit(en|zone)"
_MEND = 'Give the zone with --timezone, or in the heading, as in "Time (America/New_York)" or "Time (UTC-5)".'


def find_zone(name: str | tzinfo) -> tzinfo:
    """The time zone called `Europe/Berlin`, `UTC` or `+02:00`."""
    name = str(name).strip()
    if name.upper() in ("UTC", "GMT", "Z", "ETC/UTC"):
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


def stated_zones(cells: Cells, usual: tzinfo) -> list[tzinfo]:
    """The zone that the heading or the title names, or a column's zone for each row, or none.

    `usual` tells what PST and the like mean.
    """
    spelt = f"{_NAMED}|{_ABBREVIATED}"
    if named := re.search(spelt, cells.name):
        return [_zone(named[0], cells, usual)]
    if texts := cells.context.zones:
        named_zones = {text for text in set(texts) if text.strip().lower() not in (*BLANKS, "local")}
        zones = {text: _zone(text, cells, usual) for text in named_zones}
        return [zones.get(text, usual) for text in texts]
    declared = () if "local" in cells.name.lower() else cells.context.declared(_OF_TIMES)
    return [_zone(text, cells, usual) for text in declared if re.fullmatch(spelt, text)][:1]


def _zone(text: str, cells: Cells, usual: tzinfo) -> tzinfo:
    name = re.sub(r"\s", "", text).replace("\N{MINUS SIGN}", "-")
    if re.match("(?i)(CES?T|MES?Z)", name):
        return ZoneInfo("CET")
    if name in (usual.tzname(datetime(2024, month, 1)) for month in (1, 7)) and name != "GMT":
        return usual
    is_abbreviated = re.fullmatch(_ABBREVIATED, name)
    if not is_abbreviated:
        with suppress(InputError):
            return find_zone(f"+{name}" if name[0].isdigit() else name)
    is_only_one = len(set(map(str.strip, cells.context.zones))) <= 1
    if usual is not UTC and is_only_one and (usual.utcoffset(None) or not is_abbreviated):
        return usual  # --timezone has spelt it out
    raise cells.error(0, f"in {text.strip()}, which does not name one time zone. {_MEND}")
