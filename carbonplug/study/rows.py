"""Runs as the rows of one table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec
import numpy as np

from carbonplug.formats.csv_writer import Column, Table
from carbonplug.results.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = Mapping[str, Any]
"""Numbers and text by column. None is a missing value."""


def figures_of(summary: Summary) -> dict[str, float]:
    """The summary's numbers, without those that differ from one execution to the next."""
    fields = msgspec.structs.asdict(summary)
    del fields["format_version"]
    numbers = {name: value for name, value in fields.items() if isinstance(value, int | float)}
    numbers |= {f"policy_{name}": float(value) for name, value in summary.policy_figures.items()}
    return {name: float(value) if isinstance(value, float) else value for name, value in numbers.items()}


def table_of(rows: Sequence[Row]) -> Table:
    """A column is numbers if all its values are, and else text."""
    table: dict[str, Column] = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        if all(value is None or type(value) in (int, float) for value in values):
            table[name] = np.array(values, object)  # so that a count with gaps stays whole
        else:
            table[name] = ["" if value is None else str(value) for value in values]
    return table


def frame_of(rows: Sequence[Row]) -> pd.DataFrame:
    import pandas as pd

    columns = table_of(rows).items()
    return pd.DataFrame(
        {
            name: cells if isinstance(cells, list) else pd.to_numeric(pd.Series(cells))
            for name, cells in columns
        }
    )
