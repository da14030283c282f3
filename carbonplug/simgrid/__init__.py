"""Carbon for people's own SimGrid Python programs, and the one place that loads SimGrid."""

from carbonplug.simgrid.extension import Footprint, enable
from carbonplug.simgrid.installer import install
from carbonplug.simgrid.library import available, load

__all__ = ["Footprint", "available", "enable", "install", "load"]
