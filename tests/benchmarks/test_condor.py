import statistics
import sys
import time
from pathlib import Path

import pytest

from tests.condor import pool


def test_signal_from_its_cache(command, process, report, monkeypatch, tmp_path):
    with pool.web_service(monkeypatch, tmp_path) as service:
        service.body = pool.reply(time.time(), [0, 1, 2] * 64)
        process(Path(sys.executable).with_name("carbonplug"), "condor", "signal")
        seconds = command("condor", "signal", rounds=9).seconds
    assert len(service.requests) == 1
    report("condor signal, from its cache", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)


SHAPES = {
    "all are similar": lambda number: {},
    "only the oldest are": lambda number: {"owner": f"u{number % 50}", "cmd": f"/u{number % 50}/fit.sh"},
    "others run the same": lambda number: {"owner": f"u{number % 50}"},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_prompt_on_100_000_jobs(benchmark, report, monkeypatch, tmp_path, shape):
    """Synthetic ads of 120 attributes, which make 300 MB."""
    pool.need_programs()
    pool.configure(monkeypatch, tmp_path)
    Path("job.sub").write_text(pool.SUBMIT_FILE)
    others = "".join(f"OtherAttribute{number} = {number * 321}\n" for number in range(105))
    with (tmp_path / "history").open("w") as stream:
        for number in range(100_000):
            stream.write(others + pool.finished(number, **(SHAPES[shape](number) if number >= 20 else {})))
    times = []

    def until_the_prompt():
        began = time.perf_counter()
        with pool.Terminal("job.sub", "-dry-run", "job.ad") as terminal:
            terminal.watch("Enter submits now")
            times.append(time.perf_counter() - began)
        assert "last 20 successful jobs" in terminal.screen

    benchmark.pedantic(until_the_prompt, rounds=5)
    (tmp_path / "history").unlink()
    seconds = statistics.median(times)
    report(f"condor submit, 100,000 jobs, {shape}", f"{seconds:.2f} s", "1 s", seconds <= 1)
