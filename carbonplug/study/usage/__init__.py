"""What a log really cost."""

from carbonplug.study.usage.totals import GROUPINGS, Usage, usage

__all__ = ["GROUPINGS", "Usage", "usage"]
