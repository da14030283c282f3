"""How well a model predicts the readings of a log."""

from typing import NamedTuple

import numpy as np

from carbonplug.accounting.arrays import groups
from carbonplug.model.fitted import FittedModel, FittedPower
from carbonplug.model.power import Load
from carbonplug.model.power_log import PowerLog
from carbonplug.model.units import Floats

_STRETCHES = 10


class Score(NamedTuple):
    readings: int
    pearson: float
    """NaN if the readings or the predictions never change."""
    aggregate_error: float
    """The sum of the predictions over that of the readings, less 1."""
    rms_error_watts: float

    @classmethod
    def of(cls, predicted: Floats, measured: Floats) -> "Score":
        varies = np.ptp(predicted) > 1e-9 and np.ptp(measured) > 0
        return cls(
            len(measured),
            float(np.corrcoef(predicted, measured)[0, 1]) if varies else np.nan,
            float(predicted.sum() / measured.sum() - 1),
            float(np.sqrt(np.mean((predicted - measured) ** 2))),
        )


def predict(model: FittedModel, log: PowerLog) -> Floats:
    """Each reading, by the code that prices a run."""
    watts = np.zeros(len(log.machine))
    for machine, rows in groups(log.machine):
        power = FittedPower(model, log.machines[machine])
        watts[rows] = power.watts(Load(*(column[rows] for column in log.load)))
    return log.total(watts)


def score(model: FittedModel, log: PowerLog) -> Score:
    return Score.of(predict(model, log), log.watts)


def simplest_good(predictions: dict[str, Floats], measured: Floats) -> str:
    """The first name whose squared error is within 2 % and one standard error of the least.

    Neighbouring readings err alike, so the standard error is taken over stretches of time.
    """
    stretches = min(_STRETCHES, len(measured))
    errors = {
        name: np.array([part.mean() for part in np.array_split((watts - measured) ** 2, stretches)])
        for name, watts in predictions.items()
    }
    best = min(errors.values(), key=np.mean)
    return next(
        name
        for name, each in errors.items()
        if each.mean() <= 1.02 * best.mean() + (each - best).std(ddof=1) / np.sqrt(stretches) + 1e-4
    )


def score_table(heading: str, scores: list[tuple[str, Score]]) -> list[str]:
    width = max(map(len, [heading, *dict(scores)]))
    return [
        f"{heading:<{width}}  readings  Pearson  aggregate error  RMS error",
        *(
            f"{name:<{width}}  {count:>8,}  {pearson:>7.4f}  {error:>+15.2%}  {watts:>7,.1f} W"
            for name, (count, pearson, error, watts) in scores
        ),
    ]
