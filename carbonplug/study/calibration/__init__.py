"""From CodeCarbon's runs to a platform and a workload, and from those back to an error."""

from carbonplug.study.calibration.fit import Calibration, calibrate
from carbonplug.study.calibration.runs import Measurements, read_measurements
from carbonplug.study.calibration.validation import Validation, validate

__all__ = ["Calibration", "Measurements", "Validation", "calibrate", "read_measurements", "validate"]
