import gzip
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug.errors import InputError
from carbonplug.formats.workloads import job_description, parse_job, parse_profile, read_workload
from carbonplug.model import profiles
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Request
from tests.support import ROOT

JOB = {"id": 1, "subtime": 0, "res": 2, "profile": "p"}
DELAY = {"type": "delay", "delay": 5}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("workload") / "w.json"


@pytest.fixture(scope="module")
def read(path):
    def read(*jobs, **named):
        jobs = [{**JOB, **job} for job in jobs or [{}]]
        path.write_text(json.dumps({"nb_res": 2, "jobs": jobs, "profiles": {"p": DELAY, **named}}))
        return read_workload(path)

    return read


def sequence(*names, repeat=1):
    return {"type": "composed", "seq": names, "repeat": repeat}


def test_jobs_sort_by_time_then_by_id_as_text_and_keep_their_profiles(read):
    workload = read(
        {"id": 9, "subtime": 7}, {"id": 10, "subtime": 7, "profile": "q"}, {"id": "z", "subtime": 3}, q=DELAY
    )
    assert [(job.name, job.submit_time) for job in workload.jobs] == [("w0!z", 3), ("w0!10", 7), ("w0!9", 7)]
    assert [profile.name for profile in workload.profiles] == ["p", "q", "p"]
    assert workload.jobs[0].request == Request(2)
    assert workload.jobs[0].request is workload.jobs[1].request


def test_walltime_of_minus_one_is_none(read):
    workload = read({"id": 1}, {"id": 2, "walltime": -1}, {"id": 3, "walltime": 60})
    assert [job.walltime for job in workload.jobs] == [None, None, 60]


def test_extra_fields(read):
    extra = {"user": 1001, "project": "climate", "max_wait": "2h", "queue": [1]}
    (job,) = read(extra).jobs
    assert (job.user, job.project, job.max_wait, job.extra) == ("1001", "climate", 7200, extra)
    assert job_description(job, "p") == {**JOB, "id": "w0!1", **extra}


@given(st.text("abw0-", min_size=1), st.floats(0, 1e9), st.integers(1, 999), st.floats(0.1, 1e6))
def test_registered_job_is_described_as_it_came(name, subtime, res, walltime):
    sent = {"id": f"dyn!{name}", "subtime": subtime, "res": res, "walltime": walltime, "profile": "p"}
    assert job_description(parse_job(sent, "dyn", "REGISTER_JOB"), "p") == sent


@pytest.mark.parametrize(
    ("description", "kind", "fields"),
    [
        (DELAY, profiles.Delay, (5,)),
        ({"type": "parallel_homogeneous", "cpu": 1, "com": 2}, profiles.Homogeneous, (1, 2)),
        ({"type": "msg_par_hg", "cpu": 1, "com": 2}, profiles.Homogeneous, (1, 2)),
        ({"type": "parallel_homogeneous_total", "cpu": 1, "com": 2}, profiles.Homogeneous, (1, 2, True)),
        ({"type": "parallel", "cpu": [1, 0], "com": [0] * 4}, profiles.Parallel, ((1, 0), ())),
        ({"type": "msg_par", "cpu": [1, 0], "com": [0, 3, 0, 0]}, profiles.Parallel, ((1, 0), (0, 3, 0, 0))),
        ({"type": "parallel_homogeneous_pfs", "bytes_to_write": 8}, profiles.FileSystemIO, (0, 8, "pfs")),
        ({"type": "data_staging", "nb_bytes": 8, "from": "a", "to": "b"}, profiles.Staging, (8, "a", "b")),
        ({"type": "smpi", "trace": "t.txt"}, profiles.BatsimOnly, ("smpi",)),
        (sequence("q", "q", repeat=3), profiles.Composed, ((profiles.Delay(5, name="q"),) * 2, 3)),
    ],
)
def test_profile_types(read, description, kind, fields):
    description = {**description, "ret": 3}
    workload = read(p=description, q=DELAY)
    assert workload.profiles == [kind(*fields, name="p", return_code=3)]
    assert parse_profile("p", description, workload.named_profiles, "here") == workload.profiles[0]


def test_usage_trace_files_are_relative_to_their_index(read, path):
    folder = path.parent / "trace"
    folder.mkdir()
    (folder / "index.txt").write_text("a.txt\nb.txt\n\n")
    (folder / "a.txt").write_text("0 m_usage 0.5 100\n0 m_usage 1 2e3\n")
    (folder / "b.txt").write_text("1 m_usage 0.25 7")
    trace = {"type": "usage_trace", "trace": "trace/index.txt"}
    workload = read(p=trace)
    assert workload.profiles[0].ranks == (((0.5, 100), (1, 2000)), ((0.25, 7),))
    assert len(workload.sources) == 4
    (folder / "b.txt").write_text("\n1 m_usage 25 7")
    with pytest.raises(InputError, match=r'profile "p": .*b\.txt:2: is not a phase'):
        read(p=trace)


def test_a_rank_takes_only_its_own_lines_of_a_usage_trace(read, path):
    trace = {"type": "usage_trace", "trace": "index.txt"}
    (path.parent / "index.txt").write_text("all.txt\nall.txt\n")
    (path.parent / "all.txt").write_text("0 m_usage 0.5 100\n1 m_usage 0.25 7\n0 m_usage 1 20\n")
    assert read(p=trace).profiles[0].ranks == (((0.5, 100), (1, 20)), ((0.25, 7),))
    (path.parent / "all.txt").write_text("# share, flops\n0 m_usage 0.5 100\n")
    with pytest.raises(InputError, match=r"all\.txt:2: has no line for rank 1"):
        read(p=trace)


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"subtime": -1}, 'job "1", field "subtime": expected a number >= 0'),
        ({"subtime": "nan"}, 'field "subtime"'),
        ({"subtime": math.nan}, "1: is not valid JSON near .*NaN"),
        ({"walltime": 0}, "walltime 0"),
        ({"res": 0}, 'field "res"'),
        ({"res": 1.5}, 'field "res": expected a whole number'),
        ({"profile": "x"}, 'unknown profile "x"'),
        ({"id": "a!b"}, 'has no "!"'),
        ({"id": "2"}, 'two jobs have the id "2"'),
        ({"max_wait": "soon"}, "not a duration"),
    ],
)
def test_faulty_job_is_named(read, job, message):
    with pytest.raises(InputError, match=f"w.json:.*{message}"):
        read(job, {"id": 2})


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"p": {"type": "nap"}}, 'unknown type "nap"'),
        ({"p": 5}, 'no "type"'),
        ({"p": {"type": "delay"}}, 'lacks the field "delay"'),
        ({"p": {"type": "delay", "delay": -5}}, 'field "delay"'),
        ({"p": {"type": "parallel", "cpu": [1, 1], "com": [0]}}, "Give 4"),
        ({"p": sequence("q"), "q": {"type": "parallel", "cpu": [1], "com": [0]}}, '"res": 2, but'),
        ({"p": sequence("x")}, 'unknown profile "x"'),
        ({"p": sequence("q"), "q": sequence("p")}, "contains itself: p > q > p"),
        ({"q": sequence("p", "p", repeat=1000), "r": sequence("q", repeat=1000)}, "2,000,000 steps"),
        ({"0": DELAY} | {str(n + 1): sequence(str(n)) for n in range(40)}, "more than 32 deep"),
        ({str(n): sequence(str(n + 1)) for n in range(5000)}, "more than 32 deep"),
    ],
)
def test_faulty_profile_is_named(read, named, message):
    with pytest.raises(InputError, match=f"w.json: .*{message}"):
        read(**named)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"id,time\n1,2\n", "not a known workload format"),
        (b'{"jobs": []}', 'lacks the field "profiles"'),
        (b'{\n"jobs": [\n', "w.json:2: is not valid JSON"),
        (b'{"jobs": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_file_that_is_no_workload_is_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_workload(path)


def test_gzip_bomb_is_refused(path):
    path.write_bytes(gzip.compress(b" " * (1 << 20)) * 100)
    with pytest.raises(InputError, match="expands more than 200 times"):
        read_workload(path)


def test_examples_of_batsim_load(shared):
    examples = [*shared.glob("batsim-examples/batsim-workloads/*.json"), *shared.glob("*/*/workload.json")]
    assert len(examples) > 30
    for example in examples:
        assert len(read_workload(example).jobs) == len(json.loads(example.read_text())["jobs"])


def test_resources_count_only_under_the_carbonplug_key(read):
    asked = {"cores": 4, "memory": "8GiB", "gpus": 1}
    theirs, ours = read({"id": 1, **asked}, {"id": 2, "carbonplug": asked}).jobs
    assert (theirs.request, theirs.extra) == (Request(JOB["res"]), asked)
    assert ours.request == Request(JOB["res"], 4, 8 * 2**30, 1)


def test_real_use_is_hidden_from_schedulers(read):
    workload = read(
        {"user": "u1", "carbonplug": {"cores": 4, "used": {"seconds": 9, "cores": 1.5, "memory": "1KiB"}}}
    )
    assert workload.profiles == [Logged(9, 1.5, peak_memory_bytes=1024, name="p")]
    assert "carbonplug" not in job_description(workload.jobs[0], "p")


@pytest.mark.parametrize(
    ("extra", "light"), [({"flag": "Green"}, 2), ({"light": 0}, 0), ({"flag": "-O2"}, None)]
)
def test_light(read, extra, light):
    assert read(extra).jobs[0].light == light


@pytest.mark.parametrize("asked", [{"core": 4}, {"memory": 8}, {"memory": "8"}, {"cores": 0}])
def test_slip_under_the_carbonplug_key_is_refused(read, asked):
    with pytest.raises(InputError, match=r'job "1".*(core|memory|size)'):
        read({"carbonplug": asked})


def test_the_manuals_example(tmp_path):
    page = (ROOT / "docs" / "workloads.md").read_text()
    (tmp_path / "w.json").write_text(page.split("```json")[2].partition("```")[0])
    workload = read_workload(tmp_path / "w.json")
    assert (workload.jobs[0].request, workload.jobs[0].light) == (Request(1, 4, 16 * 2**30, 1), 2)
    assert workload.profiles == [Logged(3600, 1.5, 0.6, 3 * 2**30, name="hour")]


@pytest.mark.parametrize("number", ["1e999", "-2.5E+400", "1" + "0" * 400 + ".5"], ids=range(3))
def test_a_number_that_overflows_is_named_by_its_line(path, number):
    profile = f'{{"type": "parallel_homogeneous", "com": 1e100,\n"cpu": {number}\n}}'
    path.write_text(f'{{"jobs": [{json.dumps(JOB)}],\n"profiles": {{"p": {profile}\n}}\n}}')
    with pytest.raises(InputError, match=r"w\.json:3: the number .* is too large"):
        read_workload(path)


def test_a_null_type_is_no_type(read):
    with pytest.raises(InputError, match='profile "p" has no "type"'):
        read(p={"type": None})
