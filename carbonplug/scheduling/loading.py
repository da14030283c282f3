"""Finds the scheduler class in a user's file, or among pybatsim's own."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import count
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from carbonplug.cluster.policy import Policy
from carbonplug.errors import InputError

_packages = count()


def load_file(path: Path) -> Any:
    """The file is run afresh each time, and can import its neighbours as under pybatsim's launcher."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such scheduler file. Check the path.")
    folder = path.resolve().parent
    package = ModuleSpec(f"_carbonplug_scheduler_{next(_packages)}", None, is_package=True)
    package.submodule_search_locations = [str(folder)]
    loader = SourceFileLoader(f"{package.name}.{path.stem.replace('.', '_')}", str(path))
    module = importlib.util.module_from_spec(ModuleSpec(loader.name, loader))
    module.__file__ = str(path)
    sys.modules.update({package.name: importlib.util.module_from_spec(package), loader.name: module})
    sys.path += [place for place in (str(folder), str(folder.parent)) if place not in sys.path]
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))  # cached bytecode misses quick edits
    return _scheduler_in(module, path.stem, str(path))


def load_pybatsim(name: str) -> Any | None:
    """One of the schedulers that come with pybatsim, if there is one of that name."""
    if not name.isidentifier() or importlib.util.find_spec(f"schedulers.{name}") is None:
        return None
    return _scheduler_in(importlib.import_module(f"schedulers.{name}"), name, name)


def is_pybatsim(candidate: object) -> bool:
    """Whether a class or an object is a pybatsim scheduler. If one exists, pybatsim is already imported."""
    kind = candidate if isinstance(candidate, type) else type(candidate)
    bases = {f"{base.__module__}.{base.__name__}" for base in kind.__mro__}
    return bool(bases & {"batsim.batsim.BatsimScheduler", "batsim.sched.scheduler.Scheduler"})


def instantiate_pybatsim(scheduler: Any, options: dict[str, Any]) -> Any:
    """A `BatsimScheduler` from anything that pybatsim's launcher takes, or from an instance."""
    from batsim.batsim import BatsimScheduler

    if isinstance(scheduler, FunctionType):
        from batsim.sched import as_scheduler

        scheduler = as_scheduler()(scheduler)
    if isinstance(scheduler, type):
        scheduler = scheduler(options)
    elif options:
        raise InputError(
            f"the scheduler is already made, so it cannot take {', '.join(options)}. Pass its class."
        )
    return scheduler if isinstance(scheduler, BatsimScheduler) else scheduler()


def _scheduler_in(module: ModuleType, stem: str, where: str) -> Any:
    """pybatsim's rule is that `fooBar.py` holds `FooBar`. Failing that, the file's only scheduler will do."""
    expected = stem[0].upper() + stem[1:]
    if hasattr(module, expected):
        return getattr(module, expected)
    own = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__
    ]
    found = [kind for kind in own if issubclass(kind, Policy) or is_pybatsim(kind)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{where}: has {len(found)} schedulers. Name the one to run {expected}.")
    raise InputError(
        f"{where}: has no scheduler. Define a subclass of carbonplug.Policy or of BatsimScheduler."
    )
