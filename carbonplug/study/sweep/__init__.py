"""A grid of runs into one table."""

from carbonplug.study.sweep.rounds import Sweep, sweep

__all__ = ["Sweep", "sweep"]
