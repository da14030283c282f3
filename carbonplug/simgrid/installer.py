"""Building SimGrid from its source on PyPI, once per machine, and installing it."""

import importlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from carbonplug.errors import CarbonplugError
from carbonplug.simgrid.library import BUILD_SETTINGS, VERSION, beside_module, build_id, recorder_name

BUILD_TOOLS = (
    "cmake>=3.21,<5",
    "cmeel-boost<1.91",
    "ninja",
    "pybind11<3",  # the bindings do not compile with 3.1
    "setuptools",
    "wheel",
)


def install(say: Callable[[str], object] = print) -> None:
    """Put SimGrid into this Python's environment, unless it is there. `say` is told of the progress."""
    if beside_module(recorder_name()):
        say(f"SimGrid {VERSION} is already installed.")
        return
    cache = wheel_cache()
    cached = any(cache.glob("*.whl"))
    if not cached and not shutil.which(os.environ.get("CXX", "c++").split()[0]):
        raise CarbonplugError("Building SimGrid needs a C++ compiler. Install g++, or name one in CXX.")
    with TemporaryDirectory(prefix="carbonplug-") as folder:
        tools = _Tools(Path(folder))
        if not cached:
            say(f"Building SimGrid {VERSION}. This takes a few minutes, once: it is kept in {cache}.")
            _build(tools, cache)
        wheel = next(cache.glob("*.whl"))
        # SimGrid's one declared dependency, pybind11, is of use only in the build.
        options = ("--no-deps", "--no-index", "--force-reinstall")
        tools.run("pip", "--python", sys.executable, "install", *options, wheel)
    importlib.invalidate_caches()
    say(f"Installed SimGrid {VERSION}.")


def wheel_cache() -> Path:
    """The folder of the built wheel. Machines that share a home folder may differ in their C library."""
    key = [VERSION, build_id(), sysconfig.get_config_var("SOABI"), *platform.libc_ver()]
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "carbonplug" / "-".join(["simgrid", *key])


class _Tools:
    """A throwaway environment, which keeps the build's dependencies out of the user's."""

    def __init__(self, folder: Path) -> None:
        self._bin = folder / "bin"
        _run([sys.executable, "-m", "venv", folder], {})

    def run(self, module: str, *arguments: str | Path, **variables: str) -> str:
        path = f"{self._bin}{os.pathsep}{os.environ['PATH']}"
        return _run([self._bin / "python", "-I", "-m", module, *arguments], {"PATH": path, **variables})


def _build(tools: _Tools, cache: Path) -> None:
    try:
        cache.mkdir(parents=True, exist_ok=True)
        drafts = TemporaryDirectory(dir=cache)  # so that an interrupted build leaves no wheel
    except OSError as error:
        raise CarbonplugError(
            f"{cache}: cannot be written: {error.strerror}. Set XDG_CACHE_HOME to a folder of yours."
        ) from None
    with drafts as folder:
        tools.run("pip", "install", *BUILD_TOOLS)
        options = ("--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-binary=simgrid")
        tools.run(
            "pip",
            *("wheel", *options, "--wheel-dir", folder, f"simgrid=={VERSION}"),
            CMAKE_PREFIX_PATH=tools.run("cmeel", "cmake").strip(),
            CMAKE_TOOLCHAIN_FILE=str(BUILD_SETTINGS),
            CMAKE_GENERATOR="Ninja",
            CARBONPLUG_RECORDER=recorder_name(),
        )
        (wheel,) = Path(folder).glob("*.whl")
        wheel.replace(cache / wheel.name)


def _run(command: list[str | Path], variables: dict[str, str]) -> str:
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise CarbonplugError(
            f"{done.stdout}{done.stderr}\nSimGrid could not be installed, for the reason above. It needs "
            "Linux, a C++ compiler, Python's headers (python3-dev on Debian) and access to a package index."
        )
    return done.stdout
