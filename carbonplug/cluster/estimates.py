"""Run times to plan with, for jobs that ask for none."""

from carbonplug.model.units import HOUR
from carbonplug.model.workload import Job


class Estimates:
    """The mean of the user's last two finished jobs, else of anyone's last two, else an hour."""

    def __init__(self) -> None:
        self.finished: list[Job] = []
        """Jobs that have ended since the last guess."""
        self._by_user: dict[str, tuple[float, float]] = {}
        self._anyone: tuple[float, float] | None = None

    def guess(self, job: Job) -> float:
        for earlier in self.finished:
            seconds = (earlier.finish_time or 0.0) - (earlier.start_time or 0.0)
            own = self._by_user.get(earlier.user)
            self._by_user[earlier.user] = own[1] if own else seconds, seconds
            self._anyone = self._anyone[1] if self._anyone else seconds, seconds
        self.finished.clear()
        recent = self._by_user.get(job.user, self._anyone)
        return max(1.0, (recent[0] + recent[1]) / 2) if recent else HOUR
