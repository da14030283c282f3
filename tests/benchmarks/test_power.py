"""Fitting every kind of power model to a synthetic log of 20 hosts."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize("rows", [1000, 500_000])
def test_fit_power(command, tmp_path, rows):
    random, row = np.random.default_rng(0), np.arange(rows)
    cpu, gpu = random.random((2, rows)).round(3)
    log = {"time": row // 20 * 60, "host": row % 20, "cpu": cpu, "gpu": gpu}
    pd.DataFrame(log).assign(watts=100 + 100 * cpu + 300 * gpu * (1 - cpu / 2)).to_csv(tmp_path / "log.csv")
    command("fit-power", tmp_path / "log.csv", "-e", tmp_path / "model.json", rounds=1)
    assert (tmp_path / "model.json").stat().st_size
