"""Questions that take more than one run: comparisons, sweeps, bounds, calibration and usage."""
