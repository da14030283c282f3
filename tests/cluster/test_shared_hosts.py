"""Seeded runs on crowded hosts, checked against plain arithmetic after every decision."""

import random
from collections import Counter

import pytest

from carbonplug import simulate
from carbonplug.cluster.cluster import Cluster
from carbonplug.model.platform import UNLIMITED
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Job, Request
from carbonplug.scheduling.easy import Easy
from carbonplug.scheduling.reservation import Reservation
from tests.strategies import GIB
from tests.support import column, host_type, hosts, logged, mixed_hosts, sleepy_type, workload

KINDS = [
    sleepy_type(cores=8, memory_bytes=16 * GIB, partitions=frozenset("a")),
    sleepy_type(
        cores=8, memory_bytes=32 * GIB, gpus=2, gpu_memory_bytes=16 * GIB, partitions=frozenset("ab")
    ),
    host_type(cores=4, memory_bytes=64 * GIB, wattage_off=3.0, partitions=frozenset("b")),
]
PLATFORM = mixed_hosts(*KINDS * 2)


def crowd(seed, jobs=150):
    """Each resource is the bottleneck at times. No job outruns its request."""
    pick, entries = random.Random(seed), []
    requests = [
        Request(
            count=pick.choice([1, 1, 1, 2, 5]),
            cores=pick.choice([1, 1, 2, 3, 4, None]),
            memory_bytes=pick.choice([0, 1, 3, 7, 12]) * GIB,
            gpus=pick.choice([0, 0, 0, 1]),
            gpu_memory_bytes=pick.choice([0, 0, 0, 6 * GIB]),
            one_per_host=pick.random() < 0.2,
            partition=pick.choice(["", "", "", "a", "b"]),
        )
        for _ in range(20)
    ] + [Request(20, cores=1), Request(3)]
    for _ in range(jobs):
        request, seconds = pick.choice(requests), pick.randint(1, 300)
        at = pick.randint(0, 2000) + 20_000 * pick.randint(0, 1)
        entry = Job("", at, request, seconds * pick.randint(1, 3), killed_at_walltime=False)
        entry.logged_start = at + pick.randint(0, 99)
        entry.logged_hosts = tuple(pick.sample(PLATFORM.names, pick.randint(0, 2)))
        uses = [pick.random() * request.count * each for each in (request.cores or 1, 4 * GIB, 6 * GIB)]
        entries.append((entry, Logged(seconds, uses[0], None, int(uses[1]), int(uses[2]))))
    return workload(*entries)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("added", ["", "+shutdown", "+right-size+shutdown"])
@pytest.mark.parametrize("name", ["fcfs", "easy", "first-fit", "fastest-host", "as-logged", "traffic-light"])
def test_no_resource_is_ever_over_committed(name, added, seed, monkeypatch):
    options = {"match_interval": 30 * (seed % 2)} | (
        {"flag": "green", "max_wait": 900} if "light" in name else {}
    )
    launch, peaks = Cluster.launch, Counter()

    def checked(cluster, job, placement):
        boot_seconds = launch(cluster, job, placement)
        request, parts = job.request, dict(placement.parts)
        asked = request.cores, request.memory_bytes, request.gpus, request.gpu_memory_bytes
        units = 0
        for host in placement.hosts:
            kind = PLATFORM[host].type
            own = parts.get(host, kind.resources)
            here = own.cores // request.cores if request.cores else 1
            units += here
            assert all(held >= here * (each or 0) for held, each in zip(own, asked, strict=True))
            assert request.partition in {"", *kind.partitions}
            assert kind.gpus or not request.gpu_memory_bytes
            present = [other.placement for other in (*cluster.running, *cluster.booting)]
            held = [dict(each.parts).get(host, kind.resources) for each in present if host in each.hosts]
            for resource, capacity in enumerate(kind.resources):
                total = sum(list(each)[resource] for each in held)
                assert total <= capacity
                if len(held) > 1 and 0 < capacity < UNLIMITED:
                    peaks[resource] = max(peaks[resource], total / capacity)
        assert units == request.count == (placement.hosts.size if request.one_per_host else units)
        return boot_seconds

    monkeypatch.setattr(Cluster, "launch", checked)
    series = {1000 * step: 100 + 400 * (step % 2) for step in range(99)}
    summary = simulate(PLATFORM, crowd(seed), name + added, options, intensity=series).summary
    assert summary.jobs_successful + summary.jobs_rejected == summary.jobs
    assert peaks[0] == 1 and peaks[1] > 0.5


class Audited(Easy):
    def begin(self):
        super().begin()
        self.promises = {}

    def decide(self):
        super().decide()
        if head := self._head:
            pool, kept = self.cluster.pool, self._reservation or self._reserve(self._head)
            fresh = Reservation(kept.demand, pool, self._by_end())
            assert (kept.time, kept.spare) == (fresh.time, fresh.spare)
            assert fresh.time <= self.promises.get(head, fresh.time)
            self.promises[head] = fresh.time
            for job in self.cluster.waiting:
                assert not (self.cluster.fits(job) and job.estimate <= fresh.time - self.cluster.now)


@pytest.mark.parametrize("seed", range(25))
def test_easy_keeps_its_promise_and_starts_every_job_that_ends_in_time(seed):
    policy = Audited()
    simulate(PLATFORM, crowd(seed), policy)
    assert policy.promises
    assert all(job.start_time <= time for job, time in policy.promises.items())


def test_a_large_job_fills_idle_hosts_and_puts_the_rest_where_it_fits_best():
    jobs = workload(*(logged(9, request=Request(count, cores=1)) for count in (5, 6, 18)))
    result = simulate(hosts(5, cores=8), jobs)
    assert column(result, "allocated_resources") == ["0", "0-1", "1-3"]


def test_a_job_that_asks_only_for_gpu_memory_needs_a_host_with_a_gpu():
    jobs = workload(logged(9, request=Request(1, cores=1, gpu_memory_bytes=GIB)))
    assert column(simulate(PLATFORM, jobs), "allocated_resources") == ["1"]
