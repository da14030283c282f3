from pathlib import Path

import pandas as pd

from tests.docs import run_examples

FILES = {
    "nodes.csv": "node,cpu_score,io_score,cores,idle_watts,watts_per_percent\n"
    "old,1,1,4,200,1\nnew,2,2,4,50,1\n",
    "small.csv": "node,workflow,task,input_bytes,runtime_seconds\nold,,A,1,900\nold,,A,2,900\nold,,B,1,600\n",
    "trace.txt": "name,submit,duration,realtime\n"
    "A,1700000000000,400000,400000\nB,1700000500000,300000,300000\n",
}


def test_the_examples_run_from_predictions_to_a_comparison():
    for name, text in FILES.items():
        Path(name).write_text(text)
    run_examples("docs/workflows.md")
    assert pd.read_csv("predicted.csv").node.tolist() == ["old", "old", "new", "new"]
    assert pd.read_csv("comparison/compare.csv").makespan_seconds.tolist() == [700, 700]
