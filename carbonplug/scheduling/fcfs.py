"""First come, first served."""

from collections import deque

from carbonplug.cluster.policy import Policy
from carbonplug.model.workload import Job


class Fcfs(Policy):
    """Starts jobs strictly in order, on the lowest-numbered free hosts."""

    def begin(self) -> None:
        self._queue: deque[Job] = deque()

    def submitted(self, job: Job) -> None:
        self._queue.append(job)

    def decide(self) -> None:
        pool, queue = self.cluster.pool, self._queue
        while queue and (placement := pool.find(pool.demands[queue[0].request])):
            self.cluster.launch(queue.popleft(), placement)
