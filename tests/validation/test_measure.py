import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

from tests.support import ROOT

pytestmark = pytest.mark.skipif(not find_spec("codecarbon"), reason="needs codecarbon")
SCRIPT = ROOT / "validation" / "measure.py"
WATCHED = """
import os, runpy, sys

def watch(event, arguments):
    if event.startswith("socket.") and event not in ("socket.__new__", "socket.bind", "socket.gethostname"):
        os.write(2, f"{event} {arguments}".encode())
        os._exit(99)

sys.addaudithook(watch)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def measure(*arguments):
    """Runs the script, and ends it before any connection or look-up."""
    environment = {name: value for name, value in os.environ.items() if "codecarbon" not in name.lower()}
    command = [
        sys.executable,
        "-c",
        WATCHED,
        SCRIPT,
        "-n",
        "2",
        "--idle-seconds",
        "0.2",
        "-e",
        "out",
        *arguments,
    ]
    environment["HOME"] = str(Path.cwd())
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300, check=False)


def test_end_to_end_without_network_even_if_codecarbon_is_set_to_upload():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        settings = f"emissions_endpoint={url}\napi_endpoint={url}\nsave_to_api=true\nforce_cpu_power=30\n"
        Path(".codecarbon.config").write_text(f"[codecarbon]\n{settings}")
        work = "import time; open('count', 'a').write('x'); time.sleep(0.2)"
        done = measure("--country", "fra", "--name", "work", "--", sys.executable, "-c", work)
    assert done.returncode == 0, done.stderr
    assert Path("count").read_text() == "xx"
    rows = pd.read_csv("out/test/emissions.csv")
    assert list(rows.project_name) == ["idle", "work"]
    assert set(rows.cpu_meter) == {"none"}  # a forced power is an estimate on any machine
    assert rows.latitude.isna().all()
    assert list(pd.read_csv("out/validation.csv").group) == ["idle", "work", "(all)"]
    for text in (
        done.stdout,
        Path("out/report.html").read_text("utf-8"),
        Path("out/platform.xml").read_text(),
    ):
        assert "NOT A MEASUREMENT" in text
    assert "holds earlier runs" in measure("--country", "fra", "true").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--country", "XYZ", "true"], 'no country "XYZ"'),
        (["--country", "FRA", "false"], "ended with status 1"),
    ],
)
def test_a_fault_is_one_message(arguments, message):
    done = measure(*arguments)
    assert done.returncode in (1, 2)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
