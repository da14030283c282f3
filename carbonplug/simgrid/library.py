"""Finding and loading SimGrid."""

import ctypes
import hashlib
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from carbonplug.errors import CarbonplugError

VERSION = "4.1"
BUILD_SETTINGS = Path(__file__).with_name("build.cmake")
RECORDER_SOURCE = Path(__file__).with_name("recorder.cpp")
HOW_TO_GET_IT = 'Run "carbonplug install-simgrid", which needs a C++ compiler and a few minutes.'


def available() -> bool:
    """Whether `load` will find SimGrid. Nothing is loaded."""
    return beside_module(f"libsimgrid.so.{VERSION}") is not None


@cache
def load() -> ModuleType:
    """The `simgrid` module."""
    library = beside_module(f"libsimgrid.so.{VERSION}")
    if library is None:
        raise CarbonplugError(f"SimGrid {VERSION} is not installed. {HOW_TO_GET_IT}")
    ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)  # as pip builds it, the module cannot find its library
    return import_module("simgrid")


def beside_module(name: str) -> Path | None:
    """A file that was installed with the `simgrid` module, if it was."""
    spec = find_spec("simgrid")
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin).with_name(name)
    return path if path.exists() else None


def build_id() -> str:
    """Changes with what carbonplug adds to the build, so that an outdated one is never used."""
    return hashlib.sha256(BUILD_SETTINGS.read_bytes() + RECORDER_SOURCE.read_bytes()).hexdigest()[:12]


def recorder_name() -> str:
    return f"libcarbonplug-{build_id()}.so"
