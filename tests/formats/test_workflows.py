import json

import pytest

from carbonplug import InputError, TaskRecord, simulate, workflow_workload
from carbonplug.formats.files import read_file
from carbonplug.formats.workflows.nextflow import read_trace
from carbonplug.formats.workloads import read_workload
from carbonplug.model.platform import Platform
from carbonplug.model.workload import Request
from tests.support import host_type, hosts, mixed_hosts
from tests.workflows import by_id

DAX = """<?xml version="1.0"?>
<adag xmlns="http://pegasus.isi.edu/schema/DAX" name="w">
  <job id="a" name="split" runtime="10"/>
  <job id="b" name="map" runtime="20.5" num_procs="2"/>
  <child ref="b"><parent ref="a"/></child>
</adag>"""

# Each task's name, and the seconds at which it was submitted and at which it ended.
TRACE = [
    ("TRIM (x)", 0, 10),
    ("TRIM (y)", 0, 12),
    ("TRIM (z)", 12, 20),
    ("MAP (x)", 13, 30),
    ("MAP (y)", 13, 31),
    ("MERGE (xy)", 31, 40),
    ("MERGE (other)", 31, 35),
    ("REPORT", 41, 42),
]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "flow").write_text(text)
        return read_workload(tmp_path / "flow")

    return read


def parents(workload):
    return {id: set(task.parents) for id, task in workload.jobs[0].workflow.tasks.items()}


def trace(rows):
    lines = [
        f"{name}\t{(1.7e9 + at) * 1000:.0f}\t{(end - at) * 1000}\t{(end - at) * 1000}\t{''.join(status)}"
        for name, at, end, *status in rows
    ]
    return "\n".join(["name\tsubmit\tduration\trealtime\tstatus", *lines])


def test_dax(read):
    result = simulate(hosts(2), read(DAX))
    assert by_id(result, "finish_time") == {"a": 10, "b": 30.5}
    assert result.summary.energy_joules == pytest.approx(10 * 300 + 20.5 * 400)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"20.5"', '"nan"', ':4: runtime is "nan"'),
        ('"20.5"', '"-1"', ':4: runtime is "-1"'),
        (' runtime="10"', "", 'task "a" has no runtime'),
        ('id="b"', 'id="a"', 'two jobs have the id "a"'),
        ('ref="a"', 'ref="z"', ':5: "z" is no job'),
        ('ref="a"', 'ref="b"', "cycle: b -> b"),
        ("adag", "platform", "starts with <platform>"),
        ("<adag", '<!DOCTYPE adag [<!ENTITY x "y">]><adag', "entities"),
        ("</adag>", "", "not valid XML"),
    ],
)
def test_faults_in_a_dax_are_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(DAX.replace(old, new))


def test_wfformat(read):
    specification = {"tasks": [{"id": "b", "name": "map"}, {"id": "a", "name": "split", "children": ["b"]}]}
    measured = [
        {"id": "a", "runtimeInSeconds": 10, "coreCount": 2, "avgCPU": 50, "memoryInBytes": 1000},
        {"id": "b", "runtimeInSeconds": 20, "avgCPU": 390},
    ]
    workload = read(
        json.dumps({"workflow": {"specification": specification, "execution": {"tasks": measured}}})
    )
    assert [job.request for job in workload.jobs] == [Request(1, 4), Request(1, 2, 1000)]
    result = simulate(hosts(1, cores=4), workload)
    assert result.summary.energy_joules == pytest.approx(10 * 112.5 + 20 * 197.5)


def test_a_traces_parents_come_from_tags_and_times(read):
    expected = {"4": {"1"}, "5": {"2"}, "6": {"4", "5"}, "7": {"5"}, "8": {"3", "6", "7"}}
    assert parents(read(trace(TRACE))) == {id: set() for id in "123"} | expected


def test_a_failed_attempt_costs_energy_and_holds_nothing_up(read):
    workload = read(trace([("A (x)", 0, 5, "FAILED"), ("A (x)", 5, 15), ("B (x)", 15, 16)]))
    summary = simulate(hosts(1), workload).summary
    assert (summary.jobs_failed, summary.jobs_successful, summary.makespan_seconds) == (1, 2, 16)


def test_batsims_own_dax_takes_its_longest_path(shared):
    workload = read_workload(next(shared.glob("batsim-examples/*/GENOME*.dax")))
    seconds = {
        job.id: profile.runs[""].seconds
        for job, profile in zip(workload.jobs, workload.profiles, strict=True)
    }
    ends = {}
    for id, ups in parents(workload).items():
        ends[id] = seconds[id] + max(map(ends.get, ups), default=0)
    assert (len(ends), sum(map(len, parents(workload).values()))) == (36, 42)
    assert simulate(hosts(36), workload).summary.makespan_seconds == pytest.approx(max(ends.values()))


def test_no_guessed_parent_ended_after_its_child_was_submitted(shared):
    path = shared / "data/workflows/trace-formats/raw-semicolon-rangeland.txt"
    rows = {record.id: record for record in read_trace(read_file(path))}
    edges = [(up, id) for id, ups in parents(read_workload(path)).items() for up in ups]
    assert len(edges) > 3000
    assert all(rows[up].complete <= rows[id].submit for up, id in edges)


def test_a_task_that_a_resumed_run_lists_again_runs_once(read):
    rows = [
        "hash,name,status,submit,realtime",
        *(f"ab/1,A,{each},1700000000000,5000" for each in ("COMPLETED", "CACHED")),
    ]
    flow = read("\n".join([*rows, "ab/2,A,COMPLETED,1700000000000,5000"]))
    assert (len(flow.jobs), flow.skipped) == (2, {"repeats another row": 1})


def test_a_dax_job_may_give_its_cores_as_a_profile(read):
    flow = read(
        '<adag><job id="a" runtime="1"><profile namespace="pegasus" key="cores">4</profile></job></adag>'
    )
    assert flow.jobs[0].request == Request(4, 1)


def test_a_trace_may_name_its_node_with_the_domain(read):
    flow = read("name,hostname,realtime\nA,h000000.example.org,10000")
    platform = mixed_hosts(host_type(speed=1.0), host_type(speed=2.0))
    assert simulate(platform, flow, "fastest-host").summary.makespan_seconds == 5


def test_nodes_whose_names_only_start_alike_are_not_confused():
    runs = [
        TaskRecord("a", id="1", node=f"m5.{size}", runtime_seconds=each)
        for size, each in (("s", 900), ("l", 150))
    ]
    assert (
        simulate(Platform({host_type(): ["m5.s"]}), workflow_workload(runs)).summary.makespan_seconds == 900
    )
