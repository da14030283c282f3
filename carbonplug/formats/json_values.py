"""JSON in files and messages: decoding it, and checking it against typed fields."""

import math
import re
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from carbonplug.errors import InputError
from carbonplug.formats.files import File
from carbonplug.model.units import LONGEST_SECONDS

T = TypeVar("T")

Time: TypeAlias = Annotated[float, Meta(ge=0, le=LONGEST_SECONDS)]
Amount: TypeAlias = Annotated[float, Meta(ge=0, le=1e100)]
"""Flops or bytes."""
Count: TypeAlias = Annotated[int, Meta(ge=1, lt=1 << 31)]

_PLAIN_WORDS = {
    "Object missing required field": "lacks the field",
    "Expected": "expected",
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text",
    "`object`": "an object",
    "`array`": "a list",
    "`": '"',
}
_OPENING = rb"(\xef\xbb\xbf)?(\s*[#`/].*\n){0,20}\s*(\{|\[\s*[\[{\]])"
_LONG_NUMBER = rb"[:,\[]\s*(-?\d+(?:\.\d+)?[eE]\+?\d{3,}|-?\d{309,})"


def is_json(file: File) -> bool:
    """Also below a comment or a code fence, so that `decode` can name those as the fault."""
    return bool(re.match(_OPENING, file.data))


def decode(file: File, text: str, first_line: int = 1) -> Any:
    """The value in `text`, which is a part of `file` or all of it."""
    try:
        return msgspec.json.decode(text)
    except RecursionError:
        raise file.error("the JSON is nested too deeply. Flatten it.", first_line) from None
    except msgspec.DecodeError as error:
        if not file.text.strip():
            raise file.error("is empty. Export it again.") from None
        data = text.encode().rstrip()
        position = re.search(r" \(byte (\d+)\)", str(error))
        if "out of range" in str(error):  # which comes without a position
            for number in re.finditer(_LONG_NUMBER, data):
                if math.isinf(float(number[1])):
                    raise file.error(
                        f"the number {number[1][:30].decode()} is too large. Give a finite one.",
                        first_line + data.count(b"\n", 0, number.start(1)),
                    ) from None
        offset = int(position[1]) if position else len(data)
        reason = str(error).removeprefix("JSON is malformed: ").partition(" (byte")[0]
        near = " ".join(data[max(0, offset - 30) : offset + 10].decode(errors="ignore").split())
        raise file.error(
            f"is not valid JSON near `{near}`: {reason}. JSON has no comments, trailing commas, NaN or "
            "Infinity, and closes every bracket.",
            first_line + data.count(b"\n", 0, offset),
        ) from None


def checked(value: object, fields: type[T], subject: str) -> T:
    """`value` as `fields`. `subject` names it in the error."""
    try:
        return msgspec.convert(value, fields, strict=False)
    except msgspec.ValidationError as error:
        raise invalid(subject, error) from None


def invalid(subject: str, error: msgspec.ValidationError) -> InputError:
    problem, _, path = str(error).partition(" - at `$")
    for term, plain in _PLAIN_WORDS.items():
        problem = problem.replace(term, plain)
    field = f', field "{path.strip(".`")}"' if path else ""
    return InputError(f"{subject}{field}: {problem}. Correct it; the docs list each field.")
