"""Tables for a terminal."""

from collections.abc import Iterable, Sequence


def text_table(headings: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are set left, and the others right."""
    cells = [list(headings), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = "<" * left + ">" * len(widths)
    return "\n".join("  ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in cells)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
