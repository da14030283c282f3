"""Shrinks requests to what jobs really use."""

from carbonplug.cluster.policy import Layer, Policy, notes_of
from carbonplug.cluster.resizer import size_of
from carbonplug.cluster.sizing import Sizer, Use, size_for
from carbonplug.errors import InputError
from carbonplug.model.workload import Job, JobState

_LARGEST_MARGIN = 4


class RightSize(Layer):
    """Shrinks the cores, memory and GPU memory of each unit of a job when it is submitted.

    `sizing="history"` goes by the user's similar jobs that have finished. "perfect" knows the job's own use.
    """

    def __init__(self, inner: Policy, sizing: str = "history", margin: float = 0.2) -> None:
        super().__init__(inner)
        if sizing not in ("history", "perfect"):
            raise InputError(f'the option sizing is "{sizing}". Give history or perfect.')
        if not 0 <= margin <= _LARGEST_MARGIN:
            raise InputError(
                f"the option margin is {margin:g}. Give 0 to {_LARGEST_MARGIN}, such as 0.2 for 20 %."
            )
        self.perfect, self.margin = sizing == "perfect", margin

    def begin(self) -> None:
        self._sizer = Sizer(self.margin)
        self._newest = -1

    def submitted(self, job: Job) -> None:
        resizer, is_new = self.cluster.resizer, job.index > self._newest
        if is_new and job.request.cores:
            self._newest, asked = job.index, size_of(job.request)
            if self.perfect:
                resizer.shrink(job, size_for(resizer.use_of(job), asked))
            elif (size := self._sizer.advise(_likeness(job), asked)) != asked:
                resizer.shrink(job, size)
        self.inner.submitted(job)

    def finished(self, job: Job) -> None:
        if not self.perfect and job.state is JobState.COMPLETED and job.request.cores:
            resizer = self.cluster.resizer
            asked = size_of(resizer.asked.get(job, job.request))
            self._sizer.record(_likeness(job), asked, resizer.use_of(job))
        self.inner.finished(job)

    def figures(self) -> dict[str, float]:
        resizer = self.cluster.resizer
        return self.inner.figures() | {
            "jobs_shrunk": resizer.shrunk,
            "jobs_resubmitted": resizer.resubmitted,
            "lost_core_seconds": resizer.lost_core_seconds,
        }

    def notes(self) -> list[str]:
        resizer, jobs, notes = self.cluster.resizer, self.cluster.jobs, []
        if self.perfect:
            notes.append("Perfect sizing knows each job's use in advance, which no real scheduler does.")
        if resizer.resubmitted:
            notes.append(
                f"{resizer.resubmitted:,} of {len(jobs):,} jobs outgrew a shrunken request and ran again. "
                "Their energy and their wait include the whole failed run."
            )
        if jobs and all(resizer.use_of(job) == Use() for job in jobs):
            notes.append("The workload does not say what its jobs really used, so no request was shrunk.")
        return notes_of(self.inner) + notes


def _likeness(job: Job) -> tuple[object, ...]:
    return job.user, job.kind, job.request.count, job.request.gpus
