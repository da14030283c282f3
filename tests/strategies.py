"""Random platforms, workloads and intensity series for property tests."""

from hypothesis import strategies as st

from carbonplug.model.workload import Request
from tests.support import host_type, job, logged, mixed_hosts, sleepy_type, workload

GIB = 1 << 30

series = st.dictionaries(st.integers(1, 3000), st.integers(0, 900), max_size=8).map(
    lambda steps: {0: 250, **steps}
)

whole_host_jobs = st.lists(
    st.builds(
        job,
        seconds=st.integers(1, 400),
        at=st.integers(0, 1500),
        size=st.integers(1, 6),
        walltime=st.integers(1, 600),
    ),
    min_size=1,
    max_size=30,
)

requests = st.builds(
    Request,
    count=st.integers(1, 6),
    cores=st.sampled_from([1, 1, 2, 4, None]),
    memory_bytes=st.sampled_from([0, GIB, 3 * GIB]),
    gpus=st.sampled_from([0, 0, 0, 1]),
    one_per_host=st.booleans(),
)

mixed_jobs = st.lists(
    st.builds(
        logged,
        seconds=st.integers(1, 400),
        at=st.integers(0, 1500),
        request=requests,
        walltime=st.none() | st.integers(1, 600),
        busy_cores=st.none() | st.sampled_from([0.0, 0.5, 2.0]),
    ),
    min_size=1,
    max_size=30,
).map(lambda jobs: workload(*jobs))

_KINDS = [
    sleepy_type(cores=4, memory_bytes=8 * GIB),
    sleepy_type(cores=8, memory_bytes=8 * GIB, gpus=2),
    host_type(idle=50, epsilon=80, busy=300, speed=2.0, cores=4, wattage_off=3.0),
]
mixed_platforms = st.lists(st.sampled_from(_KINDS), min_size=1, max_size=6).map(
    lambda kinds: mixed_hosts(*kinds)
)

schedulers = st.sampled_from(["fcfs", "easy", "fcfs+shutdown", "easy+shutdown", "green-window+shutdown"])
