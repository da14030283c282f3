import os

import pytest

from carbonplug import read_platform
from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.workflows.nodes import Node
from carbonplug.prediction import power_line
from carbonplug.prediction.hosts import nodes_platform_xml
from carbonplug.prediction.node_profiler import profile_node
from carbonplug.prediction.power_line import measure_sweep, read_sweep
from carbonplug.prediction.programs import Finished


def test_a_missing_program_names_its_package(tmp_path, monkeypatch):
    for name in ("sysbench", "fio"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CarbonplugError, match="apt install 7zip"):
        profile_node()


def test_one_wattage_alone_makes_no_power_line():
    with pytest.raises(InputError, match="both the idle and the busy"):
        profile_node(idle_watts=50)


def test_a_sweep_gives_its_least_squares_line(tmp_path):
    (tmp_path / "sweep.csv").write_text("load,watts\n0,50\n50,110\n100,140\n")
    assert read_sweep(tmp_path / "sweep.csv")[:3] == pytest.approx((55, 0.9, None))


@pytest.mark.parametrize("rows", ["0,50\n0.5,60\n1,70", "0,70\n100,50", "0,50\n400,70"])
def test_a_sweep_that_cannot_be_right_is_refused(tmp_path, rows):
    (tmp_path / "sweep.csv").write_text(f"load,watts\n{rows}\n")
    with pytest.raises(InputError):
        read_sweep(tmp_path / "sweep.csv")


def test_a_turbostress_sweep_gives_the_published_line(shared):
    line = read_sweep(
        shared / "data/workflows/tasks-across-nodes/power-readings/gpg13/gpg13-performance-1.csv"
    )
    assert line[:2] == pytest.approx((61.04, 0.7379), rel=0.02)


def test_rapl_counters_are_summed_across_wraps(tmp_path, monkeypatch):
    """A simulated machine of two packages, each at 20 W and 5 W for each busy thread, with 3 W of memory."""
    zones = {"0": "package-0", "1": "package-1", "0:0": "core", "0:1": "dram", "2": "psys"}
    clock = [0.0]
    for number, name in zones.items():
        (zone := tmp_path / f"intel-rapl:{number}").mkdir()
        for file, text in {"name": name, "energy_uj": 0, "max_energy_range_uj": 10**8}.items():
            (zone / file).write_text(f"{text}\n")

    def spend(threads):
        clock[0] += 1
        for number, name in zones.items():
            counter = tmp_path / f"intel-rapl:{number}/energy_uj"
            joules = 3 if name == "dram" else 20 + 5 * threads
            counter.write_text(str((int(counter.read_text()) + joules * 10**6) % 10**8))
        return Finished(1, threads, "")

    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    monkeypatch.setattr(power_line.time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(power_line.time, "sleep", lambda _: spend(0))
    monkeypatch.setattr(power_line, "run_program", lambda command: spend(int(command[2].split("=")[1])))
    assert measure_sweep("sysbench", 1, tmp_path) == pytest.approx((40, 0.4, 3, "RAPL"))
    assert measure_sweep("sysbench", 1, tmp_path / "absent") is None


NODES = [Node("old <1>", 50, 50, 4, 2**33, 40, 0.5), Node("control", 100, 100, 8, None, 60, 1)]


def test_nodes_become_hosts(tmp_path):
    (tmp_path / "p.xml").write_text(nodes_platform_xml(NODES, {"old <1>": 2, "control": 1}))
    hosts = {
        kind.properties["node"]: (
            len(names),
            kind.cores,
            kind.speeds[0],
            tuple(kind.wattages[0]),
            kind.intensity,
        )
        for kind, names in read_platform(tmp_path / "p.xml").members.items()
    }
    assert hosts == {"old <1>": (2, 4, 5e8, (40, 40, 90), None), "control": (1, 8, 1e9, (60, 60, 160), None)}


def test_a_node_without_a_power_line_is_no_host():
    with pytest.raises(InputError, match="no power line"):
        nodes_platform_xml([Node("a", 1, 1)])
