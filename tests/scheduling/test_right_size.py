import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from carbonplug import InputError, simulate
from carbonplug.cluster.sizing import Size, Sizer, Use, size_for
from carbonplug.model.workload import Request
from tests import strategies
from tests.strategies import GIB
from tests.support import ROOT, column, hosts, logged, workload

ASKED = Request(1, cores=1, memory_bytes=16 * GIB)


def using(gib, at=0, request=ASKED, **more):
    entry, profile = logged(100, at, request, **more)
    return entry, replace(profile, peak_memory_bytes=None if gib is None else int(gib * GIB))


def run(*jobs, scheduler="easy+right-size", **options):
    return simulate(hosts(1, cores=4, memory_bytes=16 * GIB), workload(*jobs), scheduler, options)


def gib(result):
    return [job.request.memory_bytes / GIB for job in result.outcome.jobs]


def past():
    return [using(2), using(2.5), using(1)]


def test_requests_shrink_to_the_most_that_similar_jobs_used_plus_the_margin():
    result = run(*past(), *(using(2, at=1000) for _ in range(4)))
    assert gib(result) == [16] * 3 + [2.5 * 1.2] * 4
    assert column(result, "starting_time") == [0, 100, 200] + [1000] * 4
    assert result.summary.policy_figures == {"jobs_shrunk": 4, "jobs_resubmitted": 0, "lost_core_seconds": 0}


def test_only_jobs_that_have_finished_count():
    assert gib(run(*past(), using(2, at=299), using(2, at=300)))[3:] == [16, 3]


@pytest.mark.parametrize("other", [{"user": "b"}, {"kind": "b"}, {"request": replace(ASKED, cores=2)}])
def test_another_user_name_or_request_is_not_similar(other):
    assert gib(run(*past(), using(2, at=1000, **other)))[3] == 16


def test_a_job_that_outgrows_its_request_runs_twice_and_counts_once():
    result = run(*past(), using(5, at=1000), using(2, at=2000))
    summary, failed = result.summary, result.jobs.iloc[3]
    assert (summary.jobs, summary.jobs_successful, summary.jobs_failed) == (5, 5, 0)
    assert (failed.waiting_time, failed.execution_time) == (100, 100)
    assert failed.attributed_energy == 2 * 100 * 200 / 4
    assert summary.energy_joules == 2100 * 100 + 6 * 100 * 100 / 4
    assert summary.policy_figures == {"jobs_shrunk": 2, "jobs_resubmitted": 1, "lost_core_seconds": 100}
    assert "1 of 5 jobs outgrew" in summary.notes[0]
    assert gib(result)[3:] == [16, 5 * 1.2]


def test_use_beyond_the_original_request_is_no_failure():
    result = run(using(20, request=replace(ASKED, cores=4), busy_cores=1.0), sizing="perfect")
    assert result.outcome.jobs[0].request == ASKED
    assert result.summary.policy_figures["jobs_resubmitted"] == 0


def test_perfect_sizing_shrinks_each_unit_and_keeps_their_number_and_gpus():
    entry, profile = using(4, request=Request(2, 8, 8 * GIB, 1, 8 * GIB), busy_cores=5.0)
    jobs = workload((entry, replace(profile, peak_gpu_memory_bytes=2 * GIB - 5)))
    result = simulate(hosts(cores=16, gpus=2), jobs, "easy+right-size", {"sizing": "perfect"})
    assert result.outcome.jobs[0].request == Request(2, 3, 2 * GIB, 1, GIB)
    assert result.summary.energy_joules == 100 * (100 + 100 * 5 / 16)
    assert "in advance" in result.summary.notes[0]


def test_what_the_log_did_not_measure_stays_as_asked():
    assert gib(run(*past(), using(None, at=1000)))[3] == 16
    assert "does not say" in run(using(None)).summary.notes[0]


def test_as_logged_keeps_its_starts_and_a_failed_job_follows_at_once():
    jobs = *past(), using(2, at=900, logged_start=1000), using(5, at=900, logged_start=2000)
    result = run(*jobs, scheduler="as-logged+right-size")
    assert column(result, "starting_time")[3:] == [1000, 2100]


def test_a_resubmitted_job_is_not_held_again():
    jobs = workload(*past(), using(5, at=7200, light=2))
    platform, dirtier = hosts(memory_bytes=16 * GIB), {0: 100, 3600: 900}
    result = simulate(platform, jobs, "traffic-light+right-size", {"max_wait": 500}, intensity=dirtier)
    assert column(result, "starting_time")[3] == 7200 + 500 + 100


@pytest.mark.parametrize(
    ("options", "message"), [({"margin": 20}, "0.2 for 20 %"), ({"sizing": "x"}, "perfect")]
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)


def test_the_rule_forgets_old_jobs_and_never_advises_more_than_was_asked():
    sizer, asked = Sizer(margin=0.5, recent_jobs=2, least_jobs=1), Size(8, 4 * GIB, GIB)
    for use in (Use(8, GIB), Use(2, GIB), Use(1, 3 * GIB)):
        sizer.record("a", asked, use)
    assert sizer.advise("a", asked) == Size(3, 4 * GIB, GIB)


def test_memory_is_rounded_up_to_128_mib_or_by_at_most_a_sixteenth():
    assert size_for(Use(0, 33 * GIB, 1), Size(4, 64 * GIB, GIB)) == Size(1, 34 * GIB, GIB // 8)


def test_the_rule_imports_nothing_heavy():
    program = "import sys, carbonplug.cluster.sizing; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@given(
    st.lists(st.tuples(st.integers(0, 2000), st.integers(1, 20)), min_size=8, max_size=30),
    strategies.schedulers,
)
def test_every_job_ends_with_enough_and_the_failed_runs_are_paid_for(uses, scheduler):
    platform = hosts(2, cores=4, memory_bytes=16 * GIB, wattage_off=0.0)
    jobs = workload(*(using(size, at) for at, size in uses))
    result = simulate(platform, jobs, scheduler + "+right-size", {"margin": 0})
    assert result.summary.jobs_successful == len(uses)
    for size, profile in zip(gib(result), jobs.profiles, strict=True):
        assert min(16, profile.peak_memory_bytes / GIB) <= size <= 16
    runs = len(uses) + result.summary.policy_figures["jobs_resubmitted"]
    assert result.jobs.attributed_energy.sum() == pytest.approx(runs * 100 * 200 / 4)


def test_the_example_in_the_manual_runs():
    exec((ROOT / "docs" / "twin.md").read_text().split("```python")[1].split("```")[0], {})
