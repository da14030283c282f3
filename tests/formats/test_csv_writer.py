import csv
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from carbonplug.formats.csv_writer import csv_chunks

texts = st.text(st.sampled_from('nul ,"\\\n\x7f[]é1'), max_size=6)
numbers = st.none() | st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(numbers, texts, numbers, texts), min_size=1, max_size=5))
def test_pythons_csv_reads_back_what_was_written(rows):
    first, name, second, note = map(list, zip(*rows, strict=True))
    table = {"a": np.array(first, float), "b": name, "c": np.array(second, object), "d": note}
    _, *read = csv.reader(io.StringIO(b"".join(csv_chunks(table, "NA")).decode(), newline=""))
    assert [
        (None if a == "NA" else float(a), b, None if c == "NA" else float(c), d) for a, b, c, d in read
    ] == rows


@given(st.lists(st.integers(-3, 3) | st.integers(-(10**15), 10**15), min_size=1, max_size=5))
def test_whole_numbers_are_written_as_python_writes_floats(values):
    column = np.array(values, float)
    written = b"".join(csv_chunks({"a": column, "b": ["x"] * len(values), "c": column})).decode()
    assert written.split() == ["a,b,c", *(f"{float(value)},x,{float(value)}" for value in values)]
