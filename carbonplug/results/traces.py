"""The tables over time: the carbon plugin's trace, and Batsim's."""

from operator import attrgetter

import numpy as np

from carbonplug.accounting.draws import Cost
from carbonplug.accounting.tracer import Counts, Mark
from carbonplug.formats.carbon_trace import carbon_trace, mean_rates
from carbonplug.formats.csv_writer import Table
from carbonplug.model.modes import PowerState
from carbonplug.results.outcome import Outcome
from carbonplug.results.tables import tidy

_EVENT_TYPES = np.array(["s", "e", "p", "p"], object)


def carbon_footprint_table(outcome: Outcome) -> Table:
    marks, cost = outcome.marks, outcome.at_marks
    rows = (marks.kind <= Mark.PSTATE) & (marks.time <= outcome.end)
    totals = Cost(cost.joules[rows], cost.grams[rows])
    return carbon_trace(marks.time[rows], totals, _EVENT_TYPES[marks.kind[rows]].tolist())


def consumed_energy_table(outcome: Outcome) -> Table:
    marks = outcome.marks
    rows = marks.kind <= Mark.PSTATE
    joules = outcome.at_marks.joules[rows]
    least_watts = outcome.cluster.tracer.totals(attrgetter("least_watts"), outcome.moves)
    return {
        "time": marks.time[rows],
        "energy": tidy(joules),
        "event_type": _EVENT_TYPES[marks.kind[rows]].tolist(),
        "wattmin": tidy(least_watts[marks.moves[rows]]),
        "epower": tidy(mean_rates(marks.time[rows], joules)),
    }


def machine_states_table(outcome: Outcome) -> Table:
    rows = (outcome.marks.kind <= Mark.SWITCH_END) | (outcome.marks.kind == Mark.SWITCH_START)
    counts = host_counts(outcome)
    states = ("sleeping", "switching_on", "switching_off", "idle", "computing")
    return {"time": outcome.marks.time[rows]} | {
        f"nb_{state}": counts[state][rows].astype(np.int64) for state in states
    }


def pstate_changes_table(outcome: Outcome) -> Table:
    times, hosts, pstates = (outcome.cluster.tracer.pstate_changes[column::3] for column in range(3))
    return {"time": np.array(times, float), "machine_id": hosts, "new_pstate": np.array(pstates, np.int64)}


def host_counts(outcome: Outcome) -> dict[str, Counts]:
    """How many hosts are in each of Batsim's states after each mark. An unavailable one is in that alone."""
    marks, tracer = outcome.marks, outcome.cluster.tracer
    absent = tracer.absent(len(marks.time))

    def available(state: PowerState) -> Counts:
        totals = tracer.totals(lambda mode: mode.state is state, outcome.moves).astype(np.int32)
        return np.asarray(totals[marks.moves] - absent[state])

    counts = {state.name.lower(): available(state) for state in PowerState}
    counts["unavailable"], counts["computing"] = absent.sum(0, np.int32), marks.computing
    counts["idle"] = counts.pop("on") - marks.computing
    return counts
