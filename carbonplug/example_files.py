"""The example inputs that are installed with carbonplug. The workload and the intensity are synthetic."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = (
    _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent
)  # a wheel, or a checkout

PLATFORM = _ROOT / "platforms" / "cluster32.xml"
WORKLOAD = _ROOT / "workloads" / "synthetic_jobs.json"
INTENSITY = _ROOT / "workloads" / "synthetic_intensity.csv"
