import subprocess
import sys
import venv

import pytest
from click.testing import CliRunner

from carbonplug.cli.install_simgrid import command
from carbonplug.errors import CarbonplugError
from carbonplug.simgrid import install, installer

WITHOUT_SIMGRID = """
import sys
sys.modules["simgrid"] = None
import carbonplug.simgrid
print(carbonplug.simgrid.available())
carbonplug.simgrid.enable()
"""


@pytest.fixture
def not_installed(monkeypatch):
    monkeypatch.setattr(installer, "beside_module", lambda _: None)


def test_without_simgrid_the_package_imports_and_says_how_to_get_it():
    done = subprocess.run([sys.executable, "-c", WITHOUT_SIMGRID], capture_output=True, text=True)
    assert done.stdout == "False\n"
    assert 'CarbonplugError: SimGrid 4.1 is not installed. Run "carbonplug install-simgrid"' in done.stderr


def test_simgrid_from_another_build_loads_but_the_extension_asks_for_ours(child):
    [error] = child.run("""
        carbonplug.simgrid.recorder.recorder_name = lambda: "libcarbonplug-other.so"
        try:
            carbonplug.simgrid.enable()
        except CarbonplugError as error:
            show(str(error))
    """)
    assert 'recorder. Run "carbonplug install-simgrid"' in error


@pytest.mark.usefixtures("child")
def test_command_does_nothing_when_simgrid_is_there():
    assert CliRunner().invoke(command).output == "SimGrid 4.1 is already installed.\n"


@pytest.mark.usefixtures("child", "not_installed")
def test_second_environment_gets_simgrid_and_nothing_else(tmp_path, monkeypatch):
    venv.create(tmp_path / "other", symlinks=True)
    python = tmp_path / "other/bin/python"
    monkeypatch.setattr(sys, "executable", str(python))
    install()
    code = "import simgrid, importlib.metadata as m; print([(d.name, d.version) for d in m.distributions()])"
    done = subprocess.run([python, "-I", "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "[('simgrid', '4.1')]\n"


@pytest.mark.usefixtures("not_installed")
@pytest.mark.parametrize(
    ("cache", "compiler", "message"),
    [("empty", "no-such-compiler", "needs a C\\+\\+ compiler"), ("file", "sh", "Set XDG_CACHE_HOME")],
)
def test_obstacle_to_the_build_is_explained(tmp_path, monkeypatch, cache, compiler, message):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cache))
    monkeypatch.setenv("CXX", compiler)
    with pytest.raises(CarbonplugError, match=message):
        install()
