"""The errors that carbonplug reports as one message, without a traceback."""

from collections.abc import Iterable


class CarbonplugError(Exception):
    """A failure that the message explains in full."""


class InputError(CarbonplugError, ValueError):
    """Bad input. The message names the file, the place and the mend."""


class SchedulingError(CarbonplugError):
    """A scheduler made an impossible decision, or left jobs waiting for ever."""


def alike(name: str, known: Iterable[str], cutoff: float = 0.6) -> list[str]:
    """Up to three known names that a misspelt one may mean, the likeliest first."""
    from difflib import get_close_matches  # a run without mistakes starts sooner

    return get_close_matches(name, known, cutoff=cutoff)
