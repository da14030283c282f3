"""The least carbon that any schedule could emit."""

from carbonplug.study.bound.relaxation import lower_bound

__all__ = ["lower_bound"]
