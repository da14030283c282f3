import math

import pytest

from carbonplug.errors import InputError
from carbonplug.formats.platform.reader import read_platform
from carbonplug.formats.platform.template import platform_xml
from carbonplug.model.platform import UNLIMITED


def written(tmp_path, *arguments, **options):
    (tmp_path / "p.xml").write_text(platform_xml(*arguments, **options))
    return read_platform(tmp_path / "p.xml")


def test_platform_has_what_was_asked_for(tmp_path):
    watts = {"idle_watts": 50, "busy_watts": 150, "off_watts": 5}
    switches = {"boot_seconds": 90, "shutdown_seconds": 20}
    platform = written(tmp_path, 3, 8, "2 Gf", intensity=42, memory="1GiB", gpus=2, **watts, **switches)
    (kind,) = platform.types
    (sleep,) = kind.sleep_states
    assert (platform.names, platform.master.name) == (["node0", "node1", "node2"], "master_host")
    assert ((*kind.resources,)[:3], kind.speeds[0], kind.intensity) == ((8, 1024**3, 2), 2e9, 42)
    assert (kind.wattages[0], kind.wattages[sleep.pstate]) == ((50, 50, 150), (5, 5, 5))
    assert 1 / kind.speeds[sleep.switching_on] == pytest.approx(90)
    assert 1 / kind.speeds[sleep.switching_off] == pytest.approx(20)


def test_memory_and_gpus_are_only_examples_unless_given(tmp_path):
    assert tuple(written(tmp_path, 1).types[0].resources) == (1, UNLIMITED, 0, UNLIMITED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hosts": 0}, "0 hosts"),
        ({"cores": 0}, "in core"),
        ({"speed": '1Gf"/>'}, "in speed"),
        ({"speed": "2,5Gf"}, "one speed"),
        ({"idle_watts": 300}, "Give both wattages"),
        ({"off_watts": math.nan}, '"nan" in wattage_per_state'),
        ({"boot_seconds": -1}, "boot cannot last"),
        ({"memory": "256"}, "with its unit"),
        ({"gpus": -1}, "in gpus"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        platform_xml(**{"hosts": 2, **options})
