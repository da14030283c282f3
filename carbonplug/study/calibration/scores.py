"""How far simulated values are from measured ones."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Score(NamedTuple):
    mape: float
    """The mean absolute error, in percent of each measured value. Measured zeros are passed over."""
    rmse: float
    r2: float
    """NaN if the measured values do not vary. One simulated value for many runs can reach 0 at best."""


def score(measured: ArrayLike, simulated: ArrayLike) -> Score:
    truth = np.asarray(measured, float)
    errors = np.asarray(simulated, float) - truth
    shares = np.abs(errors[truth != 0] / truth[truth != 0])
    squared = float(np.mean(errors**2))
    return Score(
        100 * float(shares.mean()) if shares.size else math.nan,
        math.sqrt(squared),
        1 - squared / float(truth.var()) if np.ptp(truth) else math.nan,
    )
