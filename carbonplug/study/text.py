"""Tables for a terminal."""

from collections.abc import Iterable, Sequence


def text_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column is set left, and the others right."""
    cells = [list(headings), *([printable(str(cell)) for cell in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in cells
    )


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
