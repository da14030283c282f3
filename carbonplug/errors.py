"""The errors that carbonplug reports as one message, without a traceback."""


class CarbonplugError(Exception):
    """A failure that the message explains in full."""


class InputError(CarbonplugError, ValueError):
    """Bad input. The message names the file, the place and the mend."""


class SchedulingError(CarbonplugError):
    """A scheduler made an impossible decision, or left jobs waiting for ever."""
