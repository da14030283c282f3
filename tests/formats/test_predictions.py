import pytest

from carbonplug.errors import InputError
from carbonplug.formats.workflows.predictions import PredictionTable


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        (tmp_path / "p.csv").write_text("\n".join(["task,id,node,runtime_seconds", *rows]))
        return PredictionTable(tmp_path / "p.csv")

    return read


def test_names_that_no_job_led_to_are_listed(read):
    table = read("Align,1,old,10", "align.,1,new,5", "trim,7,old,3", "qc,8,old,3")
    assert list(table.find("ALIGN", "1")) == ["old"]
    assert table.find("", "7")["old"].seconds == 3
    assert table.unused_tasks() == ["align.", "qc"]


def test_a_row_that_could_match_nothing_is_refused(read):
    with pytest.raises(InputError, match=r"p\.csv:3: .*needs a task or an id"):
        read(",1,old,10", ",,new,5")
