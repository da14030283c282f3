from importlib import import_module

import pandas as pd
import pytest

from carbonplug import simulate
from carbonplug.engine.protocol import BatsimProtocol
from tests.replay import CASES, NEED_SIMGRID, Recording, check_jobs, needs_simgrid


@pytest.mark.parametrize(
    ("case", "engine"),
    [
        *((case, "embedded") for case in CASES if case not in NEED_SIMGRID),
        *(pytest.param(case, "simgrid", marks=needs_simgrid) for case in CASES),
        *(pytest.param(case, "auto", marks=needs_simgrid) for case in NEED_SIMGRID),
    ],
)
def test_recorded_answers_give_batsims_messages_and_files(case, engine, tmp_path):
    recording = Recording(case)
    scheduler = BatsimProtocol(recording.exchange, recording.options)
    simulate(**recording.inputs, scheduler=scheduler, engine=engine, batsim_overcount=True).save(
        tmp_path / "out"
    )
    recording.check_messages()
    recording.check_outputs(tmp_path / "out")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("case", "scheduler"),
    [
        ("pybatsim-filler", "fillerSched"),
        ("pybatsim-easy", "easyBackfill"),
        ("pybatsim-sched-api", "schedEasySjfBackfill"),
        ("external-events", "fillerSchedWithEvents"),
    ],
)
def test_pybatsims_own_schedulers_give_their_recorded_schedules(case, scheduler, tmp_path, monkeypatch):
    recording = Recording(case)
    if scheduler.startswith("filler"):
        # These walk a set of objects, in the order of their memory addresses: no two runs under Batsim agree.
        monkeypatch.setattr(
            import_module(f"schedulers.{scheduler}"), "set", set_as_recorded(recording), raising=False
        )
    simulate(**recording.inputs, scheduler=scheduler).save(tmp_path / "out")
    recording.check_outputs(tmp_path / "out")


def set_as_recorded(recording):
    decisions = [event for exchange in recording.exchanges for event in exchange["scheduler"]["events"]]
    order = [event["data"]["job_id"] for event in decisions if event["type"] == "EXECUTE_JOB"]

    class RecordedSet(set):
        def __iter__(self):
            return iter(sorted(super().__iter__(), key=lambda job: order.index(job.id)))

    return RecordedSet


def test_a_scheduler_that_walks_a_set_gives_the_same_schedule_each_time():
    first, second = (
        simulate(**Recording("pybatsim-filler").inputs, scheduler="fillerSched") for _ in range(2)
    )
    pd.testing.assert_frame_equal(first.jobs, second.jobs)


def test_a_delay_inside_a_composed_job_is_billed_as_idle_although_batsim_bills_more():
    recording = Recording("profiles")
    result = simulate(**recording.inputs, scheduler="fcfs")
    joules = result.jobs.set_index("job_id").consumed_energy
    assert joules["j5"] == 2 * 3 * (100 * 190 + 40 * 95)  # two hosts, three times 100 s busy and 40 s idle
    assert "Batsim 4 would report more energy" in result.summary.notes[0]


def test_fcfs_gives_the_schedule_of_batscheds_fcfs(tmp_path):
    recording = Recording("fcfs")
    simulate(**recording.inputs, scheduler="fcfs").save(tmp_path / "out")
    check_jobs(pd.read_csv(tmp_path / "out_jobs.csv"), pd.read_csv(recording.folder / "out_jobs.csv"))


def test_the_papers_host_on_six_cores():
    recording = Recording("laptop-six-cores")
    summary = simulate(
        **recording.inputs, scheduler=BatsimProtocol(recording.exchange, recording.options)
    ).summary
    assert summary.energy_joules == pytest.approx(101.111, abs=5e-4)
    assert summary.carbon_grams == pytest.approx(0.00276224, abs=5e-9)
