"""`FILE#A,B,C`: a table without a header, and the names of its columns."""

import re

from carbonplug.formats.files import File, PathLike, read_file, split_choice


def read_with_columns(path: PathLike) -> tuple[File, list[str]]:
    """The file in `FILE#A,B,C`, and those names. Widths, as in sacct's `JobName%30`, are dropped."""
    name, suffix = split_choice(path)
    file = read_file(name)
    if not suffix:
        return file, []
    columns = re.split(r"\s*[,|]\s*|\s+", re.sub(r"%-?\d+", "", suffix).strip())
    return file._replace(source=file.source._replace(path=f"{name}#{suffix}")), columns
