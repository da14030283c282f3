"""Runs the examples in a page of the docs as a reader would, from the root of a checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def environment():
    """In which a shell finds `carbonplug`."""
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run_examples(page, languages=("sh", "python")):
    """Returns all that they print."""
    for folder in ("platforms", "workloads", "schedulers"):
        if not Path(folder).exists():
            Path(folder).symlink_to(ROOT / folder)
    env, printed = environment(), ""
    for language in languages:
        for example in examples(page, language):
            shell = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run([*shell, example], env=env, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, example + done.stdout + done.stderr
            printed += done.stdout
    return printed
