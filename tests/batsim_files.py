"""Small inputs in Batsim's formats, and programs that speak its protocol."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

needs_batsim = pytest.mark.skipif(not shutil.which("batsim"), reason="the real batsim is not on PATH")


def write_platform(
    folder, host="", names=("a", "b", "c", "d"), storage=(), latency="0s", cores=1, bandwidth="10Bps"
):
    """Hosts of 1 flop/s, at 100 W idle and 200 W busy. All traffic but the master's shares 10 bytes/s."""
    watts = '<prop id="wattage_per_state" value="100:100:200"/><prop id="carbon_intensity" value="360"/>'
    stores = '<prop id="role" value="storage"/><prop id="wattage_per_state" value="50:50:60"/>'
    everyone = [*names, *storage]
    lines = [
        f'<host id="master_host" speed="1f">{watts}</host>',
        *(f'<host id="{name}" speed="1f" core="{cores}" {host}>{watts}</host>' for name in names),
        *(f'<host id="{name}" speed="0f">{stores}</host>' for name in storage),
        f'<link id="wire" bandwidth="{bandwidth}" latency="{latency}"/>',
        '<link id="control" bandwidth="1000TBps" latency="0s" sharing_policy="FATPIPE"/>',
        *(f'<route src="master_host" dst="{name}"><link_ctn id="control"/></route>' for name in everyone),
        *(
            f'<route src="{one}" dst="{other}"><link_ctn id="wire"/></route>'
            for one in everyone
            for other in everyone
            if one < other
        ),
    ]
    path = folder / "platform.xml"
    path.write_text(
        '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'
        '<platform version="4.1"><zone id="world" routing="Full">\n'
        + "\n".join(lines)
        + "\n</zone></platform>"
    )
    return path


def write_workload(folder, *jobs, **profiles):
    """Each job is its profile's name and its size, then perhaps its other fields."""
    entries = [
        {"id": number, "subtime": 0, "res": size, "profile": name, **dict(*more)}
        for number, (name, size, *more) in enumerate(jobs)
    ]
    path = folder / "workload.json"
    path.write_text(json.dumps({"nb_res": 2, "jobs": entries, "profiles": profiles}))
    return path


def work(cpu, com=0):
    return {"type": "parallel_homogeneous", "cpu": cpu, "com": com}


def script(*decisions, **later):
    """An `exchange` that makes these decisions at second 0, and more at each event of a given type."""

    def exchange(message):
        kinds = [event["type"] for event in message["events"]]
        exchange.heard += message["events"]
        made = [each for kind in kinds for each in later.pop(kind, ())]
        if any(event["data"].get("type") == "no_more_static_job_to_submit" for event in message["events"]):
            made += decisions
        events = [{"timestamp": message["now"], "type": kind, "data": data} for kind, data in made]
        return {"now": message["now"], "events": events}

    exchange.heard = []
    return exchange


def execute(job, alloc, **more):
    return "EXECUTE_JOB", {"job_id": job if "!" in str(job) else f"w0!{job}", "alloc": alloc, **more}


@contextmanager
def running(*command):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def pybatsim(scheduler, endpoint, **options):
    """The stock launcher, which would listen on every interface without -s."""
    launcher = Path(sys.executable).with_name("pybatsim")
    return running(
        launcher, scheduler, "-s", endpoint, "-v", "error", "-t", 120_000, "-o", json.dumps(options)
    )


def children():
    """The processes that this one has started and not yet reaped. Linux only."""
    return {pid for task in Path("/proc/self/task").glob("*/children") for pid in task.read_text().split()}
