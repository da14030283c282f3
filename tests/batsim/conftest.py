import shlex
import sys
import tempfile

import pytest

from tests.batsim_files import needs_batsim


@pytest.fixture
def endpoint():
    """Not under `tmp_path`, which can be too long for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield f"ipc://{folder}/socket"


@pytest.fixture(params=["stand-in", pytest.param("real", marks=needs_batsim)])
def batsim(request, monkeypatch):
    """Chooses the program that `--engine batsim` starts."""
    stand_in = shlex.join([sys.executable, "-m", "carbonplug", "batsim"])
    monkeypatch.setenv("CARBONPLUG_BATSIM", "batsim" if request.param == "real" else stand_in)
    return request.param
