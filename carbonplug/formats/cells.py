"""A column of text as a file spells it, and the numbers in it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import repeat
from typing import TypeVar

import msgspec
import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.context import Context
from carbonplug.model.units import Floats

T = TypeVar("T")

BLANKS = frozenset(
    {"", "-", "--", "?", "na", "n/a", "#n/a", "[n/a]", "nd", "none", "null", "undefined", "unknown"}
)
"""The ways in which exports say that there is no value, in lower case."""

_NO_CONTEXT = Context()
_GROUPING = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark of the first number that can be read in only one way: 1,5 can, and 1,500 cannot."""
    for text in texts:
        marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(text.strip())]
        if len(marks) == 1:
            return marks[0]
    return None


def _plain_numbers(texts: Sequence[str]) -> Floats | None:
    """A JSON decoder reads most numbers three times as fast as `float`."""
    with suppress(ValueError, msgspec.DecodeError):
        decoded = msgspec.json.decode(f"[{','.join(texts)}]", type=list[float])
        if len(decoded) == len(texts):
            return np.fromiter(decoded, float, len(decoded))
    try:
        numbers = np.fromiter(map(float, texts), float, len(texts))
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


@dataclass(frozen=True)
class Cells:
    name: str
    raw: Sequence[str]
    place: Callable[[int], str]
    """Where a row stands, as `file:line`."""
    mark: str | None = None
    """The decimal mark of the table, for a column that does not show its own."""
    context: Context = _NO_CONTEXT

    def error(self, row: int, problem: str) -> InputError:
        value = self.raw[row].strip()
        value = value if len(value) <= 60 else f"{value[:60]}..."
        return InputError(f'{self.place(row)}: {self.name} is "{value}", {problem}')

    def require(self, valid: np.ndarray, problem: str) -> None:
        if not valid.all():
            raise self.error(int(valid.argmin()), problem)

    def require_no_thousands_point(self) -> None:
        """For a column of whole numbers, which nobody writes with three decimals."""
        if self.mark is None and "." in "".join(self.raw):
            grouped = np.array([bool(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text)) for text in self.text()])
            self.require(~grouped, "where the point may mark thousands. Write a whole number without marks.")

    def take(self, rows: Sequence[int]) -> Cells:
        raw, context = [self.raw[row] for row in rows], self.context.take(rows)
        return replace(self, raw=raw, place=lambda row: self.place(rows[row]), context=context)

    def text(self) -> list[str]:
        return list(map(str.strip, self.raw))

    def parsed(self, parse: Callable[[str], T], problem: str) -> list[T]:
        """Each distinct cell is parsed once. A ValueError is reported as `problem`."""
        values = {}
        for text in dict.fromkeys(self.raw):
            try:
                values[text] = parse(text.strip())
            except ValueError:
                raise self.error(self.raw.index(text), problem) from None
        return list(map(values.__getitem__, self.raw))

    def numbers(self, *, blanks: bool = False) -> Floats:
        """Finite numbers. With `blanks`, a cell that holds no value gives NaN."""
        numbers = self._numbers(blanks)
        if self.context.may_group and self.mark is None and "." in "".join(self.raw):
            self._check_not_grouped(numbers)
        return numbers

    def _check_not_grouped(self, numbers: Floats) -> None:
        """Beside 900, 1.180 is as likely to be 1180 as 1.18."""
        dotted = np.array(["." in text for text in self.raw])
        whole = np.fmax.reduce(numbers[~dotted], initial=0.0)
        if 100 <= whole < 1000 and numbers[dotted].min() < whole / 100 and not decimal_mark(self.raw):
            text = self.raw[row := int(dotted.argmax())].strip()
            raise self.error(
                row, f"where the point may mark thousands. Write {text.replace('.', '')} or {text}0."
            )

    def _numbers(self, blanks: bool) -> Floats:
        if self.mark != ",":
            if (numbers := _plain_numbers(self.raw)) is not None:
                return numbers
            filled = (
                [text for text in set(self.raw) if text.strip().lower() not in BLANKS] if blanks else None
            )
            if filled is not None and (numbers := _plain_numbers(filled)) is not None:
                known = dict(zip(filled, numbers.tolist(), strict=True))
                return np.fromiter(map(known.get, self.raw, repeat(math.nan)), float, len(self.raw))
        mark = decimal_mark(self.raw) or self.mark
        return np.array([self._number(row, mark, blanks) for row in range(len(self.raw))], float)

    def _number(self, row: int, mark: str | None, blanks: bool) -> float:
        text = self.raw[row].strip().replace("\N{MINUS SIGN}", "-")
        if blanks and text.lower() in BLANKS:
            return math.nan
        number = math.nan
        if _NUMBER[mark or "."].fullmatch(text) and re.match(r"[-+]?[.,]?\d", text):
            if mark is None and "," in text:
                raise self.error(
                    row,
                    "where the comma may mark decimals or thousands. "
                    f"Write {text.replace(',', '.')} or {text.replace(',', '')}.",
                )
            number = float(re.sub(rf"[^-+\deE{mark or '.'}]", "", text).replace(",", "."))
        if not math.isfinite(number):
            raise self.error(row, f"which is not a finite number. Write one such as 12{mark or '.'}5.")
        return number
