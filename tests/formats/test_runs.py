import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug.errors import InputError
from carbonplug.formats.files import read_file
from carbonplug.formats.workflows.nextflow import read_trace
from carbonplug.formats.workflows.nodes import Node, node_json, read_nodes
from carbonplug.formats.workflows.runs import read_runs, read_tasks, runs_csv
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.formats.workflows.wfformat import read_wfformat
from tests.support import ROOT

RAW = (
    "task_id,hash,name,status,submit,duration,realtime,%cpu,peak_rss,rchar\n"
    "1,ab/cdef01,P:W:ALIGN (a (1)),COMPLETED,1700000000000,3724000,3723500,121.7,1572864,2048\n"
)
HUMAN = (
    "task_id\thash\tname\tstatus\tsubmit\tduration\trealtime\t%cpu\tpeak_rss\trchar\n"
    "1\tab/cdef01\tP:W:ALIGN (a (1))\tCOMPLETED\t2023-11-14 22:13:20.000\t1h 2m 4s\t1h 2m 3s 500ms\t"
    "121.7%\t1.5 MB\t2 KB\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def instance(*tasks, **more):
    specification = {"tasks": [{"name": "t", **task} for task in tasks], **more}
    return json.dumps({"name": "w", "workflow": {"specification": specification}})


SPELLINGS = {
    "raw": RAW,
    "human": HUMAN,
    "gzip": gzip.compress(RAW.encode(), mtime=0),
    "decimal commas": HUMAN.replace("1.5 ", "1,5 ").replace(".7%", ",7%"),
    "saved by pandas": RAW.replace("000,", "000.0,").replace("\n1,", "\n1.0,"),
    "retyped": RAW.replace("COMPLETED", "Completed.").replace(" ", "\xa0"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_a_trace_gives_the_same_task(saved, text):
    assert read_runs(saved(text)) == [
        TaskRecord(
            "P:W:ALIGN",
            runtime_seconds=3723.5,
            workflow="P",
            id="1",
            name="P:W:ALIGN (a (1))",
            cpu_percent=121.7,
            peak_memory_bytes=1.5 * 2**20,
            read_bytes=2048,
            submit=1_700_000_000,
            start=1_700_000_000.5,
            complete=1_700_003_724,
            hash="abcdef01",
        )
    ]


@pytest.mark.parametrize(
    "name",
    [
        "human-tab-demo.tsv",
        "human-tab-msdial-1.txt",
        "human-tab-msdial-2.txt",
        "raw-comma-default-fields-nanoseq.csv",
        "raw-comma-google-batch-nanoseq.csv",
        "raw-semicolon-rangeland.txt",
        "raw-tab-rnaseq.tsv",
    ],
)
def test_real_traces_give_every_row(shared, name):
    import pandas as pd

    path = shared / "data/workflows/trace-formats" / name
    rows = pd.read_csv(path, sep=None, engine="python", na_values="-")
    records = read_trace(read_file(path))
    assert [record.name for record in records] == rows.name.tolist()
    if name.startswith("raw"):
        assert sum(record.runtime_seconds for record in records) == pytest.approx(rows.realtime.sum() / 1000)
    elif name.endswith("-1.txt"):
        assert records[1].runtime_seconds == 4 * 3600 + 41 * 60 + 7


def test_input_sizes_join_by_hash_so_namesakes_are_not_added_up(saved):
    trace = saved("hash,name,realtime\naa/000001,QC (x),5\nbb/000002,QC (x),6\ncc/000003,QC (y),7\n")
    saved(
        "name;hash;path;type;size\nQC (x);aa000001ffff;/r1;f;100\nQC (x);aa000001ffff;/r2;f;20\n"
        "QC (x);bb000002ffff;/r3;f;3\n",
        "input.csv",
    )
    assert [run.input_bytes for run in read_runs(trace)] == [120, 3, None]


def test_a_sample_sheet_beside_a_trace_is_passed_over(saved):
    saved("sample,fastq_1,genome_size\na,a.fq,5\n", "input.csv")
    assert read_runs(saved(RAW))[0].input_bytes is None


def test_failed_attempts_are_no_runs_and_retries_are_one_task(saved):
    trace = saved("name,status,duration,realtime\nA,FAILED,-55,1\nA,COMPLETED,9,8\nB,ABORTED,-,-\n")
    assert [run.runtime_seconds for run in read_runs(trace)] == [0.008]
    assert [task.task for task in read_tasks(trace)] == ["A", "B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task,input_bytes,runtime_seconds\na,1,-2\n", r":2: runtime_seconds .* negative"),
        ("task,input_bytes,runtime_seconds\na,nan,2\n", r":2: input_bytes .* not a finite"),
        ("task,input_bytes,runtime_seconds\na,1e300,2\n", "over the limit"),
        ("task,input_bytes,runtime_seconds\n,1,2\n", "needs a name"),
        ("task;input_bytes;runtime_seconds\na;100.000;2\n", "may mark thousands"),
        ("name,status,realtime\na,DONE,1\n", "none of COMPLETED"),
        ("task,input_bytes\na,1\n", "no column runtime_seconds"),
        ("name,realtime\na,3 parsecs\n", r":2: realtime .* not a duration"),
        ("name;hash;path;type;size\na;ab;/x;f;1\n", "keep this beside it"),
        (instance({"id": "a", "parents": ["b"]}, {"id": "b", "parents": ["a"]}), "cycle"),
        (instance({"id": "a", "children": ["b"]}), '"b", which is no task'),
        (instance({"id": "a"}, {"id": "a"}), "two tasks"),
        (instance({"id": "a"}), "no completed task"),
        ('{"workflow": {"tasks": []}}', "older than 1.5"),
    ],
)
def test_bad_runs_are_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_runs(saved(text))


def test_wfformat_takes_edges_from_either_end_and_adds_up_inputs(saved):
    text = instance(
        {"id": "a", "children": ["c"], "inputFiles": ["f", "g"]},
        {"id": "b", "name": "blast_ID000007", "inputFiles": ["unlisted"]},
        {"id": "c", "parents": ["b"]},
        files=[{"id": "f", "sizeInBytes": 5}, {"id": "g", "sizeInBytes": 6}],
    )
    tasks = read_wfformat(read_file(saved(text))).tasks
    assert [(task.task, task.input_bytes, task.parents) for task in tasks] == [
        ("t", 11, ()),
        ("blast", None, ()),
        ("t", 0, ("b", "a")),
    ]


def test_a_real_instance_keeps_its_measurements(shared):
    found = read_wfformat(read_file(shared / "data/clusters/workflows/bacass-dirt02-001.json"))
    task = found.tasks[3]
    assert (len(found.tasks), found.makespan_seconds, found.cores) == (11, 4243, {"dirt02": 1})
    assert (task.task, task.node) == ("NFCORE_BACASS:BACASS:SKEWER", "dirt02")
    assert (task.runtime_seconds, task.cpu_percent) == (192, 97.2)


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "b, c", 'd"e']), st.floats(0, 1e15), st.floats(0, 1e9)), min_size=1
    )
)
def test_a_written_table_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(b"".join(runs_csv([TaskRecord(*row, node="n") for row in rows])))
    assert [(run.task, run.input_bytes, run.runtime_seconds) for run in read_runs(path)] == rows


def test_nodes_come_from_tables_and_profiles(saved):
    table = saved("Node;CPU score;io_score;cores;watts_per_percent\na;1,5;2;;\nb;3;4;8;0,5\n")
    profile = saved(node_json(Node("c", 5, 6, zip_score=7)), "c.json")
    assert list(read_nodes(table, profile).values()) == [
        Node("a", 1.5, 2),
        Node("b", 3, 4, cores=8, watts_per_percent=0.5),
        Node("c", 5, 6, zip_score=7),
    ]


def test_a_stored_profile_of_version_1_opens():
    node = read_nodes(ROOT / "tests/prediction/stored/node-v1.json")["me"]
    assert (node.cpu_score, node.cores, node.idle_watts, node.watts_per_percent) == (2530.1, 2, 20, 0.4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,cpu_score,io_score\na,0,1\n", ":2: cpu_score .* above 0"),
        ("node,cpu_score,io_score\na,1,1\na,2,1\n", "twice"),
        ("node,cpu_score,io_score,cores\na,1,1,2.5\n", "whole number"),
        ("node,cpu_score,io_score,watts_per_percent\na,1,1,2\n", "no cores"),
        ('{"format_version": 2}', "upgrade"),
        ('[{"format_version": 1}]', "not a node profile"),
        ('// my desk\n{"format_version": 1}', ":1: is not valid JSON"),
        (node_json(Node("a", 1, 1, idle_watts=9)).replace(b"idle_watts", b"Idle_watt"), 'Write "idle_watts"'),
    ],
)
def test_bad_nodes_are_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_nodes(saved(text))
