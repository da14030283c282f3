import json
import shutil
import threading
from contextlib import contextmanager

import pandas as pd
import pytest
import zmq

from carbonplug import InputError, SchedulingError, simulate
from carbonplug.batsim.stand_in import serve
from tests.batsim_files import execute, pybatsim, running, script, work, write_platform, write_workload
from tests.replay import Recording, needs_simgrid, same
from tests.support import ROOT, cli

SCHEDULE = ["job_id", "starting_time", "finish_time", "allocated_resources"]


@contextmanager
def listening(endpoint, exchange):
    """A scheduler in a thread. It hangs up when `exchange` gives None."""

    def answer():
        with context.socket(zmq.REP) as socket:
            socket.bind(endpoint)
            while not over.is_set():
                if socket.poll(20):
                    if (reply := exchange(socket.recv_json())) is None:
                        return
                    socket.send_json(reply)

    over, thread = threading.Event(), threading.Thread(target=answer)
    with zmq.Context() as context:
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()


def stand_in(inputs, endpoint, prefix, *flags):
    done = cli(
        "batsim", "-p", inputs["platform"], "-w", inputs["workload"], "-s", endpoint, "-e", prefix, *flags
    )
    assert done.returncode == 0, done.stderr
    return pd.read_csv(f"{prefix}_jobs.csv")


def test_the_stock_launcher_runs_its_own_filler(endpoint, tmp_path):
    with pybatsim("fillerSched", endpoint) as scheduler:
        jobs = stand_in(Recording("kill").inputs, endpoint, tmp_path / "out", "-E")
        assert scheduler.wait(60) == 0
    assert jobs.finish_time.count() == 30


@pytest.mark.parametrize("file", sorted((ROOT / "schedulers").glob("*.py")), ids=lambda file: file.stem)
def test_the_stock_launcher_runs_each_of_ours_exactly_with_no_option(file, endpoint, tmp_path):
    inputs, series = Recording("shutdown").inputs, tmp_path / "series.csv"
    hours = "".join(f"{hour * 3600},{100 + hour * 37 % 24 * 20}\n" for hour in range(400))
    series.write_text(f"time,value\n{hours}")
    with pybatsim(file, endpoint) as scheduler:
        jobs = stand_in(inputs, endpoint, tmp_path / "out", "-C", "--intensity", series)
        assert scheduler.wait(60) == 0
    simulate(**inputs, scheduler=file, intensity=series).save(tmp_path / "direct")
    same(jobs, pd.read_csv(tmp_path / "direct_jobs.csv"), [*SCHEDULE, "carbon_emission"], rtol=1e-9)


@pytest.mark.skipif(not shutil.which("batsched"), reason="batsched is not on PATH")
@pytest.mark.parametrize(("case", "variant"), [("easy", "easy_bf_fast"), ("reject-all", "rejecter")])
def test_batsched_gives_its_recorded_run(case, variant, endpoint, tmp_path):
    recording = Recording(case)
    with running("batsched", "-v", variant, "--verbosity", "silent", "-s", endpoint) as scheduler:
        stand_in(recording.inputs, endpoint, tmp_path / "out", "-E")
        assert scheduler.wait(60) == 0
    recording.check_outputs(tmp_path / "out")


@pytest.mark.parametrize(
    "case", ["dynamic-jobs", "external-events", pytest.param("sharing", marks=needs_simgrid)]
)
def test_batsims_own_command_line_gives_its_files(case, endpoint, tmp_path):
    recording = Recording(case)
    shutil.copytree(recording.folder, tmp_path / case, ignore=shutil.ignore_patterns("out_*"))
    with listening(endpoint, recording.exchange):
        done = cli("batsim", *recording.arguments, "-s", endpoint, "--batsim-overcount", cwd=tmp_path / case)
    assert done.returncode == 0, done.stderr
    recording.check_messages()
    recording.check_outputs(tmp_path / case / "out")
    written, recorded = (
        {path.name for path in each.glob("out_*")} for each in (tmp_path / case, recording.folder)
    )
    assert written == recorded


def test_without_energy_it_needs_no_wattages_and_reports_none(endpoint, tmp_path):
    platform = write_platform(tmp_path)
    platform.write_text(
        platform.read_text().replace("wattage_per_state", "w").replace("carbon_intensity", "c")
    )
    inputs = {"platform": platform, "workload": write_workload(tmp_path, ("p", 1), p=work(5))}
    exchange = script(execute(0, "1"))
    with listening(endpoint, exchange):
        flags = "--mmax-workload", "-r", "a:storage", "--sched-cfg", "x=1", "--disable-machine-state-tracing"
        jobs = stand_in(inputs, endpoint, tmp_path / "out", *flags)
    opening = exchange.heard[0]["data"]
    assert [host["name"] for host in opening["compute_resources"]] == ["b", "c"]
    assert opening["config"]["sched-config"] == "x=1"
    assert jobs.consumed_energy.tolist() == [-1]
    assert jobs.columns[-1] == "metadata"
    assert sorted(path.name for path in tmp_path.glob("out_*")) == ["out_jobs.csv", "out_schedule.csv"]
    with pytest.raises(InputError, match="has no wattage_per_state"):
        serve(platform, [inputs["workload"]], endpoint, energy=True)


def test_a_pybatsim_scheduler_asks_for_carbon_over_the_socket(endpoint, tmp_path):
    (tmp_path / "asker.py").write_text("""
from carbonplug.scheduling.pybatsim.guest import CarbonScheduler

class Asker(CarbonScheduler):
    def onJobSubmission(self, job):
        self.job = job
        self.request_carbon(host=1, horizon=20, step=10)

    def onCarbonAnswer(self, answer):
        facts = answer["carbon_emission"], answer["carbon_intensity"], *answer["carbon_forecast"][1]
        self.bs.set_job_metadata(self.job.id, " ".join(f"{fact:g}" for fact in facts))
        self.bs.start_jobs([self.job], {self.job.id: [0]})

    def onJobCompletion(self, job):
        pass
""")
    jobs = write_workload(tmp_path, ("p", 1, {"subtime": 100}), p=work(5))
    inputs = {"platform": write_platform(tmp_path), "workload": jobs}
    with pybatsim(tmp_path / "asker.py", endpoint):
        written = stand_in(inputs, endpoint, tmp_path / "out", "-C", "--forecast", "perfect")
    assert written.metadata.tolist() == ["1 360 110 360"]


@pytest.mark.parametrize(
    ("exchange", "message"),
    [
        (lambda message: None, "went away without a reply"),
        (lambda message: [], "no Batsim message"),
        (script(("QUERY", {"requests": {"carbon_emission": {}}})), "known only with -C"),
        (script(), "stuck in the queue: w0!0"),
    ],
)
def test_a_scheduler_that_fails_is_an_error(exchange, message, endpoint, tmp_path):
    inputs = write_platform(tmp_path), [write_workload(tmp_path, ("p", 1), p=work(5))]
    with listening(endpoint, exchange), pytest.raises(SchedulingError, match=message):
        serve(*inputs, endpoint, tmp_path / "out")
    assert not list(tmp_path.glob("out_*"))


def test_silence_is_an_error(endpoint, tmp_path):
    with pytest.raises(SchedulingError, match=r"did not reply within 0\.2 s"):
        serve(write_platform(tmp_path), [], endpoint, timeout_seconds=0.2)


@pytest.mark.parametrize("flags", [["--enable-redis"], ["-W", "a.dax"], ["--WS", "a.dax", "5"]])
def test_an_unsupported_flag_is_refused_by_name(flags, endpoint):
    done = cli("batsim", "-p", "platform.xml", "-s", endpoint, *flags)
    assert done.returncode == 2
    assert flags[0] in done.stderr
    assert "is not supported" in done.stderr


def test_robin_can_ask_where_it_will_connect_and_write(endpoint):
    context = json.loads(
        cli("batsim", "-p", "p", "-s", endpoint, "-e", "x", "--dump-execution-context").stdout
    )
    assert (context["socket_endpoint"], context["export_prefix"]) == (endpoint, "x")


@needs_simgrid
def test_each_of_batsims_example_workloads_runs(shared, endpoint, tmp_path):
    examples = shared / "batsim-examples"
    files = [file for file in examples.glob("batsim-workloads/*.json") if '"smpi"' not in file.read_text()]
    assert len(files) == 21
    for file in files:
        jobs = json.loads(file.read_text())["jobs"]
        small = max(job["res"] for job in jobs) <= 4
        platform = examples / "batsim-platforms" / ("small_platform_pfs0.xml" if small else "cluster512.xml")
        with listening(endpoint, one_at_a_time()):
            serve(
                platform,
                [file],
                endpoint,
                tmp_path / "out",
                roles={"hosts_pfs0": "storage"} if small else {"master_host0": "master"},
            )
        assert pd.read_csv(tmp_path / "out_jobs.csv").finish_time.count() == len(jobs), file


def one_at_a_time():
    queue = []

    def exchange(message):
        first = queue[:1]
        for event in message["events"]:
            if event["type"] == "JOB_SUBMITTED":
                queue.append(event["data"]["job"])
            elif event["type"] == "JOB_COMPLETED":
                queue.pop(0)
        made = [execute(job["id"], f"0-{job['res'] - 1}") for job in queue[:1] if [job] != first]
        events = [{"timestamp": message["now"], "type": kind, "data": data} for kind, data in made]
        return {"now": message["now"], "events": events}

    return exchange
