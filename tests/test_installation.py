"""The installed package works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import RECORDINGS, ROOT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_and_run_work_once_installed(source, tmp_path):
    def run(*command, **more):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True, **more)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*-py3-none-any.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    target = tmp_path / "installed"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, package)
    assert {path.name for path in target.iterdir() if not path.name.endswith(".dist-info")} == {
        "bin",
        "carbonplug",
    }

    env = {**os.environ, "PYTHONPATH": str(target)}
    home = run(sys.executable, "-c", "import carbonplug; print(carbonplug.__file__)", env=env)
    assert Path(home.strip()).is_relative_to(target)
    assert "synthetic" in run(target / "bin" / "carbonplug", "demo", env=env)
    case = RECORDINGS / "fcfs"
    inputs = ("-p", case / "platform.xml", "-w", case / "workload.json")
    assert "300 jobs" in run(
        target / "bin" / "carbonplug", "run", *inputs, "--scheduler", "easyBackfill", env=env
    )
