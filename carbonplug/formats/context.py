"""What a table says of its columns, outside their headings."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_DECLARATION = (
    r"(?i)\W*(?P<subject>[\w ]{1,60}?)\s*(?:\b(?:(?:are |is )?(?:given )?in|are|is)\b|[:=(\[,;])"
    r"\s*(?P<value>[^,;]{1,60}?)[)\].\s]*(?P<rest>[,;].*)?"
)
_ANY_SUBJECT = "alle?|the|of|for|hourly|measured"
_RETRACTION = r"(?i)conver|divid|multipl|scaled|local|\bnot\b"


class Context(NamedTuple):
    title: Sequence[str] = ()
    """The lines above the header."""
    units: Sequence[str] = ()
    zones: Sequence[str] = ()
    """Like `units`, a cell for each row if the table has such a column."""
    may_group: bool = False
    """Whether a point may mark thousands, as in spreadsheets that separate cells by semicolons."""

    def take(self, rows: Sequence[int]) -> "Context":
        units, zones = (
            [column[row] for row in rows] if column else () for column in (self.units, self.zones)
        )
        return self._replace(units=units, zones=zones)

    def declared(self, subjects: str) -> Iterator[str]:
        """`UTC`, of `All times in UTC`. A title that only mentions a zone or a unit says nothing of the rows.

        `subjects` is a regular expression for the words that may stand before it.
        """
        lines = [line[:500].replace("\t", " ").strip(' ",;') for line in self.title]
        for text in (*lines, *(aside for line in lines for aside in re.findall(r"\((.*?)\)", line))):
            match = re.fullmatch(_DECLARATION, text)
            if match and not re.search(_RETRACTION, match["rest"] or ""):
                words = match["subject"].lower().replace("_", " ").replace("time zone", "timezone").split()
                if all(re.fullmatch(f"{subjects}|{_ANY_SUBJECT}", word) for word in words):
                    yield match["value"]
