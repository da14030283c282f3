"""A run's summary as a few lines for people."""

from carbonplug.model.units import JOULES_PER_KWH, format_duration
from carbonplug.results.summary import Summary


def figure(value: float) -> str:
    """At least four significant digits, and no exponent for a large value."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def mass(grams: float) -> str:
    return f"{figure(grams / 1000)} kg" if abs(grams) >= 1000 else f"{figure(grams)} g"


def reasons(counts: dict[str, int]) -> str:
    return "; ".join(f"{count:,} ({reason})" for reason, count in counts.items())


def start_sentence(summary: Summary) -> str:
    return f"Second 0 is {summary.start} ({summary.start_reason})."


def describe(summary: Summary) -> str:
    kwh = summary.energy_joules / JOULES_PER_KWH
    waits = {
        "mean": summary.mean_wait_seconds,
        "median": summary.median_wait_seconds,
        "max": summary.max_wait_seconds,
    }
    fates = {
        "successful": summary.jobs_successful,
        "failed": summary.jobs_failed,
        "timed out": summary.jobs_timed_out,
        "killed": summary.jobs_killed,
        "rejected": summary.jobs_rejected,
        "unfinished": summary.jobs_unfinished,
    }
    requests = {"outran their request": summary.jobs_outran_request, "had none": summary.jobs_without_request}
    lines = [
        (
            "Carbon",
            f"{mass(summary.carbon_grams)} CO2e"
            + (f", at {figure(summary.carbon_grams / kwh)} g/kWh" if kwh else ""),
        ),
        ("Energy", f"{figure(kwh)} kWh"),
        *_footprint(summary),
        ("Wait", ", ".join(f"{name} {format_duration(seconds)}" for name, seconds in waits.items())),
        ("Utilisation", f"{summary.utilisation:.1%}"),
        ("Jobs", _counts(fates)),
        ("Walltimes", _counts(requests)),
        ("Rejected", reasons(summary.rejected_by_reason)),
        ("Skipped", reasons(summary.skipped_by_reason)),
        ("Start", f"{summary.start} ({summary.start_reason})" if summary.start else ""),
        ("Intensity", _counts({"holes were filled with the last value": summary.intensity_holes})),
        ("Policy", ", ".join(f"{name} {figure(value)}" for name, value in summary.policy_figures.items())),
        *(("Note", note) for note in summary.notes),
    ]
    title = (
        f"{summary.scheduler}: {_plural(summary.jobs, 'job')} on {_plural(summary.hosts, 'host')} "
        f"over {format_duration(summary.span_seconds)}"
    )
    return "\n".join([title, *(f"  {label:<12} {text}" for label, text in lines if text)])


def _footprint(summary: Summary) -> list[tuple[str, str]]:
    lines = []
    if summary.overhead_energy_joules is not None and summary.overhead_carbon_grams is not None:
        kwh = figure(summary.overhead_energy_joules / JOULES_PER_KWH)
        lines.append(("Overhead", f"{mass(summary.overhead_carbon_grams)} CO2e and {kwh} kWh more, by PUE"))
    if summary.embodied_carbon_grams is not None:
        lines.append(("Embodied", f"{mass(summary.embodied_carbon_grams)} CO2e more"))
    water = {"on site": summary.onsite_water_litres, "at power stations": summary.offsite_water_litres}
    used = [f"{figure(litres)} L {where}" for where, litres in water.items() if litres is not None]
    return [*lines, ("Water", ", ".join(used))]


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
