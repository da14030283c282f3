import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from carbonplug.study.calibration import fit
from tests.support import ROOT

FOLDER = ROOT / "validation"


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return import_module


@pytest.mark.parametrize(("wattage", "status"), [("10:25:40", 0), ("10:25:40.1", 1)])
def test_the_papers_models_match_batsim_unless_a_wattage_is_wrong(load, monkeypatch, wattage, status):
    suite, platform = load("paper_models"), Path("host.xml")
    monkeypatch.setattr(suite, "engines", lambda: ["embedded"])
    platform.write_text((FOLDER / "paper_host.xml").read_text().replace("10:25:40", wattage))
    assert suite.main(platform) == status


@pytest.mark.parametrize("name", ["grid5000", "ichnos_rapl"])
@pytest.mark.parametrize(("factor", "status"), [(1, 0), (1.05, 1)])
def test_a_measured_suite_passes_unless_the_wattages_are_off(load, shared, monkeypatch, name, factor, status):
    right = fit._wattage
    monkeypatch.setattr(
        fit, "_wattage", lambda *given: fit.Wattage(*(factor * each for each in right(*given)))
    )
    assert load(name).main() == status


def test_the_surf_replay_is_within_its_target(load, shared):
    pytest.importorskip("pyarrow")
    assert load("surf_replay").main() == 0


@pytest.mark.parametrize(
    ("statuses", "arguments", "expected", "said"),
    [
        ((0, 0), [], 0, "s1  passed"),
        ((1, 0), [], 1, "s0  FAILED"),
        ((2, 0), [], 0, "s0  NOT RUN: its data is missing"),
        ((2, 0), ["--require-data"], 1, "s0  NOT RUN"),
        ((1, 0), ["s1"], 0, "s1  passed"),
    ],
)
def test_the_runner_runs_every_script_and_fails_with_any(load, capfd, statuses, arguments, expected, said):
    for number, status in enumerate(statuses):
        Path(f"s{number}.py").write_text(
            f'if __name__ == "__main__":\n    print("table")\n    raise SystemExit({status})'
        )
    Path("shared_code.py").write_text("raise SystemExit(1)")
    assert load("run").main(Path(), arguments) == expected
    printed = capfd.readouterr().out
    assert said in printed
    assert "== s1\ntable" in printed


@pytest.mark.parametrize("name", ["grid5000", "lotaru", "surf_power"])
def test_a_suite_without_its_data_says_so(name):
    command = [sys.executable, FOLDER / f"{name}.py"]
    done = subprocess.run(
        command, capture_output=True, text=True, env={"CARBONPLUG_DATA": "none"}, check=False
    )
    assert (done.returncode, "Set CARBONPLUG_DATA" in done.stderr) == (2, True)
