"""The commands in docs/prediction.md, run for real."""

import gzip
import os
import random
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from carbonplug import read_platform
from carbonplug.formats.workflows.nodes import read_nodes
from tests.docs import environment, examples
from tests.support import cli


def block(language):
    return examples("docs/prediction.md", language)[0]


def synthetic_reads(count):
    chance = random.Random(1)
    bases = "".join(chance.choices("ACGT", k=count + 100))
    reads = [f"@r{start}\n{bases[start : start + 100]}\n+\n{'I' * 100}\n" for start in range(count)]
    chance.shuffle(reads)
    return "".join(reads).encode()


@pytest.mark.skipif(
    not all(any(map(shutil.which, names)) for names in (["sysbench"], ["fio"], ["7zz", "7z", "7za"])),
    reason="needs the packages sysbench, fio and 7zip",
)
def test_a_real_node_and_a_real_pipeline_lead_to_a_prediction(tmp_path):
    (tmp_path / "reads.fastq.gz").write_bytes(gzip.compress(synthetic_reads(100_000), 6))
    script = block("sh").replace("profile node", "profile node --seconds 1")
    for command in (["sh", "-ec", script], [sys.executable, "-c", block("python")]):
        done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    node = read_nodes(tmp_path / "desk.json")["desk"]
    assert min(node.cpu_score, node.io_score, node.zip_score, node.read_score, node.overhead_seconds) > 0
    assert (node.cores, node.idle_watts, node.watts_per_percent) == (os.cpu_count(), 20, 0.4)
    assert len(read_platform(tmp_path / "desks.xml")) == 4
    runs, rows = pd.read_csv(tmp_path / "small/runs.csv"), pd.read_csv(tmp_path / "predicted.csv")
    assert (len(runs), runs.input_bytes.nunique()) == (9, 3)
    assert (rows.task.tolist(), set(rows.source)) == (["unpack", "count", "pack"], {"profile"})
    assert (rows.input_bytes > 10 * runs.input_bytes.max()).all()
    assert (rows.runtime_seconds.to_numpy() >= runs.groupby("task", sort=False).runtime_seconds.min()).all()
    joules = rows.runtime_seconds * 0.4 * rows.cpu_percent / node.cores
    assert rows.dynamic_energy_joules.tolist() == pytest.approx(joules.tolist())


@pytest.fixture
def tables(tmp_path):
    files = {
        "a.csv": "node,workflow,task,input_bytes,runtime_seconds\nx,w,a,1,10\nx,w,a,2,20\n",
        "b.csv": "node,workflow,task,input_bytes,runtime_seconds\nx,w,b,1,4\nx,w,b,2,4\n",
        "nodes.csv": "node,cpu_score,io_score\nx,2,2\ny,1,1\n",
        "tasks.csv": "workflow,task,input_bytes\nw,b,9\nw,a,9\nw,=1+1,9\nw,b,1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return ["predict", "--profile", "a.csv", "b.csv", "--nodes", "nodes.csv", "--tasks", "tasks.csv"]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_rows_come_in_the_order_given(tmp_path, tables, method):
    assert cli(*tables, "--to", "y", "--method", method, "-e", "out.csv", cwd=tmp_path).returncode == 0
    rows = pd.read_csv(tmp_path / "out.csv")
    assert rows.task.tolist() == ["b", "a", "'=1+1", "b"]
    assert rows.runtime_seconds.tolist() == pytest.approx([8, 180, 94, 8])
    assert rows.source.tolist() == ["profile", "profile", "fallback", "profile"]


@pytest.mark.parametrize(
    ("node", "output", "message"),
    [("z", "out.csv", "not among the nodes (x, y)"), ("y", "b.csv", "is an input")],
)
def test_mistakes_get_one_message(tmp_path, tables, node, output, message):
    done = cli(*tables, "--to", node, "-e", output, cwd=tmp_path)
    assert (done.returncode, message in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)


def test_an_intensity_file_with_a_chosen_column_is_not_overwritten(tmp_path, tables):
    (tmp_path / "grid.csv").write_text("time,a,b\n0,100,200\n")
    done = cli(*tables, "--to", "y", "--intensity", "grid.csv#a", "-e", "grid.csv", cwd=tmp_path)
    assert (done.returncode, "is an input" in done.stderr) == (2, True)
