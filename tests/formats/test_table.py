import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug.errors import InputError
from carbonplug.formats.files import File
from carbonplug.formats.table import Column, read_table
from carbonplug.model.source import Source

NODE, WATTS, NOTE = Column("node", "host(name)?"), Column("idle_watts"), Column("note", required=False)


def table(text, **options):
    return read_table(File("t.csv", text.encode(), Source("t.csv", "")), [NODE, WATTS, NOTE], **options)


@pytest.mark.parametrize(
    "text",
    [
        "node,idle_watts\na,1.5\nb,2000",
        "\ufeffNode;Idle Watts\r\na;1,5\r\nb;2.000\r\n",
        "IdleWatts\tHOSTNAME\r1.5\ta\r2e3\tb\r",
        "node,idle_watts\n-,W\na,1.5\nb,2000",
        "node|idle_watts|\na|1.5|\nb|2000|\n",
        ' node , idle_watts \n "a", 1.5 \n\n,\n b ,"2,000"\n',
        "sep=,\nPower of each node, as measured\n\nnode,idle_watts\n# first rack\na,1.5\nb,2000\n",
        "node,idle_watts\na,1.5\nb,2000\nTotal,2001.5\n\nNo warranty, express or implied.\n",
        "node,idle_watts\na,1.5\nnode,idle_watts\nb,2000\n",
        "node   idle_watts\n-----  ----------\na      1.5\nb      2000\n",
        '"node idle_watts"\n"a 1.5"\n"b 2000"\n',
        "node idle_watts,\na 1.5,\nb 2000,\n",
        "| node | idle_watts |\n|---|---|\n| a | 1.5 |\n| b | 2000 |\n",
    ],
)
def test_the_same_table_however_it_was_saved(text):
    read = table(text)
    assert read[NODE].text() == ["a", "b"]
    assert read[WATTS].numbers().tolist() == [1.5, 2000]


def test_a_missing_optional_column_is_blank():
    read = table("node,idle_watts\na,1\n")
    assert NOTE not in read
    assert read[NOTE].text() == [""]


def test_names_stand_in_for_a_missing_header():
    assert table("a|1\nb|2\n", names=["node", "idle_watts"])[WATTS].numbers().tolist() == [1, 2]


def test_blanks_are_nan_only_where_they_are_allowed():
    cells = table("node,idle_watts\na,N/A\nb,2\n")[WATTS]
    assert math.isnan(cells.numbers(blanks=True)[0])
    with pytest.raises(InputError, match=r't\.csv:2: idle_watts is "N/A"'):
        cells.numbers()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv: is empty"),
        ("node,idle_watts\n", "t.csv: has no rows"),
        ("node,watts\na,1\n", "t.csv: has no column idle_watts"),
        ("n\0o\0d\0e\0", "t.csv: is not UTF-8"),
        ("node,idle_watts\na,1\nb,1,5\n", "t.csv:3: has 3 cells"),
        ("node,idle_watts\na,1\nb,lots\n", 't.csv:3: idle_watts is "lots"'),
        ('node,idle_watts,note\na,1,"two\nlines"\n\nb,inf,\n', 't.csv:5: idle_watts is "inf"'),
        ('node,idle_watts,note\na,1,"open\nb,2,x\n', "t.csv:2: a quote opens here"),
        ("node idle_watts note,Remarks\na 1 x,checked\n", 't.csv:1: the heading "note,Remarks" holds a ","'),
        ("node|idle_watts|note;Remarks\na|1|x;checked\n", 't.csv:1: the heading "note;Remarks" holds a ";"'),
        ("node;idle_watts\na;1,500\n", "Write 1.500 or 1500"),
        ("node;idle_watts\na;1,5\nb;2.5\n", 't.csv:3: idle_watts is "2.5"'),
    ],
)
def test_errors_name_the_place(text, message):
    with pytest.raises(InputError) as error:
        table(text)[WATTS].numbers()
    assert message in str(error.value)


@given(
    st.lists(st.tuples(st.text('ab,;|" ', max_size=5), st.floats(-1e9, 1e9)), min_size=1, max_size=8),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_csv_writes_is_read_back(rows, separator, quoting):
    rows = [(f"n{name}x", watts) for name, watts in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("node", "idle_watts"), *rows])
    read = table(text.getvalue())
    assert list(zip(read[NODE].text(), read[WATTS].numbers(), strict=True)) == rows


def test_a_spreadsheets_error_is_not_taken_for_a_comment():
    with pytest.raises(InputError, match=r't\.csv:3: idle_watts is "#DIV/0!"'):
        table("idle_watts,node\n1,a\n#DIV/0!,b\n# a remark\n2,c\n")[WATTS].numbers()


def test_a_point_that_may_mark_thousands_is_refused_only_beside_far_greater_whole_numbers():
    with pytest.raises(InputError, match=r"t.csv:3: .* Write 1180 or 1.1800"):
        table("node;idle_watts\na;900\nb;1.180")[WATTS].numbers()
    assert table("node;idle_watts\na;900\nb;1.200e308")[WATTS].numbers()[1] == 1.2e308
    for first, second in (("900", "1.18"), ("60", "1.180"), ("100.125", "1.180"), ("1500", "1.180")):
        assert table(f"node;idle_watts\na;{first}\nb;{second}")[WATTS].numbers()[1] == 1.18
