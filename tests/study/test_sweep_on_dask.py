"""Real Dask clusters of separate processes, on loopback alone and with no dashboard."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from carbonplug.study.sweep import sweep
from tests.study.helpers import has_ended, logged_runs, run_at_gate, wait_for, write_study
from tests.support import cli

pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def launch():
    with ExitStack() as stack:

        def start(module, *arguments):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", module, *arguments]))
            stack.callback(process.kill)
            return process

        yield start


def test_a_cluster_that_loses_a_worker_gives_the_table_of_a_local_run(launch):
    write_study([0, 5, 1800, 3600], schedulers='"easy", "delay.py"')
    local = sweep("study.toml", "local").path.read_bytes()
    Path("runs.log").unlink()

    launch("distributed.cli.dask_scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", "dask.json")
    found = wait_for(
        lambda: Path("dask.json").exists() and re.search(r"tcp://[\d.:]+", Path("dask.json").read_text())
    )
    arguments = (found[0], *LOOPBACK, "--nthreads", "1", "--no-nanny", "--local-directory", "scratch")
    workers = [launch("distributed.cli.dask_worker", *arguments).pid for _ in range(2)]
    Path("gate").write_text("5")
    command = launch("carbonplug", "sweep", "study.toml", "--dask", found[0], "-e", "remote")

    _, run, worker = run_at_gate(5)
    assert worker in workers
    os.kill(worker, signal.SIGKILL)
    wait_for(lambda: has_ended(run))
    Path("gate").unlink()
    assert command.wait(200) == 0
    assert Path("remote/sweep.csv").read_bytes() == local
    assert sorted(parent for delay, _, parent in logged_runs() if delay == 5) == sorted(workers)


@pytest.fixture
def queue(monkeypatch):
    """Puts stand-ins for Slurm's commands on PATH, and writes a study that uses them."""
    pytest.importorskip("dask_jobqueue")

    def install(sbatch):
        Path("bin").mkdir()
        for name, script in {"sbatch": sbatch, "scancel": 'kill "$1" || true'}.items():
            Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
            Path("bin", name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
        write_study([0, 3600])
        with Path("study.toml").open("a") as study:
            study.write(
                '[slurm]\njobs = 1\ncores = 1\nmemory = "2GB"\nqueue = "short"\nnanny = false\n'
                f'scheduler_options = {{ host = "127.0.0.1" }}\nworker_extra_args = {LOOPBACK}\n'
            )

    return install


def test_slurm_jobs_are_submitted_and_reach_the_scheduler_over_tls(queue):
    queue('cp "$1" job.sh; echo "exec $(grep dask_worker job.sh)" | sh > job.log 2>&1 & echo "job $!"')
    done = cli("sweep", "study.toml")
    assert done.returncode == 0, done.stderr
    script = Path("job.sh").read_text()
    assert "#SBATCH -p short" in script
    assert "tls://127.0.0.1:" in script
    wait_for(lambda: all(has_ended(worker) for _, _, worker in logged_runs()))
    local = sweep("study.toml", "local", processes=1)
    assert Path("study-results/sweep.csv").read_bytes() == local.path.read_bytes()


def test_a_job_that_the_queue_refuses_ends_the_sweep(queue):
    queue("echo invalid partition >&2; exit 1")
    done = cli("sweep", "study.toml")
    assert done.returncode == 1
    assert "were not submitted" in done.stderr
    assert "invalid partition" in done.stderr
