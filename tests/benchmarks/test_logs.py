"""Reading and pricing 100,000 synthetic jobs."""

import json
import random

import pytest

from carbonplug import platform_xml, read_workload
from carbonplug.formats.logs.condor_history import EXPORT_ATTRIBUTES
from carbonplug.formats.logs.sacct import EXPORT_FIELDS

JOBS = 100_000


def ads():
    chance = random.Random(1)
    for number in range(JOBS):
        seconds, submitted = chance.randint(1, 20_000), 1_715_000_000 + 25 * number
        started, cores = submitted + chance.randint(0, 900), chance.choice([1, 1, 2, 8])
        ad = {"QDate": submitted, "ClusterId": number // 10, "ProcId": number % 10, "JobUniverse": 5}
        ad |= {"Owner": f"user{number // 10 % 50}", "AcctGroup": "physics", "JobStatus": 4, "ExitCode": 0}
        ad |= {"JobStartDate": started, "JobCurrentStartDate": started, "RequestCpus": cores}
        ad |= {"RemoteWallClockTime": 1.0 * seconds, "LastRemoteWallClockTime": 1.0 * seconds}
        ad |= {"LastRemoteHost": f"slot1_{number % 9}@node{number % 500}", "RequestMemory": 2048 * cores}
        ad |= {"RemoteUserCpu": round(chance.random() * seconds * cores, 0), "RemoteSysCpu": 1.0}
        yield ad | {"MemoryUsage": chance.randint(1, 2000), "Cmd": f"/home/user/task{number // 10 % 200}.sh"}


def condor_table():
    rows = (["undefined" if name not in ad else str(ad[name]) for name in EXPORT_ATTRIBUTES] for ad in ads())
    return "\n".join(map("\t".join, [EXPORT_ATTRIBUTES, *rows]))


def condor_jsonl():
    return "\n".join(map(json.dumps, ads()))


def condor_long():
    return "\n\n".join(
        "\n".join(f"{name} = {json.dumps(value)}" for name, value in ad.items()) for ad in ads()
    )


def sacct():
    lines = [EXPORT_FIELDS.replace(",", "|")]
    for number, ad in enumerate(ads()):
        seconds, memory = int(ad["RemoteWallClockTime"]), f"{ad['MemoryUsage'] * 1000 + number % 1000}K"
        ran, cpu = ("{}:{:02}".format(*divmod(int(each), 60)) for each in (seconds, ad["RemoteUserCpu"]))
        both = (
            f"COMPLETED|0:0|{ad['QDate']}|{ad['JobStartDate']}|{ad['JobStartDate'] + seconds}|{ran}|06:00:00|"
        )
        both += f"node{number % 500}|cpu={ad['RequestCpus']},mem={ad['RequestMemory']}M,node=1|{cpu}"
        lines.append(f"{number}|{ad['Owner']}|physics||{both}||||task")
        lines.append(
            f"{number}.batch||physics||{both}|1|{memory}|cpu={cpu},energy=0,fs/disk=9,mem={memory}|batch"
        )
    return "\n".join(lines)


@pytest.mark.parametrize("form", [condor_table, condor_jsonl, condor_long, sacct])
def test_reading(benchmark, report, tmp_path, form):
    (tmp_path / "log").write_text(form())
    assert len(benchmark.pedantic(read_workload, [tmp_path / "log"], rounds=3).jobs) == JOBS
    if form is condor_table:
        seconds = benchmark.stats["median"]
        report("100,000 jobs from condor_history -af:th", f"{seconds:.2f} s", "under 1 s", seconds < 1)


def test_usage(command, tmp_path):
    (tmp_path / "log").write_text(condor_table())
    (tmp_path / "p.xml").write_text(platform_xml(500, 32))
    command("usage", tmp_path / "log", "-p", tmp_path / "p.xml")
