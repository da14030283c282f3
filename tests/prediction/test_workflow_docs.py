import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.support import ROOT

FILES = {
    "nodes.csv": "node,cpu_score,io_score,cores,idle_watts,watts_per_percent\n"
    "old,1,1,4,200,1\nnew,2,2,4,50,1\n",
    "small.csv": "node,workflow,task,input_bytes,runtime_seconds\nold,,A,1,900\nold,,A,2,900\nold,,B,1,600\n",
    "trace.txt": "name,submit,duration,realtime\n"
    "A,1700000000000,400000,400000\nB,1700000500000,300000,300000\n",
}


def test_the_examples_run_from_predictions_to_a_comparison(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    blocks = dict(re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / "docs/workflows.md").read_text()))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in (["sh", "-ec", blocks["sh"]], [sys.executable, "-c", blocks["python"]]):
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True, timeout=120)
    assert pd.read_csv(tmp_path / "predicted.csv").node.tolist() == ["old", "old", "new", "new"]
    assert pd.read_csv(tmp_path / "comparison/compare.csv").makespan_seconds.tolist() == [700, 700]
