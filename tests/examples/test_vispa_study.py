"""The study shows the findings of the VISPA paper."""

import runpy

import pytest

from carbonplug import read_platform
from carbonplug.cluster.demand import Demands
from carbonplug.model.workload import Request
from tests.support import ROOT

STUDY = runpy.run_path(str(ROOT / "examples" / "vispa_study.py"))


@pytest.fixture(scope="module")
def busy():
    return STUDY["busy_day"]()


@pytest.fixture(scope="module")
def quiet():
    return STUDY["quiet_days"]()


def test_the_packing_factor_is_the_papers():
    demands, use = Demands(read_platform(STUDY["PLATFORM"]), []), STUDY["USE"]
    asked = demands[STUDY["REQUEST"]]
    needed = demands[Request(2, 1, use["peak_memory_bytes"], 0, use["peak_gpu_memory_bytes"])]
    factors = set()
    for kind in demands.platform.types:
        as_asked = min(have // need for have, need in zip(kind.resources, asked.unit, strict=True) if need)
        factors.add(needed.units_in(kind.resources) / as_asked)
    assert factors == {2.2, 4}


def test_all_jobs_end_within_the_day_in_all_eight_runs(busy):
    assert busy.jobs_unfinished.tolist() == [0] * 8


def test_the_baseline_wait_is_that_of_64_jobs_at_a_time(busy):
    assert busy.median_wait_minutes["none"] == 1000 // (8 * 3 + 4 * 10) * 15


def test_right_sizing_cuts_the_wait_but_runs_more_jobs_on_red(busy):
    assert 2.2 <= busy.median_wait_minutes["none"] / busy.median_wait_minutes["A"] <= 4
    assert busy.carbon_kg["A"] > busy.carbon_kg["none"]


def test_shutdown_cuts_energy_and_hardly_changes_the_wait(busy):
    assert busy.energy_kwh["B"] < 0.9 * busy.energy_kwh["none"]
    assert busy.median_wait_minutes["B"] == pytest.approx(busy.median_wait_minutes["none"], abs=1)


def test_the_light_cuts_carbon_at_the_same_energy_and_adds_90_minutes(busy):
    assert busy.carbon_kg["C"] < 0.95 * busy.carbon_kg["none"]
    assert busy.energy_kwh["C"] == pytest.approx(busy.energy_kwh["none"], rel=0.01)
    assert busy.median_wait_minutes["C"] - busy.median_wait_minutes["none"] == pytest.approx(90, abs=5)


def test_all_three_together_emit_least_and_wait_less_than_the_baseline(busy):
    assert busy.carbon_kg.idxmin() == "A+B+C"
    assert busy.median_wait_minutes["A+B+C"] < busy.median_wait_minutes["none"]


def test_the_manual_gives_these_figures(busy, quiet):
    for name in busy.index:
        cells = (
            f"{wait:.0f} | {kwh:.1f} | {kg:.1f}" for wait, kwh, kg, *_ in (busy.loc[name], quiet.loc[name])
        )
        assert f"| {name} | {' | '.join(cells)} |" in (ROOT / "docs" / "twin.md").read_text()


def test_on_an_idle_cluster_shutdown_is_by_far_the_strongest_measure(quiet):
    saved = quiet.carbon_kg["none"] - quiet.carbon_kg
    assert quiet.hosts_unused_percent["none"] == pytest.approx(90, abs=2)
    assert saved["B"] > 10 * max(saved["A"], saved["C"]) > 0
    assert not quiet.jobs_unfinished.any()
