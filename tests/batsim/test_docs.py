import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.replay import needs_simgrid
from tests.support import ROOT


@pytest.mark.parametrize(
    ("page", "language", "program"),
    [
        ("batsim.md", "sh", ["bash", "-e", "-c"]),
        pytest.param("engines.md", "python", [sys.executable, "-c"], marks=needs_simgrid),
    ],
)
def test_the_examples_run(page, language, program, tmp_path):
    blocks = re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())
    assert blocks
    for folder in ("platforms", "workloads"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    source = ("trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" if language == "sh" else "") + "".join(
        blocks
    )
    subprocess.run([*program, source], cwd=tmp_path, env=environment, check=True, timeout=300)
