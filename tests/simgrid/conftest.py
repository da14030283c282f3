"""SimGrid allows one engine in a process, so every program here runs in a child."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import carbonplug.simgrid

PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">{}</zone>
</platform>
"""
HOST = """
<host id="{}" speed="1Gf,500Mf,0f" core="2">
  <prop id="wattage_per_state" value="100:120:200, 50:60:100, 5:10:20"/>
  <prop id="wattage_off" value="10"/>
  <prop id="carbon_intensity" value="360"/>
</host>
"""
"""At full speed: 100 W idle, 160 W with one core, 200 W with both. 10,000 J emit one gram."""
LINK = """
<link id="wire" bandwidth="1GBps" latency="0s"/>
<route src="a" dst="b"><link_ctn id="wire"/></route>
"""
MASTER = '<host id="master_host" speed="1Gf"/>'

PRELUDE = """
import ctypes, json, sys
import carbonplug.simgrid
from carbonplug.errors import CarbonplugError

simgrid = carbonplug.simgrid.load()
from simgrid import *
from simgrid.this_actor import *

def show(value):
    print(json.dumps(value))

def plugin_joules(name):
    library.sg_host_by_name.restype = ctypes.c_void_p
    library.sg_host_get_consumed_energy.restype = ctypes.c_double
    return library.sg_host_get_consumed_energy(ctypes.c_void_p(library.sg_host_by_name(name.encode())))

library = ctypes.CDLL(None)
"""


class Child:
    def __init__(self, folder):
        self.folder = folder
        self.stderr = ""
        self.platform(HOST.format("a") + HOST.format("b") + MASTER + LINK)

    def platform(self, elements, name="platform.xml"):
        (self.folder / name).write_text(PLATFORM.format(elements))

    def python(self, *arguments):
        paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=60
        )

    def run(self, *parts):
        """What the program shows."""
        done = self.python("-c", "\n".join(map(dedent, (PRELUDE, *parts))))
        assert done.returncode == 0, done.stderr
        self.stderr = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def simulate(self, code, *, enable="", before="", after="", flags=(), plugin=False):
        """Run `code` as an actor on the master host. It can use hosts `a` and `b`, and `carbon`."""
        body = "".join(f"    {line}\n" for line in dedent(code).splitlines())
        return self.run(
            f"carbon = carbonplug.simgrid.enable(trace='trace.csv', {enable})" if enable is not None else "",
            f"engine = Engine(['test', *{flags!r}])",
            "library.sg_host_energy_plugin_init()" if plugin else "",
            "engine.load_platform('platform.xml')",
            "a, b = engine.host_by_name('a'), engine.host_by_name('b')",
            before,
            f"def main():\n{body}",
            "Host.by_name('master_host').add_actor('main', main)",
            "engine.run()",
            after,
        )

    def trace(self):
        with (self.folder / "trace.csv").open() as stream:
            return list(csv.DictReader(stream))

    def events(self):
        """The trace in short, as in `s0 e10`."""
        return " ".join(f"{row['event_type']}{round(float(row['time']), 6):g}" for row in self.trace())


@pytest.fixture
def child(tmp_path):
    if not carbonplug.simgrid.available():
        pytest.skip('SimGrid is not installed: run "carbonplug install-simgrid"')
    return Child(tmp_path)
