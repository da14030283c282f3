import subprocess
import sys

import pytest

from tests.docs import environment, examples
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
    blocks = examples(f"docs/{page}", language)
    assert blocks
    for folder in ("platforms", "workloads"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    source = ("trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" if language == "sh" else "") + "".join(
        blocks
    )
    subprocess.run([*program, source], cwd=tmp_path, env=environment(), check=True, timeout=300)
