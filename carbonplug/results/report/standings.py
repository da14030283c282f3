"""Runs over one horizon, each measured against the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from carbonplug.model.units import DAY, HOUR, format_duration
from carbonplug.results.report.timeline import Timeline
from carbonplug.results.summary import Summary
from carbonplug.results.text import figure, mass, reasons

_SAME = 1e-9
"""Carbon that differs by less than this share is rounding."""


class Entry(NamedTuple):
    label: str
    summary: Summary
    timeline: Timeline


@dataclass(frozen=True)
class Standings:
    entries: Sequence[Entry]
    bound_grams: float | None = None
    """The least that any schedule of the same jobs could emit."""
    title: str = ""

    @property
    def baseline(self) -> Entry:
        return self.entries[0]

    @property
    def summaries(self) -> list[Summary]:
        return [entry.summary for entry in self.entries]

    def saved_grams(self, entry: Entry) -> float:
        before = self.baseline.summary.carbon_grams
        saved = before - entry.summary.carbon_grams
        return saved if abs(saved) > _SAME * before else 0.0

    def saved_share(self, entry: Entry) -> float:
        before = self.baseline.summary.carbon_grams
        return self.saved_grams(entry) / before if before else 0.0

    def added_wait(self, entry: Entry) -> float:
        return entry.summary.mean_wait_seconds - self.baseline.summary.mean_wait_seconds

    def jobs_short(self, entry: Entry) -> int:
        """How many fewer jobs it brings to a successful end than the run with the most."""
        return max(each.summary.jobs_successful for each in self.entries) - entry.summary.jobs_successful

    @property
    def possible_grams(self) -> float | None:
        """The most that could be saved, if there is a bound and the baseline does all the work."""
        before = self.baseline.summary.carbon_grams
        if self.bound_grams is None or self.jobs_short(self.baseline):
            return None
        return before - self.bound_grams if before - self.bound_grams > 1e-6 * before else None

    def share_of_possible(self, entry: Entry) -> float | None:
        possible = self.possible_grams
        return self.saved_grams(entry) / possible if possible and not self.jobs_short(entry) else None

    @property
    def best(self) -> Entry:
        """The lowest emitter besides the baseline. One that leaves jobs undone comes after all that don't."""
        done = self.baseline.summary.jobs_successful
        return min(
            self.entries[1:] or self.entries,
            key=lambda entry: (entry.summary.jobs_successful < done, entry.summary.carbon_grams),
        )

    def answer(self) -> str:
        base, best = self.baseline, self.best
        if len(self.entries) == 1:
            return (
                f"Under {base.label}, the platform emits {weight(base.summary.carbon_grams)} CO2e in "
                f"{format_duration(base.summary.span_seconds)}, and jobs wait "
                f"{format_duration(base.summary.mean_wait_seconds)} on average."
            )
        saved, wait = self.saved_grams(best), self.added_wait(best)
        change = (
            f"{percent(abs(self.saved_share(best)))} ({weight(abs(saved))}) {'less' if saved > 0 else 'more'}"
        )
        carbon = f"{change} CO2e than {base.label}" if saved else f"as much as {base.label}"
        length = f"{abs(wait) / HOUR:.1f} h" if HOUR <= abs(wait) < DAY else format_duration(abs(wait))
        delay = f"{length} {'longer' if wait > 0 else 'less'}"
        waiting = f"jobs wait {delay if abs(wait) > 1e-6 else 'as long'} on average"
        left, left_before = best.summary.jobs_unfinished, base.summary.jobs_unfinished
        if left != left_before:  # their waits are those of other jobs
            waiting = f"leaves {left:,} jobs unfinished, not {left_before:,}"
        return f"{best.label} emits {carbon}, and {waiting}."

    def caveats(self) -> list[str]:
        """What nobody should read the answer without."""
        caveats = []
        least = min(self.summaries, key=lambda summary: summary.jobs_rejected)
        if least.jobs_rejected:
            caveats.append(
                f"{least.jobs_rejected:,} of {least.jobs:,} jobs are rejected, and cost nothing here: "
                f"{reasons(least.rejected_by_reason)}."
            )
        if least.jobs_skipped:
            caveats.append(
                f"Rows of the log that cannot run are left out: {reasons(least.skipped_by_reason)}."
            )
        for entry in self.entries:
            if short := self.jobs_short(entry):
                most = short + entry.summary.jobs_successful
                caveats.append(
                    f"{entry.label} completes {most - short:,} jobs where another policy completes {most:,}, "
                    "so its carbon is for less work."
                )
        for forecast in dict.fromkeys(map(forecast_of, self.entries)):
            if forecast:
                users = [entry.label for entry in self.entries if forecast_of(entry) == forecast]
                who = "Schedulers" if len(users) == len(self.entries) else ", ".join(users)
                remark = ": no real scheduler knows the future" if forecast == "perfect" else ", not history"
                caveats.append(f'{who} had the forecast "{forecast}"{remark}.')
        if any(summary.jobs_unfinished for summary in self.summaries):
            caveats.append("Jobs are unfinished at the end. The waits leave out those that had not started.")
        return caveats


def forecast_of(entry: Entry) -> str:
    """Nothing for the default, which uses only the past."""
    forecast = str(entry.summary.settings.get("forecast", "history"))
    return {"history": "", "perfect": "perfect"}.get(forecast.lower(), forecast)


def weight(grams: float) -> str:
    """In tonnes from where the table changes to them."""
    return f"{figure(grams / 1e6)} t" if grams >= 1e7 else mass(grams)


def percent(share: float) -> str:
    return f"{share:.1%}" if abs(share) >= 0.001 or not share else f"{share * 100:.2g}%"
