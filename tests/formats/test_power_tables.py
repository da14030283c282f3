from datetime import UTC

import numpy as np
import pytest

from carbonplug import InputError
from carbonplug.formats.files import File
from carbonplug.formats.power.log import read_curve, read_power_log
from carbonplug.model.source import Source


def file(text):
    return File("t.csv", text.encode(), Source("t.csv", ""))


@pytest.mark.parametrize(
    "text",
    [
        "Power in kW\nload,power\n0,0.9\n1,1.5",
        "load,power,unit\n0,0.9,kW\n1,1.5,kW",
        "A 2 kW supply\nload,power\n0,900\n1,1500",
        "In kW\nload,watts\n0,900\n1,1500",
        "# Rack budget: 12 kW\n# Messung KW 24\n# converted from kW\nload,power\n0,900\n1,1500",
        "host,load,Power (W),Power (mW),fans\na,0,900,900000,idle\n,1,1500,1500000,idle",
        "load,power_kw\n0,0.9\n1,1.5",
        "load,power (mW)\n0,900000\n1,1500000",
        "load,power\n0,900 W\n1,1.50 kW",
        "Target Load,Actual Load,ssj_ops,Average Active Power (W)\n90%,100%,7,1500\nActive Idle,,0,900",
    ],
)
def test_each_spelling_gives_the_same_curve(text):
    curve = read_curve(file(text))
    assert (curve.loads, curve.draws) == ((0, 1), pytest.approx((900, 1500)))


def test_the_curves_of_two_hosts_are_not_averaged():
    with pytest.raises(InputError, match="several hosts: a, b"):
        read_curve(file("host,load,watts\na,0,1\nb,1,2"))


def test_a_log_as_monitoring_exports_it():
    text = "time,instance,cpu,gpu0_util,gpu1_util,fan,watts\n0,a,1,1,0,7,300\n0,b,1,0.25,,7,65535"
    log, _, unused = read_power_log(file(text), UTC)
    assert (log.machines, log.load.gpu.tolist(), unused) == (["a", "b"], [0.5, 0.25], ["fan"])
    assert log.watts[0] == 300 and np.isnan(log.watts[1])


def test_an_idle_gpu_is_in_percent_if_a_busy_one_is():
    log, *_ = read_power_log(file("time,node,server,cpu,gpu0_util,gpu1_util,watts\n0,a,x,1,100,1,300"), UTC)
    assert log.load.gpu.tolist() == [0.505]
