"""Dates in their usual spellings, read as Unix time.

A column holds few shapes of date, such as `0000-00-00 00:00`. Each shape is matched once, and NumPy then
reads the digits of all its rows together.
"""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo

import numpy as np

from carbonplug.formats.cells import BLANKS, Cells
from carbonplug.formats.zones import stated_zones
from carbonplug.model.units import DAY, HOUR, LONGEST_SECONDS, MINUTE, Floats, Ints

EARLIEST_UNIX_SECONDS = 3e8
"""Mid-1979. Smaller numbers count seconds from the start of a run."""

_EPOCH = datetime(1970, 1, 1)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?P<month_name>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAYS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
    rf"(?P<day>\d\d?)(?P<either_order>[-/])(?P<month>\d\d?)[-/]{_YEAR}",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*{_YEAR}",
    rf"{_MONTH}[- ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-, ]+{_YEAR}",
)
_CLOCK = (
    r"(?:(?:[t_]|,? +(?:at )?|(?<=^\d{8}))(?P<hour>\d\d?)"
    r"(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?)?\s*(?P<half>[ap]m)?"
    r" *(?P<utc>z|utc|gmt)? *(?:(?P<sign>[-+])(?P<zone_hour>\d\d?)(?::?(?P<zone_minute>\d\d))?)?"
    r"(?: - \d[-\d./:t ]+)?)?"  # a span stands for its start
)
_DATES = [f"(?ai){_WEEKDAY}{day}{_CLOCK}" for day in _DAYS]
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?"
_DIGIT_FIELDS = ("year", "month", "day", "hour", "minute", "second", "fraction", "zone_hour", "zone_minute")
_LONGEST_DATE = 64
_NOT_A_DATE = "which is not a date. Write it as 2024-03-31 14:30, or 2024-03-31T14:30+02:00."


def is_date(text: str) -> bool:
    return len(text) <= _LONGEST_DATE and _match(text) is not None


def is_local(cells: Cells, zone: tzinfo) -> bool:
    """Whether the column's meaning depends on the zone that it is read in."""
    first = next((text for text in map(str.strip, cells.raw) if text.lower() not in BLANKS), "")
    match = None if _are_numbers([first]) else _match(first)
    return bool(match and not (match["utc"] or match["sign"] or stated_zones(cells, zone)))


def parse_date(value: str | date, zone: tzinfo, what: str) -> datetime:
    """One date, in `zone`. `what` names it in the error."""
    [seconds], dated = parse_times(cells := Cells("the date", [str(value)], lambda _: what), zone)
    if not dated:
        raise cells.error(0, _NOT_A_DATE)
    return datetime.fromtimestamp(seconds, zone)


def format_date(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}"


def parse_times(
    cells: Cells, zone: tzinfo, *, blanks: bool = False, series: bool = False, late: bool = False
) -> tuple[Floats, bool]:
    """Seconds, and whether they are Unix time: true of dates, and of Unix seconds, ms, µs and ns.

    `zone` applies to dates that carry none, unless their table states one. With `blanks`, a cell that holds
    no value gives NaN. A time in the hour that repeats in autumn is taken as the first of the two, unless
    `late`; in a `series`, its second row is the second, and a row in the hour that spring skips gives NaN.
    """
    texts = cells.text()
    if blanks:
        rows = [row for row, text in enumerate(texts) if text.lower() not in BLANKS]
        seconds = np.full(len(texts), np.nan)
        seconds[rows], dated = parse_times(cells.take(rows), zone, series=series, late=late)
        return seconds, dated
    if not texts:
        return np.empty(0), False
    if _are_numbers(texts):
        return _counted(cells)
    wall, offsets = _written(cells, texts)
    if (local := np.isnan(offsets)).any():
        zones = stated_zones(cells, zone) or [zone]
        for own in set(zones):
            rows = local & np.array([each == own for each in zones])
            offsets[rows] = _offsets(wall[rows], own, series, late)
    return wall - offsets, True


def _are_numbers(texts: list[str]) -> bool:
    if texts[0].isdigit():
        return not all(re.fullmatch(_COMPACT_DATE, text) for text in texts)
    return bool(re.fullmatch(r"[-+]?[\d.,\s']+([eE][-+]?\d+)?", texts[0])) and not is_date(texts[0])


def _counted(cells: Cells) -> tuple[Floats, bool]:
    numbers = cells.numbers()
    least = numbers.min()
    if least < EARLIEST_UNIX_SECONDS:
        cells.require(abs(numbers) <= LONGEST_SECONDS, f"which is over the limit of {LONGEST_SECONDS:g} s.")
        if least > 25_000 and numbers.max() < 75_000 and len(numbers) > 1 and np.ptp(numbers) < len(numbers):
            raise cells.error(0, "which looks like a spreadsheet's day number. Format the column as dates.")
        return numbers, False
    seconds = numbers / next((unit for unit in (1e9, 1e6, 1e3) if least >= 1e8 * unit), 1.0)
    cells.require(seconds < 1e11, "which is too large for Unix time. Use one unit for the whole column.")
    return seconds, True


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, text) for pattern in _DATES)), None)


def _shapes(texts: list[str], width: int) -> Iterator[tuple[Ints | slice, str, np.ndarray]]:
    """The rows of each shape, that shape, and the character codes of those rows."""
    joined = "".join(texts)
    if len(joined) < width * len(texts):
        joined = "".join([text.ljust(width) for text in texts])
    data = joined.replace("\xa0", " ").replace("\u202f", " ").encode("ascii", "replace")
    codes = np.frombuffer(data, np.uint8).reshape(len(texts), width)
    zeroed = data.translate(bytes.maketrans(b"123456789", b"0" * 9))
    if zeroed == zeroed[:width] * len(texts):
        yield slice(0, None), zeroed[:width].decode(), codes
        return
    shapes = np.frombuffer(zeroed, f"S{width}")
    for shape in dict.fromkeys(shapes.tolist()):
        rows = np.flatnonzero(shapes == shape)
        yield rows, shape.decode().rstrip(), codes[rows]


def _written(cells: Cells, texts: list[str]) -> tuple[Floats, Floats]:
    """What the wall clock shows, in seconds since 1970, and its stated offset from UTC or NaN."""
    count, longest = len(texts), max(texts, key=len)
    if not 0 < len(longest) <= _LONGEST_DATE:
        raise cells.error(texts.index(longest), _NOT_A_DATE)
    year, month, day = np.empty((3, count), np.int64)
    clock, offsets = np.empty(count), np.full(count, np.nan)
    either_order, valid = np.zeros((2, count), bool)
    for rows, shape, codes in _shapes(texts, len(longest)):
        match = _match(shape)
        if match is None:
            raise cells.error(int(np.arange(count)[rows][0]), _NOT_A_DATE)
        found = {name: text.lower() for name, text in match.groupdict().items() if text}
        field = {name: _digits(codes, *match.span(name)) if name in found else 0 for name in _DIGIT_FIELDS}
        hour, minute, second = field["hour"], field["minute"], field["second"]
        valid[rows] = (minute < 60) & (second <= 60) & (field["zone_hour"] < 24)
        if "half" in found:
            valid[rows] &= hour <= 12
            hour = hour % 12 + 12 * (found["half"] == "pm")
        fraction = field["fraction"] / 10 ** len(found.get("fraction", ""))
        clock[rows] = hour * HOUR + minute * MINUTE + second + fraction
        year[rows] = field["year"] if len(found["year"]) == 4 else (field["year"] + 30) % 100 + 1970
        month[rows] = _MONTHS.index(found["month_name"]) + 1 if "month_name" in found else field["month"]
        day[rows] = field["day"]
        either_order[rows] = "either_order" in found
        if "utc" in found or "sign" in found:
            offset = field["zone_hour"] * HOUR + field["zone_minute"] * MINUTE
            offsets[rows] = -offset if found.get("sign") == "-" else offset
    if either_order.any() and _month_comes_first(cells, either_order, day, month):
        day, month = np.where(either_order, [month, day], [day, month])
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(np.int64) + day - 1
    valid &= (year >= 1900) & (year < 5000) & (month >= 1) & (month <= 12) & (day >= 1) & (clock <= DAY)
    late = day > 28
    valid[late] &= days[late].astype("datetime64[D]").astype("datetime64[M]") == months[late]
    cells.require(valid, "which is not in the calendar. Write the date as 2024-03-31 14:30.")
    return days * DAY + clock, offsets


def _digits(codes: np.ndarray, start: int, stop: int) -> Ints:
    number = np.zeros(len(codes), np.int64)
    for position in range(start, stop):
        number = number * 10 + (codes[:, position] - ord("0"))
    return number


def _month_comes_first(cells: Cells, rows: np.ndarray, first: Ints, second: Ints) -> bool:
    if (first[rows] > 12).any():
        return False
    if (second[rows] > 12).any():
        return True
    cells.require(
        ~rows | (first == second),
        "and nothing shows whether the day or the month comes first. Write dates as YYYY-MM-DD.",
    )
    return False


def _offsets(wall: Floats, zone: tzinfo, series: bool, late: bool) -> Floats:
    """The offset from UTC at each wall-clock time. Only days on which it changes are read row by row."""
    if (fixed := zone.utcoffset(None)) is not None:
        return np.full(len(wall), fixed.total_seconds())

    def offset(seconds: float, fold: int) -> float:
        local = (_EPOCH + timedelta(seconds=seconds)).replace(fold=fold)
        return (zone.utcoffset(local) or timedelta()).total_seconds()

    days, day_of_row = np.unique(np.floor(wall / DAY) * DAY, return_inverse=True)
    before = np.array([offset(day, 0) for day in days.tolist()])
    after = np.array([offset(day + DAY, 1) for day in days.tolist()])
    offsets: Floats = before[day_of_row]
    changing = np.flatnonzero((before != after)[day_of_row])
    if len(changing) and wall[0] > wall[-1]:
        changing = changing[::-1]
    seen: Counter[float] = Counter()
    for row, seconds in zip(changing.tolist(), wall[changing].tolist(), strict=True):
        first, second = offset(seconds, 0), offset(seconds, 1)
        if series and first < second:
            offsets[row] = np.nan
        else:
            offsets[row] = second if (series and seen[seconds] % 2) or (late and first > second) else first
        seen[seconds] += 1
    return offsets
