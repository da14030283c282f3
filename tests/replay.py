"""Plays the scheduler's side of a Batsim recording, and compares what an engine makes of it."""

import gzip
import json

import pandas as pd
import pytest

from carbonplug import ProtocolOptions
from carbonplug.simgrid import available
from tests.support import RECORDINGS

SECONDS = 1e-5
ENERGY = 1e-6
CASES = sorted(case.parent.name for case in RECORDINGS.glob("*/case.json"))
NEED_SIMGRID = ("network", "sharing")

needs_simgrid = pytest.mark.skipif(not available(), reason="SimGrid is not installed")


class Recording:
    def __init__(self, case):
        self.folder = RECORDINGS / case
        self.arguments = json.loads((self.folder / "case.json").read_text())["batsim_args"]
        with gzip.open(self.folder / "messages.jsonl.gz") as lines:
            self.exchanges = [json.loads(line) for line in lines]
        self.latency = 1e-4 if case == "network" else 0.0
        """In Batsim, the news of a job's end crosses the network: in `network`, two links of 50 us."""
        self.heard = []
        self._answered = 0
        self._needed = 0

    @property
    def inputs(self):
        events = self.folder / "events.txt" if "--events" in self.arguments else None
        return {
            "platform": self.folder / "platform.xml",
            "workload": self.folder / "workload.json",
            "events": events,
        }

    @property
    def options(self):
        flags = ProtocolOptions.__dataclass_fields__
        return ProtocolOptions(
            **{flag: True for flag in flags if f"--{flag.replace('_', '-')}" in self.arguments}
        )

    def exchange(self, message):
        """Answer every recorded message whose events have all been heard, however they are grouped."""
        self.heard += message["events"]
        reply = {"now": message["now"], "events": []}
        for recorded in self.exchanges[self._answered :]:
            if self._needed + len(recorded["batsim"]["events"]) > len(self.heard):
                break
            self._needed += len(recorded["batsim"]["events"])
            self._answered += 1
            reply["now"] = max(reply["now"], recorded["scheduler"]["now"])
            reply["events"] += recorded["scheduler"]["events"]
        return reply

    def check_messages(self):
        expected = [event for recorded in self.exchanges for event in recorded["batsim"]["events"]]
        for ours, theirs in zip(self.heard, expected, strict=True):
            if theirs["type"] == "SIMULATION_BEGINS":
                ours["data"]["workloads"] = theirs["data"]["workloads"]  # paths
                del ours["data"]["config"]["carbonplug"]
                if not self.options.enable_dynamic_jobs:  # see ProtocolOptions
                    ours["data"]["config"]["dynamic-jobs-acknowledged"] = False
            assert ours["type"] == theirs["type"], (ours, theirs)
            late = self.latency if ours["type"] == "JOB_COMPLETED" else 0.0
            assert ours["timestamp"] + late == pytest.approx(theirs["timestamp"], abs=SECONDS, rel=0)
            assert ours["data"] == _approximately(theirs["data"])

    def check_outputs(self, prefix, energy=ENERGY):
        def both(name):
            return pd.read_csv(f"{prefix}_{name}.csv"), pd.read_csv(self.folder / f"out_{name}.csv")

        check_jobs(*both("jobs"), energy)

        ours, theirs = both("consumed_energy")
        same(ours, theirs, ["time"], atol=SECONDS)
        same(ours, theirs, ["energy"], rtol=energy, atol=1e-3)
        same(ours, theirs, ["event_type", "wattmin"])
        lasting = theirs.time.diff() > 0.1  # over shorter spans Batsim's mean power is rounding noise
        same(ours[lasting], theirs[lasting], ["epower"], rtol=max(1e-5, 100 * energy))

        for name in ("machine_states", "pstate_changes"):
            ours, theirs = both(name)
            same(ours, theirs, ["time"], rtol=1e-5, atol=SECONDS)  # Batsim writes six digits
            same(ours, theirs, theirs.columns.drop("time"))

        ours, theirs = both("schedule")
        assert list(ours.columns) == list(theirs.columns)
        theirs["consumed_joules"] = theirs.consumed_joules.clip(0)  # negative when no job finishes
        same(ours, theirs, ["consumed_joules"], rtol=energy)
        figures = theirs.columns.drop(
            ["batsim_version", "scheduling_time", "simulation_time", "consumed_joules"]
        )
        same(ours, theirs, figures, rtol=1e-6, atol=SECONDS)


def check_jobs(ours, theirs, energy=ENERGY):
    assert list(ours.columns[: len(theirs.columns)]) == list(theirs.columns)
    ours, theirs = (
        table.sort_values(["workload_name", "job_id"], ignore_index=True) for table in (ours, theirs)
    )
    same(ours, theirs, theirs.columns.drop(["consumed_energy", "stretch"]), atol=SECONDS)
    same(ours, theirs, ["stretch"], rtol=1e-5)
    same(ours, theirs, ["consumed_energy"], rtol=energy)


def same(ours, theirs, columns, rtol=0.0, atol=0.0):
    tolerances = {"check_exact": False, "rtol": rtol, "atol": atol, "check_dtype": False}
    pd.testing.assert_frame_equal(ours[list(columns)], theirs[list(columns)], **tolerances)


def _approximately(value):
    if isinstance(value, dict):
        return {key: _approximately(each) for key, each in value.items()}
    return pytest.approx(value, rel=ENERGY, abs=1e-6) if isinstance(value, float) else value
