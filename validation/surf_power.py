"""Fits host power on days 1 to 3 of the SURF week, chooses on days 4 and 5, and scores on days 6 and 7.

Run it as `python validation/surf_power.py [MODEL.json]`. It exits with 1 if a target is missed, and with 2 if
the data is not under $CARBONPLUG_DATA (default: ../shared).
"""

import sys

from surf_week import load_week, power_log

from carbonplug.study.power.fitting import fit_power

LEAST_PEARSON = 0.98
MOST_AGGREGATE_ERROR = 0.01


def main() -> int:
    fit = fit_power(power_log(load_week()), choose_from="3d", report_from="5d")
    if len(sys.argv) > 1:
        fit.save(sys.argv[1])
    targets = {
        f"Pearson correlation at least {LEAST_PEARSON}": fit.score.pearson >= LEAST_PEARSON,
        f"aggregate error within {MOST_AGGREGATE_ERROR:.0%}": (
            abs(fit.score.aggregate_error) <= MOST_AGGREGATE_ERROR
        ),
    }
    print(fit, end="\n\n")
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED':<6}  {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
