import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from sklearn import metrics

from carbonplug import InputError, simulate
from carbonplug.study.calibration import calibrate, read_measurements, validate
from carbonplug.study.calibration.scores import score
from tests.docs import examples
from tests.study.emissions import row, write
from tests.support import ROOT, cli


@pytest.fixture
def runs():
    rows = (
        row("idle", 60, 20),
        row("light", 10, 30),
        row("mid", 10, 70),
        row("full", 8, 100),
        row("full", 12, 100),
    )
    return write(Path("runs.csv"), *rows)


def jobs_of(fitted):
    return simulate(*fitted.save("out")[:2]).jobs.set_index("job_id")


def test_a_plain_run_gives_each_group_its_time_energy_and_carbon(runs):
    fitted = calibrate(runs)
    assert (fitted.cores, *fitted.wattage, fitted.grams_per_kwh) == pytest.approx((4, 20, 20, 100, 100))
    jobs = jobs_of(fitted).loc[["idle", "light", "mid", "full"]]
    assert list(jobs.execution_time) == pytest.approx([60, 10, 10, 10])
    assert list(jobs.consumed_energy) == pytest.approx([1200, 300, 700, 1000])
    assert jobs.carbon_emission["full"] == pytest.approx(1000 / 3.6e6 * 100)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0.1, 1e5), st.floats(1, 500)), min_size=1, max_size=4), st.integers(1, 256)
)
def test_any_runs_are_reproduced_on_any_number_of_cores(groups, cores):
    path = write(Path("any.csv"), *(row(f"g{number}", *group) for number, group in enumerate(groups)))
    jobs = jobs_of(calibrate(path, cores=cores)).sort_index()
    assert list(jobs.consumed_energy) == pytest.approx(
        [seconds * watts for seconds, watts in groups], rel=1e-9, abs=1e-5
    )


def test_speed_is_flop_over_time_and_cores_as_in_the_paper():
    path = write(Path("e.csv"), row("resnet18", 2.5, 40, cpu_count=6))
    assert calibrate(path, flops=182e9).speed == pytest.approx(72.8e9 / 6)


@pytest.mark.parametrize(("energy", "joules"), [(None, 500), ("gpu", 2000), ("total", 2600)])
def test_the_energy_can_be_chosen_and_validate_follows_it(energy, joules):
    path = write(Path("e.csv"), row("a", 10, 50, gpu=200))
    result = validate(path, *calibrate(path, energy=energy).save("out")[:2])
    assert (result.simulated["a"].joules, result.measurements.runs[0].joules) == pytest.approx(
        (joules, joules)
    )
    assert "The platform was fitted to e.csv" in repr(result)


def test_a_sweep_gives_its_least_squares_line_and_idle_runs_give_idle(runs):
    Path("sweep.csv").write_text("load,watts\n0,20\n0.5,90\n1,100\n")
    assert calibrate(sweeps="sweep.csv").wattage == pytest.approx((30, 30, 110))
    both = calibrate(runs, sweeps="sweep.csv")
    assert both.wattage.idle == pytest.approx(20)
    assert jobs_of(both).consumed_energy["mid"] == pytest.approx(700)


def test_a_known_load_is_extrapolated():
    path = write(Path("e.csv"), row("idle", 10, 20), row("half", 10, 50))
    assert calibrate(path, loads={"half": 0.5}).wattage == pytest.approx((20, 20, 80))


@pytest.mark.parametrize("pattern", ["[a-z]+$", r"\d_([a-z]+)"])
def test_runs_are_grouped_by_the_match_or_its_capture(pattern):
    path = write(Path("e.csv"), row("1_mg", 10, 50), row("2_mg", 10, 51), row("2_lu", 5, 60), row("77", 1, 1))
    found = read_measurements(path, group=pattern)
    assert {name: len(runs) for name, runs in found.groups.items()} == {"lu": 1, "mg": 2}
    assert [reading.project for reading, _ in found.left_out] == ["77"]


def test_wrapped_repeated_and_foreign_rows_are_left_out_and_named():
    rows = row("a", 10, 50), row("a", 10, 52), row("a", 10, -9000), row("a", 10, 5, cpu_model="Laptop")
    path = write(Path("e.csv"), *rows)
    fitted = calibrate([path, path])
    assert (fitted.wattage.all_cores, len(fitted.measurements.runs)) == (pytest.approx(51), 2)
    for reason in (r"e.csv:4 \(a\).*negative", r"e.csv:5 \(a\).*another machine", "repeats e.csv:2"):
        assert re.search(reason, repr(fitted))
    assert calibrate(path, machine="laptop").wattage.all_cores == pytest.approx(5)


def test_a_constant_cpu_power_is_called_an_estimate(runs):
    estimated = calibrate(write(Path("e.csv"), row("a", 10, 42.5), row("b", 20, 42.5)))
    assert b"NOT A MEASUREMENT" in estimated.files()["platform.xml"]
    assert "NOT A MEASUREMENT" not in repr(calibrate(runs))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "("}, "not a regular expression"),
        ({"group": "zzz"}, "no run can be used"),
        ({"energy": "gpu"}, "no gpu_energy"),
        ({"idle": "rest"}, '"rest", which is no group'),
        ({"loads": {"mid": 50}}, "Give 0 to 1"),
        ({"idle": "full", "loads": {"light": 1}}, "power falls"),
        ({"flops": 1e9}, "needs a name"),
        ({"flops": {"idle": 1e9}}, "idle host"),
        ({"cores": 0}, "--cores"),
        ({"intensity": float("nan")}, "--intensity"),
        ({"machine": "Cray"}, "Synthetic CPU"),
    ],
)
def test_bad_options_name_the_mend(runs, options, message):
    with pytest.raises(InputError, match=message):
        calibrate(runs, **options)


@pytest.mark.parametrize("name", ["platform.xml", "workload.json"])
def test_a_second_run_replaces_the_files_unless_they_were_edited(runs, name):
    calibrate(runs).save("fit")
    calibrate(runs, intensity=123).save("fit")
    assert 'value="123"' in Path("fit/platform.xml").read_text()
    edited = Path("fit", name).read_text().replace("1", "2", 1)
    Path("fit", name).write_text(edited)
    with pytest.raises(InputError, match="may hold your edits"):
        calibrate(runs).save("fit")
    assert Path("fit", name).read_text() == edited


def test_a_platform_of_ones_own_is_not_replaced(runs):
    Path("platform.xml").write_text("mine")
    with pytest.raises(InputError, match="of your own"):
        calibrate(runs).save(".")
    assert Path("platform.xml").read_text() == "mine"


def test_scores_are_scikit_learns():
    measured, simulated = [3.0, 5.0, 4.5, 9.0], [4.0, 4.0, 4.0, 8.0]
    assert score(measured, simulated) == pytest.approx(
        (
            100 * metrics.mean_absolute_percentage_error(measured, simulated),
            metrics.root_mean_squared_error(measured, simulated),
            metrics.r2_score(measured, simulated),
        )
    )


def test_errors_by_hand(runs):
    later = write(Path("later.csv"), row("full", 8, 100), row("full", 10, 125), row("new", 1, 1))
    result = validate(later, *calibrate(runs).save("out")[:2])
    [full] = result.scores.values()  # 1,000 J against 800 J and 1,250 J
    assert (full.energy.mape, full.carbon.mape, full.power.mape) == pytest.approx((22.5, 22.5, 10))
    assert full.energy.rmse == pytest.approx(((200**2 + 250**2) / 2) ** 0.5 / 3.6e6)
    assert full.energy.r2 == pytest.approx(1 - (200**2 + 250**2) / (2 * 225**2))
    assert "later.csv:4 (new): no job" in repr(result)
    assert "was fitted to" not in repr(result)


def test_a_job_that_does_not_complete_or_match_is_an_error(runs):
    platform, workload = calibrate(runs).save("out")[:2]
    with pytest.raises(InputError, match="Give --group"):
        validate(runs, platform, workload, group="^.")
    document = json.loads(workload.read_text())
    document["jobs"][0]["res"] = 4
    workload.write_text(json.dumps(document))
    with pytest.raises(InputError, match="REJECTED"):
        validate(runs, platform, workload)


def test_names_stay_text_in_every_output():
    name = "=<script>$x$</script> ../--!"
    path = write(Path("e.csv"), row(name, 10, 50, cpu_model="<&>"), row("b", 10, 20, cpu_model="<&>"))
    validate(path, *calibrate(path).save("out")[:2]).save("report")
    page = html.parse("report/report.html")
    assert not page.xpath("//script")
    assert "<script>$x$" in page.findtext(".//pre")
    assert pd.read_csv("report/validation.csv").group[0].startswith("'=<script>")


def test_the_commands_in_the_docs_run_and_a_wrong_wattage_fails_them():
    for half, watts in (("fit", 100), ("test", 101)):
        Path(half).mkdir()
        write(Path(half, "emissions.csv"), row("idle", 60, 20), row("train", 10, watts))
    text = (ROOT / "docs/validation.md").read_text("utf-8")
    commands = [shlex.split(line) for line in re.findall("^carbonplug (.+)", text, re.MULTILINE)]
    assert [command[0] for command in commands] == ["calibrate", "validate"]
    assert [cli(*command).returncode for command in commands] == [0, 0]
    assert pd.read_csv("errors/validation.csv").energy_mape_percent[1] == pytest.approx(100 / 101)
    exec(examples("docs/validation.md", "python")[0], {})
    platform = Path("host/platform.xml")
    platform.write_text(platform.read_text().replace('20:20:100"', '20:20:120"'))
    failed = cli(*commands[1][:-2])
    assert (failed.returncode, failed.stderr) == (1, "Error: the MAPE is over 5 % for train.\n")
