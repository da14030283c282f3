import shlex
import subprocess
import time
from itertools import product

import pytest

from carbonplug import InputError, simulate
from carbonplug.condor.config import configuration
from carbonplug.condor.feed import Feed
from carbonplug.condor.status import status
from tests.condor.pool import need_programs, reply
from tests.support import HOUR, cli, column, hosts, job, workload

DAY = 24 * HOUR


@pytest.fixture
def starts(htcondor, classad, condor_config):
    """START as HTCondor expands and evaluates it. QDate and CarbonplugGridExpires count from the present."""
    base = condor_config.read_text()
    clock = classad.ExprTree("time()")  # it can lag Python's by a few milliseconds

    def under(site="", **options):
        condor_config.write_text(f"{base}{site}\n{configuration(**options)}")
        htcondor.reload_config()
        start = classad.ExprTree(htcondor.param["START"])

        def ad(attributes, now):
            dates = ("QDate", "CarbonplugGridExpires")
            given = {name: value for name, value in attributes.items() if value is not None}
            return classad.ClassAd(given | {name: given[name] + now for name in dates if name in given})

        def evaluate(light, wishes, **machine):
            machine = {"CarbonplugGridLight": light, "CarbonplugGridExpires": 1, **machine}
            while True:
                now = clock.eval()
                slot = ad(machine, now)
                verdict = start.eval(slot) if wishes is None else start.eval(slot, ad(wishes, now))
                if clock.eval() == now:
                    return verdict

        return evaluate

    return under


def waiting(flag=2, seconds=0, **more):
    return {"CarbonplugLight": flag, "QDate": -seconds, "JobStatus": 1, "NumJobStarts": 0, **more}


@pytest.mark.parametrize("options", [{}, {"max_wait": "2h"}])
@pytest.mark.parametrize("signal", [-1, 0, 1, 2])
def test_the_rule_agrees_with_the_simulator(starts, service, signal, options):
    service.body = reply(0, [signal])
    light, allows = status(Feed(url=service.url), 0).light.value, starts(**options)
    wishes = list(product([None, 0, 1, 2], [None, 0, 1, 90.5, HOUR, 3 * DAY]))
    jobs = workload(*(job(1, light=flag, max_wait=limit) for flag, limit in wishes))
    result = simulate(hosts(24), jobs, "traffic-light", {"light": {0: signal}, **options})
    waits = [0, 1, 90, 91, *(edge + step for edge in (HOUR, 2 * HOUR, DAY, 3 * DAY) for step in (-1, 0, 1))]
    for (flag, limit), start in zip(wishes, column(result, "starting_time"), strict=True):
        for wait in waits:
            verdict = allows(light, waiting(flag, wait, CarbonplugMaxWait=limit))
            assert verdict is (wait >= start), (flag, limit, wait)


def test_what_is_missing_or_invalid_holds_no_job(starts):
    allows = starts()
    assert allows(0, waiting()) is False
    assert allows(0, {"CarbonplugLight": 2, "QDate": 0}) is False
    assert allows(None, waiting()) is True
    assert allows(0, waiting(), CarbonplugGridExpires=None) is True
    assert allows(0, waiting(QDate=None)) is True
    assert allows(0, {}) is True
    assert all(allows(0, waiting(flag)) is True for flag in (7, -1, 1.5, "blue", "red", [2]))


def test_flags_and_limits_set_by_hand(starts):
    allows = starts()
    for flag, needs in [("Green", 2), ("2", 2), (2.0, 2), ("yellow", 1)]:
        assert [allows(light, waiting(flag)) for light in range(3)] == [light >= needs for light in range(3)]
    for limit in (-1, "soon"):
        assert [allows(0, waiting(2, wait, CarbonplugMaxWait=limit)) for wait in (DAY - 1, DAY)] == [
            False,
            True,
        ]


def test_a_red_light_from_a_dead_cron_job_expires(starts):
    assert [starts()(0, waiting(), CarbonplugGridExpires=left) for left in (1, 0)] == [False, True]


def test_a_job_that_has_started_is_left_alone(starts):
    allows = starts()
    for activity in ("Busy", "Suspended", "Retiring"):
        assert allows(0, waiting(JobStatus=2), Activity=activity) is True
        assert allows(0, waiting(), Activity=activity) is False
    assert allows(0, waiting(NumJobStarts=1), Activity="Idle") is True
    assert allows(0, waiting(JobStatus=2), Activity="Idle") is False, "a reused claim must heed the light"


def test_a_slot_without_a_job_is_not_closed_by_red(starts):
    assert starts()(0, None, PartitionableSlot=True, Activity="Idle") is True


def test_the_sites_own_rule_is_kept(starts):
    allows = starts('START = TARGET.Owner == "a" || TARGET.Owner == "b"')
    cases = product("abc", (None, 2))
    assert [allows(0, waiting(flag, Owner=owner)) for owner, flag in cases] == [True, False] * 2 + [False] * 2
    assert allows(2, waiting(Owner="a")) is True


def test_condor_config_val_reads_it_and_the_cron_job_runs(service, condor_config, tmp_path, monkeypatch):
    need_programs()
    printed = cli("condor", "config", "--country", "at").stdout
    condor_config.write_text(f"{condor_config.read_text()}STARTD_CRON_JOBLIST = GPUS\n{printed}")
    knobs = ["JOBLIST", "CARBONPLUG_PERIOD", "CARBONPLUG_EXECUTABLE", "CARBONPLUG_ARGS"]
    values = subprocess.check_output(
        ["condor_config_val", "START", *(f"STARTD_CRON_{knob}" for knob in knobs)], text=True
    )
    start, jobs, period, executable, arguments = values.splitlines()
    assert start.lower().startswith("(true) &&") and "$" not in start
    assert (jobs, period) == ("GPUS CARBONPLUG", "15m")
    assert f"--url '{service.url}/signal?country=at'" in arguments
    service.body = reply(time.time(), [1] * 8)
    output = subprocess.check_output([executable, *shlex.split(arguments.strip('"'))], text=True)
    assert output.startswith("CarbonplugGridLight = 1\n")
    assert (tmp_path / "spool/carbonplug-signal.json").exists()


@pytest.mark.parametrize("name", ["a\nSTART = False", "$(LOG)", 'a"b', "a'b", "a\\"])
def test_a_name_that_would_not_stay_text_is_refused(name):
    with pytest.raises(InputError, match="cannot stand"):
        configuration(file=name)
