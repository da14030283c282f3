"""An example of a policy of your own: short jobs first, and large jobs only while the grid is clean.

carbonplug run -p PLATFORM -w WORKLOAD --scheduler schedulers/cleanHours.py -o limit=250
pybatsim schedulers/cleanHours.py -o '{"limit": 250}'
"""

from carbonplug import Policy, PolicyScheduler, Seconds


class ShortFirstWhileClean(Policy):
    # Arguments are options: -o limit=250 -o max_wait=6h
    def __init__(self, limit: float = 300, large: int = 4, max_wait: Seconds = 12 * 3600) -> None:
        self.limit, self.large, self.max_wait = limit, large, max_wait
        self.next_look = 0.0

    # Called whenever something has happened.
    def decide(self) -> None:
        cluster = self.cluster
        dirty = cluster.intensity() > self.limit
        for job in sorted(cluster.waiting, key=lambda job: job.estimate):
            held = dirty and job.request.count >= self.large and cluster.now < job.submit_time + self.max_wait
            if not held and cluster.fits(job):
                cluster.start(job)
            elif held and self.next_look <= cluster.now:
                self.next_look = cluster.now + 900
                cluster.wake_at(self.next_look)  # a change of intensity is no event, so look again


# Only pybatsim's launcher needs this. It looks for the class that is named like the file.
class CleanHours(PolicyScheduler):
    wrapped_policy = ShortFirstWhileClean
    needs_platform = False  # it reads no speeds, so what Batsim tells of the hosts is enough
