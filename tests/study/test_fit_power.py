"""Fitting on synthetic logs whose true draw is known."""

import re
from datetime import UTC

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from carbonplug import InputError, simulate
from carbonplug.formats.files import read_file
from carbonplug.formats.power.log import read_power_log
from carbonplug.model.fitted import FittedPower
from carbonplug.model.power import Load
from carbonplug.study.power import network
from carbonplug.study.power.fitting import KINDS, fit_power, thinned
from carbonplug.study.power.scores import Score
from tests.docs import examples
from tests.support import cli, workload

SIMPLE = ["line", "curve", "recent-curve"]


def synthetic(draw, rows=600, noise=0.0):
    random = np.random.default_rng(1)
    busy = random.random(rows) > 0.2
    log = pd.DataFrame({"time": np.arange(rows) * 60, "cpu": random.random(rows) * busy})
    log["gpu"] = random.random(rows) * (busy & (random.random(rows) > 0.3))
    log["gpu_seconds"] = random.exponential(600, rows) * (log.gpu > 0)
    return log.assign(watts=draw(log) + random.normal(0, noise, rows))


def straight(log):
    return 100 + 150 * log.cpu + 300 * log.gpu


def bent(log):
    return 100 + np.interp(log.cpu, [0, 0.2, 1], [0, 100, 150])


def watts(fit, machine="", **load):
    return FittedPower(fit.model, machine).watts(Load.of(**load))[0]


def test_a_line_is_chosen_for_a_line_and_a_curve_for_a_curve():
    line, curve = (fit_power(synthetic(draw, noise=2), models=SIMPLE) for draw in (straight, bent))
    assert (line.model.kind, curve.model.kind) == ("line", "curve")
    assert [watts(line), watts(line, cpu=1, gpu=0.5)] == pytest.approx([100, 400], abs=1.5)
    assert [watts(curve, cpu=cpu) for cpu in (0, 0.2, 0.6)] == pytest.approx([100, 200, 225], abs=2)


def test_the_network_wins_where_features_interact_and_run_time_matters():
    log = synthetic(lambda log: 100 + 400 * log.gpu * (1 - log.cpu) * (log.gpu_seconds > 200), rows=3000)
    fit = fit_power(log, models=["curve", "network"])
    assert (fit.model.kind, len(fit.model.layers)) == ("network", 6)
    assert fit.score.pearson > 0.98 > fit.candidates["curve"].pearson
    assert abs(fit.score.aggregate_error) < 0.02


def test_the_networks_gradients_equal_finite_differences():
    random = np.random.default_rng(0)
    net, inputs, machine = (
        network.Network(5, 2, random),
        random.normal(size=(7, 5)),
        random.integers(2, size=7),
    )
    masks, slopes = list((random.random((5, 7, network.WIDTH)) > 0.3) * 2.0), random.normal(size=7)
    before = net.forward(inputs, machine, masks)
    for parameter, gradient in zip(
        net.parameters, net.gradients(before, machine, masks, slopes), strict=True
    ):
        step = random.normal(size=parameter.shape) * 1e-8
        parameter += step
        change = (net.forward(inputs, machine, masks)[-1] - before[-1])[:, 0] @ slopes
        parameter -= step
        assert change == pytest.approx((gradient * step).sum(), rel=1e-4, abs=1e-14)


def test_the_last_span_affects_neither_the_choice_nor_the_model():
    log = synthetic(bent, noise=5)
    changed = log.assign(watts=log.watts.where(log.index < 480, log.watts * 2))
    one, other = (fit_power(each, models=SIMPLE) for each in (log, changed))
    assert (one.model.machines, one.candidates) == (other.model.machines, other.candidates)
    assert (other.score.readings, other.score.aggregate_error) == (120, pytest.approx(-0.5, abs=0.01))


def test_scores_by_hand():
    score = Score.of(np.array([2.0, 2, 5]), np.array([1.0, 2, 3]))
    assert score == pytest.approx((3, 3**0.5 / 2, 0.5, (5 / 3) ** 0.5))


def test_thinning_keeps_a_tenth_of_the_idle_readings_and_all_others(tmp_path):
    frame = synthetic(straight, rows=20_000)
    frame.to_csv(tmp_path / "log.csv", index=False)
    kept = thinned(read_power_log(read_file(tmp_path / "log.csv"), UTC)[0], 0.1, 0).load.cpu
    assert (kept > 0).sum() == (frame.cpu > 0).sum()
    assert (kept == 0).sum() / (frame.cpu == 0).sum() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("shared_meter", [False, True])
def test_each_host_gets_its_own_draw_also_under_one_meter(shared_meter):
    small = synthetic(straight).assign(host="small")
    large = small.sample(frac=1, random_state=0).assign(time=small.time.values, host="large")
    log = pd.concat([small, large.assign(watts=large.watts + 200 * large.cpu)])
    if shared_meter:
        log = log.assign(meter="rack", watts=log.groupby("time").watts.transform("sum"))
    fit = fit_power(log, models=["line"])
    rises = [watts(fit, host, cpu=1) - watts(fit, host) for host in ("small", "large")]
    assert rises == pytest.approx([150, 350], abs=0.01)
    assert [watts(fit, "small"), watts(fit, "large")] == pytest.approx([100, 100], abs=0.5)
    assert list(fit_power(log, models=["line"], pool_hosts=True).model.machines) == [""]


def test_a_log_as_people_save_it_gives_the_same_model(tmp_path):
    log = synthetic(straight)
    dates = pd.Timestamp("2024-03-20") + pd.to_timedelta(log.time, "s")
    saved = {"Date": dates.dt.date, "Time": dates.dt.time, "CPU util (%)": log.cpu * 100}
    saved |= {
        "GPU": [f"{gpu * 100:.9f} %".replace(".", ",") for gpu in log.gpu],
        "Power [kW]": log.watts / 1000,
    }
    pd.DataFrame(saved)[::-1].to_csv(tmp_path / "log.csv.gz", sep=";", decimal=",", index=False)
    fit = fit_power(
        tmp_path / "log.csv.gz", models=["line"], choose_from="2h", report_from="2024-03-20 09:00"
    )
    assert (fit.candidates["line"].readings, fit.score.readings) == (420, 60)
    assert watts(fit, cpu=1, gpu=1) == pytest.approx(550)


def test_gaps_are_left_out_and_named(tmp_path):
    log = synthetic(straight).query("cpu < 0.5 and gpu < 0.5").reset_index(drop=True).assign(host="old")
    log.loc[3, "watts"], log.loc[4, "cpu"], log.loc[5, "watts"] = np.nan, np.nan, 0
    log.loc[len(log) - 1, "host"] = "new"
    log.to_csv(tmp_path / "log.csv", na_rep="NaN")
    fit = fit_power(tmp_path / "log.csv", models=["line"])
    assert [note.split()[0] for note in fit.notes[:2]] == ["3", "1"]
    assert [re.search("old at over 80% (.PU)", note)[1] for note in fit.notes[2:]] == ["CPU", "GPU"]
    assert watts(fit, "old", cpu=1) == pytest.approx(250)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log: log.drop(columns="watts"), {}, "has no column watts"),
        (lambda log: log.assign(cpu=log.cpu * 16), {}, "not a share of the whole host"),
        (lambda log: log.assign(watts=-1), {}, ':2: watts is "-1"'),
        (lambda log: log.assign(watts=np.nan), {}, "has no reading"),
        (lambda log: log.assign(cpu=0, gpu=0), {}, "has no load"),
        (lambda log: log.assign(time=0, meter="a"), {}, "the reading of the whole meter"),
        (lambda log: log.assign(power=1).rename(columns={"watts": "wattage"}), {}, "may each be watts"),
        (lambda log: log[:12], {}, "Each span needs 5"),
        (lambda log: log, {"report_from": "10%"}, "0 to choose on"),
        (lambda log: log, {"choose_from": "2024-01-01"}, "the log has none"),
        (lambda log: log, {"models": ["forest"]}, 'no model "forest"'),
        (lambda log: log, {"keep_idle": 10}, "from 0 to 1"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        fit_power(change(synthetic(straight)), **options)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    blocks = {language: examples("docs/power.md", language)[0] for language in ("xml", "sh", "python")}
    monkeypatch.chdir(tmp_path)
    synthetic(straight).to_csv("power.csv", index=False)
    (tmp_path / "platform.xml").write_text(blocks["xml"])
    assert "Chose line through cpu, gpu" in cli(*blocks["sh"].split()[1:]).stdout
    for _ in range(2):
        hosts = simulate("platform.xml", workload(), until=1).hosts
        assert hosts.energy_joules.tolist() == pytest.approx([100, 95 + 4 * 50])
        exec(blocks["python"], {})
    assert cli("fit-power", "power.csv", "-e", "power.csv").returncode == 2


def test_fitting_takes_one_thread_and_leaves_the_callers_choice(monkeypatch):
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    seen, fit_line = [], KINDS["line"]
    monkeypatch.setitem(KINDS, "line", lambda *given: seen.append(threads()) or fit_line(*given))
    with threadpool_limits(2, "blas"):
        fit_power(synthetic(straight), models="line")
        assert (seen, threads()) == ([{1}, {1}], {2})
