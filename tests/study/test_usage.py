"""Hosts draw 100 W idle and 200 W busy, on 360 g/kWh, unless a test says otherwise."""

import csv
import re
import shlex
import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import InputError, platform_xml, read_workload, simulate
from carbonplug.formats.logs import condor_history, sacct
from carbonplug.formats.platform import node_lists
from carbonplug.model.platform import Footprint
from carbonplug.model.workload import Request
from carbonplug.study.usage import GROUPINGS, replay, usage
from carbonplug.study.usage.text import describe_usage
from tests.logs import LOGS
from tests.support import HOUR, ROOT, cli, host_type, hosts, job, logged, mixed_hosts, sleepy_type, workload

WH = 3600


def ran(hours, cores=1, at=0, on=(), busy=None, **more):
    return logged(
        hours * HOUR, 0, Request(cores, 1), None, busy, logged_start=at * HOUR, logged_hosts=on, **more
    )


def watt_hours(found, by="job", name="energy_joules"):
    table = found.table(by)
    return pytest.approx(dict(zip(table[by], (table[name] / WH).tolist(), strict=True)))


def assert_adds_up(found):
    tables = [found.table(by) for by in GROUPINGS]
    assert found.energy_joules > 0
    assert tables[0]["energy_joules"].sum() == pytest.approx(found.energy_joules, rel=1e-12)
    for name in list(tables[0])[1:]:
        assert [table[name].sum() for table in tables] == pytest.approx(
            [tables[0][name].sum()] * 4, rel=1e-12
        )


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.xml").write_text(platform_xml(nodes=LOGS / "scontrol.txt"))
    return tmp_path / "site.xml"


def test_job_pays_for_the_cores_that_it_holds_and_loads():
    found = usage(hosts(cores=4), workload(ran(2, cores=2, busy=0.5)))
    assert watt_hours(found) == {"0": 2 * (50 + 12.5)}
    assert watt_hours(found, name="wasted_energy_joules") == {"0": 2 * 1.5 * 25}
    assert (found.carbon_grams, found.unallocated_energy_joules) == pytest.approx((45, 100 * WH))


def test_job_keeps_its_logged_time_on_its_own_slower_node():
    platform = mixed_hosts(host_type(), host_type(10, 30, speed=0.5))
    assert watt_hours(usage(platform, workload(ran(1, on=("h000001.example.org",))))) == {"0": 30}


def test_overlapping_jobs_keep_their_time_and_node():
    platform = mixed_hosts(host_type(10, 30, cores=4), host_type(cores=4))
    log = workload(*(ran(1, cores=3, on=("h000001",)) for _ in range(3)))
    found = usage(platform, log, intensity={0: 100, HOUR: 900})
    assert watt_hours(found) == {"0": 150, "1": 150, "2": 150}
    assert (found.carbon_grams, found.assumed[replay.NO_ROOM]) == (pytest.approx(45), 2)


@pytest.mark.parametrize(
    ("entry", "reason", "energy"),
    [
        (ran(1, on=("gone",)), replay.UNKNOWN_HOSTS, 50),
        (ran(1), replay.NO_HOSTS, 50),
        (logged(HOUR), replay.NO_START, 50),
        (ran(1, cores=6, on=("h000000",)), replay.SMALL_HOSTS, 300),
        (logged(HOUR, request=Request(1, 1, gpus=1)), replay.RELAXED, 50),
        (logged(HOUR, request=Request(1, 6)), replay.SPLIT, 300),
        (ran(1, cores=20, busy=10), replay.TOO_LARGE, 750),
    ],
)
def test_job_that_does_not_fit_the_platform_is_priced_and_counted(entry, reason, energy):
    found = usage(hosts(2, cores=4), workload(entry))
    assert (found.energy_joules, found.assumed[reason]) == (pytest.approx(energy * WH), 1)


def test_hosts_that_start_asleep_are_on():
    assert watt_hours(usage(hosts(kind=sleepy_type(pstate=2)), workload(ran(1)))) == {"0": 200}


def test_days_are_local_and_one_has_25_hours():
    log = workload(ran(28))
    log.start = datetime(2024, 10, 26, 22, tzinfo=ZoneInfo("Europe/Berlin"))
    assert watt_hours(usage(hosts(), log), "day") == {
        "2024-10-26": 400,
        "2024-10-27": 5000,
        "2024-10-28": 200,
    }
    recent = usage(hosts(), log, days=2)
    assert (recent.jobs, recent.energy_joules) == (1, pytest.approx(5200 * WH))


def test_usage_agrees_with_a_run_as_logged(site):
    result = simulate(site, LOGS / "sacct.txt", "as-logged")
    found = usage(site, LOGS / "sacct.txt")
    assert watt_hours(found) == dict(zip(result.jobs.job_id, result.jobs.attributed_energy / WH, strict=True))
    assert found.carbon_grams + found.unallocated_carbon_grams == pytest.approx(result.summary.carbon_grams)


entries = st.builds(
    lambda hours, cores, at, on, load, user: (hours, cores, at, on, load * cores, user),
    st.integers(1, 60),
    st.integers(1, 12),
    st.integers(0, 50),
    st.lists(st.sampled_from(["h000000", "h000001", "gone"]), unique=True).map(tuple),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from("ab"),
)


@given(st.lists(entries, min_size=1, max_size=12))
def test_however_jobs_collide_each_pays_for_its_own_cores(rows):
    found = usage(hosts(2, cores=4), workload(*(ran(*row[:5], user=row[5]) for row in rows)))
    assert watt_hours(found) == {str(n): row[0] * 25 * (row[1] + row[4]) for n, row in enumerate(rows)}
    assert_adds_up(found)


def test_every_real_log_loads_and_adds_up(shared, site):
    folder = shared / "data" / "clusters"
    listed = re.findall(r"(?s)(Sonar|hb-jobinfo) columns[^:]*: (.*?)\.\n", (folder / "README.md").read_text())
    columns = {name.lower(): "#" + "".join(names.split()) for name, names in listed}
    rows = {}
    for path in sorted(folder.glob("accounting/*/*")):
        name = path.name.partition("_")[0]
        log = read_workload(f"{path}{columns.get(name, '')}")
        assert_adds_up(usage(site, log))
        rows[name] = rows.get(name, 0) + len(log.jobs) + log.skipped.total()
    assert rows == {
        "lapis": 17,
        "clockwork": 2,
        "ga4hpc": 2,
        "hb-jobinfo": 100,
        "slurm2sql": 2,
        "slurmdb": 2,
        "sonar": 122,
    }


def test_borrowed_dates_are_named(site):
    found = usage(
        site, LOGS / "sacct.txt", intensity={"2020-01-01": 100, "2020-01-02": 100, "2020-01-03": 100}
    )
    assert "does not cover the log's dates" in found.notes[0]
    assert found.table("day")["day"] == ["2024-05-16", "2024-05-17"]


def test_names_cannot_steer_a_terminal_or_a_spreadsheet(tmp_path):
    found = usage(hosts(), workload(ran(1, user="=1+1\x1b[2J")))
    assert "=1+1?[2J" in describe_usage(found, ["user"], 0)
    found.save(tmp_path / "u.csv")
    assert (tmp_path / "u.csv").read_text().splitlines()[1].startswith("'=1+1")


def test_refusals(site):
    with pytest.raises(InputError, match="not a job log"):
        usage(hosts(), workload(job(1)))
    with pytest.raises(InputError, match=r'no job of the user "x".*u1, u2'):
        usage(site, LOGS / "sacct.txt", user="x")
    with pytest.raises(InputError, match="is an input"):
        usage(site, LOGS / "sacct.txt").save(site)


def test_one_users_days_jobs_and_projects(site):
    shown = cli("usage", LOGS / "sacct.txt", "-p", site, "--user", "u1").stdout
    firsts = [[line.split()[0] for line in block.splitlines()[1:-1]] for block in shown.split("\n\n")[:3]]
    assert firsts == [["2024-05-16", "2024-05-17"], ["104", "101"], ["climate", "vision"]]


def test_every_command_takes_a_log_without_a_header(site, tmp_path):
    header, _, rows = (LOGS / "sacct.txt").read_text().partition("\n")
    (tmp_path / "log").write_text(rows)
    log = f"{tmp_path / 'log'}#{header.replace('|', ',')}"
    assert cli("run", "-w", log, "-p", site, "-e", tmp_path / "out").returncode == 0
    assert cli("usage", log, "-p", site, "--by", "job", "-e", tmp_path / "u.csv").returncode == 0
    assert [row["job"] for row in csv.DictReader((tmp_path / "u.csv").read_text().splitlines())] == [
        "104",
        "102_1",
        "101",
    ]
    assert "is an input" in cli("convert", log, "-p", site, "-e", tmp_path / "log").stderr


def test_the_manuals_commands_and_output(tmp_path):
    shutil.copy(LOGS / "scontrol.txt", tmp_path / "nodes.txt")
    shutil.copy(LOGS / "sacct.txt", tmp_path / "jobs.txt")
    page = (ROOT / "docs" / "usage.md").read_text()
    shown = [cli(*shlex.split(line), cwd=tmp_path) for line in re.findall(r"(?m)^carbonplug (.*)", page)]
    assert [done.returncode for done in shown] == [0] * 4
    assert shown[1].stdout in page
    exports = " ".join(
        (ROOT / "docs" / "logs.md").read_text().replace(",\\\n", ",").replace("\\\n", "").split()
    )
    assert sacct.EXPORT_FIELDS in exports
    assert all(" ".join(module.EXPORT_ATTRIBUTES) in exports for module in (condor_history, node_lists))


def test_the_terminal_shows_the_rest_of_the_jobs_footprint_if_the_platform_gives_it():
    footprint = Footprint(pue=1.5, embodied_carbon=50, host_lifetime=10 * HOUR, wue=2, water_intensity=3)
    found = usage(hosts(2, footprint=footprint), workload(ran(1, user="a"), ran(5, user="b")), user="a")
    headings, cells, *_ = (re.split("  +", line) for line in describe_usage(found, [], 0).splitlines())
    assert dict(zip(headings[1:], cells[1:], strict=True)) == {  # of 0.2 kWh and 72 g
        "Overhead CO2e (g)": "36.00",
        "Embodied CO2e (g)": "5.000",
        "Overhead energy (Wh)": "100.0",
        "Water on site (L)": "0.4000",
        "Water at power stations (L)": "0.9000",
    }


def test_days_end_where_the_cluster_stands_even_if_the_log_names_another_zone():
    log = workload(ran(2))
    log.start = datetime(2024, 10, 27, 0, 30, tzinfo=ZoneInfo("UTC"))  # in Berlin, 02:30 comes twice
    assert watt_hours(usage(hosts(), log, timezone="Etc/GMT+1"), "day") == {
        "2024-10-26": 100,
        "2024-10-27": 300,
    }
    assert "does not cover" not in usage(hosts(), log, timezone="Europe/Berlin").notes[0]
