"""Our platform reader against SimGrid's, on Batsim's and SimGrid's own examples."""

import json
from collections import ChainMap

import pytest

from carbonplug.errors import InputError
from carbonplug.formats.platform.reader import read_platform

DESCRIBE = """
import json, os, sys
import carbonplug.simgrid
from carbonplug.simgrid.hosts import walk

engine = carbonplug.simgrid.load().Engine(["test"])
os.chdir(os.path.dirname(sys.argv[1]))
engine.load_platform(sys.argv[1])
json.dump({
    host.name: {
        "speeds": [host.pstate_speed(pstate) for pstate in range(host.pstate_count)],
        "pstate": host.pstate,
        "cores": host.core_count,
        "properties": host.get_properties() or {},
        "zones": list(zones.values()),
    }
    for host, zones in walk(engine.netzone_root, {})
}, sys.stdout)
"""


def test_reader_agrees_with_simgrid_on_every_example_that_it_loads(child, shared):
    compared, refused = [], {}
    for path in sorted((shared / "batsim-examples").glob("*-platforms/*.xml")):
        name = f"{path.parent.name}/{path.name}"
        done = child.python("-c", DESCRIBE, str(path))
        if done.returncode:
            continue
        try:
            platform = read_platform(path)
        except InputError as error:
            refused[name] = str(error)
            continue
        theirs = json.loads(done.stdout)
        compute = [platform[host] for host in range(len(platform))]
        ours = dict(filter(None, [*compute, *platform.storage, platform.master]))
        assert ours.keys() == theirs.keys(), name
        for host, found in ours.items():
            expected, where = theirs[host], f"{host} in {name}"
            assert found.speeds == pytest.approx(expected["speeds"], rel=1e-15), where
            assert (found.cores, found.pstate) == (expected["cores"], expected["pstate"]), where
            role = {"role": "master"} if host == "master_host" else {}
            assert found.properties == expected["properties"] | role, where
            assert found.zone_properties == dict(ChainMap(*reversed(expected["zones"]))), where
        compared.append(name)
    assert len(compared) >= 65
    # SimGrid loads this one only until its energy plugin is on, which then aborts for the same reason.
    assert list(refused) == ["batsim-platforms/energy_platform.xml"]
    assert 'host "Venus" has 7 speeds but 6 entries' in refused["batsim-platforms/energy_platform.xml"]
