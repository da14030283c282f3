import random

import pytest

from tests.study.emissions import row, write


@pytest.mark.parametrize(("runs", "groups"), [(40, 4), (100_000, 500)])
def test_calibrate(command, tmp_path, runs, groups):
    rng = random.Random(0)
    rows = (row(f"job{n % groups}", rng.uniform(50, 60), 20 + n % groups + rng.random()) for n in range(runs))
    command("calibrate", write(tmp_path / "emissions.csv", *rows), "-e", tmp_path)
