from hypothesis import given, settings
from hypothesis import strategies as st

from carbonplug import Policy, simulate
from carbonplug.model.workload import Request
from tests import strategies
from tests.support import column, hosts, job, logged, workload


class TextbookEasy(Policy):
    """Mu'alem and Feitelson's algorithm, from scratch at every event. It counts cores."""

    def decide(self):
        cluster, queue = self.cluster, list(self.cluster.waiting)
        total = int(cluster.platform.cores.sum())

        def free():
            return total - sum(each.request.count for each in cluster.running)

        while queue and queue[0].request.count <= free():
            cluster.start(queue.pop(0))
        if not queue:
            return
        ends = [(each.start_time + each.estimate, each.request.count) for each in cluster.running]
        for shadow, _ in sorted(ends):
            extra = free() + sum(size for end, size in ends if end <= shadow) - queue[0].request.count
            if extra >= 0:
                break
        for later in queue[1:]:
            size, in_time = later.request.count, cluster.now + later.estimate <= shadow
            if size <= free() and (in_time or size <= extra):
                cluster.start(later)
                extra -= 0 if in_time else size


@settings(max_examples=300)
@given(strategies.whole_host_jobs)
def test_agrees_with_the_textbook_on_whole_hosts(jobs):
    ours, textbook = (simulate(hosts(6), workload(*jobs), each).jobs for each in ("easy", TextbookEasy))
    assert ours.equals(textbook)


core_jobs = st.builds(
    logged,
    seconds=st.integers(1, 40),
    at=st.integers(0, 100),
    request=st.builds(Request, st.integers(1, 12), st.just(1)),
    walltime=st.none() | st.integers(1, 60),
)


@settings(max_examples=300)
@given(st.lists(core_jobs, min_size=10, max_size=40), st.sampled_from([1, 4]))
def test_agrees_with_the_textbook_on_cores_and_jobs_that_outrun_their_request(jobs, cores):
    platform = hosts(12 // cores, cores=cores)
    ours, textbook = (simulate(platform, workload(*jobs), each) for each in ("easy", TextbookEasy))
    assert column(ours, "starting_time") == column(textbook, "starting_time")


def test_a_later_job_passes_if_it_ends_in_time_or_stays_out_of_the_way():
    jobs = workload(
        job(99, size=2, walltime=100),
        job(10, at=1, size=4, walltime=20),  # is promised second 100, when one of five hosts is spare
        job(500, at=2, size=2, walltime=600),  # would be in its way
        job(500, at=3, size=1, walltime=600),  # takes the spare host
        job(50, at=4, size=2, walltime=90),  # ends in time
    )
    assert column(simulate(hosts(5), jobs, "easy"), "starting_time") == [0, 99, 109, 3, 4]
    assert column(simulate(hosts(5), jobs, "fcfs"), "starting_time") == [0, 99, 109, 109, 109]


def test_a_long_job_keeps_off_the_host_that_is_promised_to_another():
    three, four, one = (Request(1, cores=cores) for cores in (3, 4, 1))
    jobs = workload(
        logged(100, request=three, walltime=100),
        logged(900, request=three, walltime=900),
        logged(10, at=1, request=four, walltime=10),
        logged(900, at=2, request=one, walltime=900),
    )
    result = simulate(hosts(2, cores=4), jobs)
    assert column(result, "starting_time") == [0, 0, 100, 2]
    assert column(result, "allocated_resources") == ["0", "1", "0", "1"]


def test_a_job_that_can_never_fit_is_rejected_and_counted():
    result = simulate(hosts(2), workload(job(10, size=3), job(10)))
    assert column(result, "final_state") == ["REJECTED", "COMPLETED_SUCCESSFULLY"]
    assert (result.summary.jobs, result.summary.jobs_rejected) == (2, 1)


def test_a_missing_request_is_estimated_from_the_users_finished_jobs():
    jobs = [logged(100, user="a"), logged(300, user="a"), logged(50, user="b")]
    jobs += [logged(7, at=200, user="a"), logged(7777, at=1000, user="b"), logged(1, at=1000, user="a")]
    result = simulate(hosts(3), workload(*jobs))
    assert [each.estimate for each in result.outcome.jobs] == [3600, 3600, 3600, 100, 50, (7 + 300) / 2]
    assert result.summary.jobs_without_request == 6


def test_a_logged_job_that_outran_its_request_still_finishes():
    summary = simulate(hosts(), workload(logged(100, walltime=10))).summary
    assert (summary.makespan_seconds, summary.jobs_successful, summary.jobs_outran_request) == (100, 1, 1)
