"""PUE, embodied carbon and water, against arithmetic on paper."""

import pytest

from carbonplug import InputError, read_platform, simulate
from carbonplug.model.workload import Request
from tests.accounting.platforms import write_platform
from tests.support import HOUR, column, logged, workload

SITE = {"pue": 1.5, "embodied_carbon": "240kg", "host_lifetime": "100d", "wue": 2, "water_intensity": 3}
COLUMNS = [
    "overhead_energy_joules",
    "overhead_carbon_grams",
    "embodied_carbon_grams",
    "onsite_water_litres",
    "offsite_water_litres",
]
FLAT = {"wattage_per_state": "1000:1000"}


def test_each_property_has_its_own_column_and_carbon_stays_energy_times_intensity(tmp_path):
    platform = write_platform(tmp_path, count=2, zone=SITE, **FLAT)
    jobs = workload(logged(HOUR, request=Request(4, cores=1)), logged(2 * HOUR))
    result = simulate(platform, jobs)
    for name, a_host_hour in zip(COLUMNS, [1.8e6, 180, 100, 2, 4.5], strict=True):
        assert result.summary[name] == pytest.approx(4 * a_host_hour)
        assert result.hosts[name].tolist() == pytest.approx([2 * a_host_hour] * 2)
        assert column(result, name) == pytest.approx([a_host_hour, a_host_hour / 2])
    assert result.summary.carbon_grams == pytest.approx(4 * 360)
    assert column(result, "carbon_emission") == pytest.approx([360, 180])
    assert "8 L on site, 18 L at power stations" in repr(result)


def test_the_nearest_property_wins_and_a_job_pays_each_hosts_own(tmp_path):
    other = '<host id="z" speed="1f" core="4"><prop id="wattage_per_state" value="1000:1000"/></host>'
    platform = write_platform(tmp_path, zone={"pue": 2}, more=other, pue=1.1, **FLAT)
    result = simulate(platform, workload(logged(HOUR, request=Request(8, cores=1))))
    assert result.hosts.overhead_carbon_grams.tolist() == pytest.approx([36, 360])
    assert column(result, "overhead_carbon_grams") == pytest.approx([396])


@pytest.mark.parametrize(("zone", "given"), [({}, []), ({"wue": 0}, ["onsite_water_litres"])])
def test_only_what_the_platform_gives_is_reported(tmp_path, zone, given):
    result = simulate(write_platform(tmp_path, zone=zone, **FLAT), workload(logged(1)))
    assert [name for name in COLUMNS if result.summary[name] is not None] == given
    assert [name for name in COLUMNS if name in result.hosts] == given
    assert [name for name in COLUMNS if name in result.jobs] == given


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"pue": 0.4}, "from 1 to 10"),
        ({"pue": "1,4"}, "such as 1.4"),
        ({"wue": -1}, "litres per kWh"),
        ({"embodied_carbon": 5}, "no host_lifetime"),
        ({"embodied_carbon": "nan", "host_lifetime": "5y"}, "such as 1300kg"),
        ({"embodied_carbon": 5, "host_lifetime": 5}, "such as 5y"),
        (
            {"wue": 1, "more": '<host id="z" speed="1f"/>'},
            'platform.xml:3: host "z" has no wue, but "n0" has',
        ),
    ],
)
def test_bad_properties(tmp_path, properties, message):
    with pytest.raises(InputError, match=message):
        read_platform(write_platform(tmp_path, **properties))
