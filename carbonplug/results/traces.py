"""The tables over time: the carbon plugin's trace, and Batsim's."""

from functools import reduce

import numpy as np

from carbonplug.accounting.draws import Cost
from carbonplug.accounting.tracer import CENSUS, Counts, Mark
from carbonplug.formats.carbon_trace import carbon_trace, mean_rates
from carbonplug.formats.csv_writer import Table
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
    return {
        "time": marks.time[rows],
        "energy": tidy(joules),
        "event_type": _EVENT_TYPES[marks.kind[rows]].tolist(),
        "wattmin": tidy(marks.census("least_watts")[rows]),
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
    times, hosts, pstates = zip(*outcome.cluster.tracer.pstate_changes, strict=True)
    return {"time": np.array(times), "machine_id": list(map(str, hosts)), "new_pstate": np.array(pstates)}


def host_counts(outcome: Outcome) -> dict[str, Counts]:
    """How many hosts are in each of Batsim's states after each mark."""
    marks = outcome.marks
    counts = {state: marks.census(state).astype(np.int32) for state in CENSUS[:-1]}
    counts["computing"] = marks.computing
    counts["idle"] = len(outcome.cluster.platform) - reduce(np.add, counts.values())
    return counts
