"""The examples in docs/comparing.md and docs/sweeps.md, run for real."""

import os
from pathlib import Path

import pandas as pd

from carbonplug.study.sweep.study_file import read_study
from tests.docs import examples, run_examples
from tests.study.helpers import HEAD


def test_comparing():
    Path("docs/images").mkdir(parents=True)
    run_examples("docs/comparing.md")
    table = pd.read_csv("out/comparison/compare.csv")
    assert table.scheduler.tolist() == ["easy+shutdown", "green-window+shutdown", "Short waits"]
    assert table.share_of_possible_saving[1:].between(0, 1).all()
    assert "synthetic" in Path("out/demo/report.html").read_text()
    assert all(map(os.path.getsize, ["tradeoff.pdf", "gantt.svg", "report.html", "docs/images/demo.png"]))


def test_sweeps():
    study, *places = examples("docs/sweeps.md", "toml")
    Path("study.toml").write_text(study)
    run_examples("docs/sweeps.md")
    assert pd.read_csv("study-results/sweep.csv").status.tolist() == ["done"] * 12
    for place, kind in zip(places, ("dask", "slurm"), strict=True):
        Path("place.toml").write_text(HEAD + place)
        assert read_study("place.toml").cluster[0] == kind
