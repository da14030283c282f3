"""A user's scheduler cannot end a run in silence, or turn back its clock."""

import math
import signal
import sys
from pathlib import Path

import pytest
from batsim.batsim import BatsimScheduler

from carbonplug import ProtocolOptions, SchedulingError, simulate
from carbonplug.engine.protocol import BatsimProtocol
from tests.study.helpers import write_inputs
from tests.support import cli, hosts, job, workload

PYBATSIM = "from batsim.batsim import BatsimScheduler as Base"
POLICY = "from carbonplug import Policy as Base"


@pytest.mark.parametrize("ending", ["raise SystemExit(0)", "raise BrokenPipeError(32, 'Broken pipe')"])
@pytest.mark.parametrize(
    ("base", "method"),
    [
        (PYBATSIM, "onJobSubmission"),
        (PYBATSIM, "__init__"),
        (POLICY, "__init__"),
        (POLICY, "begin"),
        (POLICY, "decide"),
        (POLICY, None),
    ],
)
def test_a_scheduler_that_ends_the_program_is_an_error_at_its_line(base, method, ending):
    write_inputs()
    body = f"class Mine(Base):\n def {method}(self, *_): {ending}" if method else f"\n{ending}"
    Path("mine.py").write_text(f"{base}\n{body}")
    done = cli("run", "-p", "platform.xml", "-w", "jobs.json", "--intensity", 1, "-s", "mine.py")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: mine.py:3: ")


def test_a_signal_handler_can_still_end_the_program_from_within_a_scheduler():
    class Interrupted(BatsimScheduler):
        def onJobSubmission(self, job):
            signal.raise_signal(signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(0))
    try:
        with pytest.raises(SystemExit):
            simulate(hosts(), workload(job(1)), Interrupted)
    finally:
        signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("seconds", [-5, math.nan, math.inf])
def test_a_scheduler_cannot_consume_an_impossible_time(seconds):
    class Thinker(BatsimScheduler):
        def onJobSubmission(self, job):
            self.bs.consume_time(seconds)
            self.bs.reject_jobs([job])

    with pytest.raises(SchedulingError, match=rf"at 10 s, the scheduler called consume_time\({seconds}\)"):
        simulate(hosts(), workload(job(1, at=10)), Thinker)


@pytest.mark.parametrize("now", [math.nan, math.inf])
def test_a_reply_cannot_come_at_an_impossible_time(now):
    scheduler = BatsimProtocol(lambda _: {"now": now, "events": []}, ProtocolOptions())
    with pytest.raises(SchedulingError, match="not a finite number"):
        simulate(hosts(), workload(job(1)), scheduler)
