"""Workflows as whole processes, on a synthetic DAX."""

import random

import pytest

from carbonplug.formats.platform.reader import read_platform
from carbonplug.formats.platform.template import platform_xml


@pytest.mark.parametrize("count", [1_000, 10_000])
@pytest.mark.parametrize("scheduler", ["first-fit+shutdown", "augur+shutdown"])
def test_workflow(command, tmp_path, scheduler, count):
    """Ten layers on 8 hosts of 32 cores. Each task has two parents, and is up to 30 % off its prediction."""
    chance, width = random.Random(1), count // 10
    platform, flow, predictions = (tmp_path / name for name in ("p.xml", "w.dax", "predicted.csv"))
    platform.write_text(platform_xml(8, cores=32))
    lines = ["<adag>"]
    for number in range(count):
        layer = number // width
        seconds = 100 * (1 + layer) * chance.uniform(0.7, 1.3)
        lines.append(f'<job id="t{number}" name="k{layer}" runtime="{seconds}" num_procs="{1 + layer % 4}"/>')
        for parent in chance.sample(range((layer - 1) * width, layer * width), 2) if layer else ():
            lines.append(f'<child ref="t{number}"><parent ref="t{parent}"/></child>')
    flow.write_text("\n".join([*lines, "</adag>"]))
    host = read_platform(platform)[0].type.zones[-1]
    rows = (f"k{layer},{host},{100 * (1 + layer)}" for layer in range(10))
    predictions.write_text("\n".join(["task,node,runtime_seconds", *rows]))
    options = ("-o", f"predictions={predictions}") if scheduler.startswith("augur") else ()
    command("run", "-p", platform, "-w", flow, "-s", scheduler, *options, "-e", tmp_path / "out")
    assert len((tmp_path / "out_jobs.csv").read_text().splitlines()) == count + 1
