"""Where a host's intensity comes from. Hosts `a` and `b` idle at 100 W: 36 s at 1,000 g/kWh are one gram."""

import pytest
from pytest import approx

GRAMS = "show([carbon.carbon_grams(a), carbon.carbon_grams(b)])"
WATTAGE = '<prop id="wattage_per_state" value="100:200"/>'


@pytest.mark.parametrize(
    ("change", "grams"),
    [
        ("2000", [3, 5]),
        ("2000, a", [3, 4]),
        ("{'a': 2000}", [3, 4]),
        ("{'world': 0}", [1, 3]),
        ("{36: 2000, 54: 4000}, 'a'", [4, 4]),
        ("'hosts.csv'", [3.5, 4]),
    ],
)
def test_new_intensity_holds_from_the_moment_it_is_set(child, change, grams):
    (child.folder / "hosts.csv").write_text("host_id,timestamp,carbon_intensity\na,54,4000\n")
    shown = child.simulate(
        f"sleep_for(36); carbon.set_intensity({change}); sleep_for(36)",
        enable="intensity={'a': 1000, 'b': {0: 3000, 36: 0, 54: 2000}}",
        after=GRAMS,
    )
    assert shown == [approx(grams)]


def test_zone_gives_its_hosts_a_file_that_lies_beside_the_platform(child):
    (child.folder / "site").mkdir()
    (child.folder / "site/grid.csv").write_text("time,carbon_intensity\n0,1000\n36,3000\n")
    child.platform(
        f"""<prop id="carbon_intensity_file" value="grid.csv"/>
        <zone id="room" routing="Full">
          <host id="a" speed="1Gf">{WATTAGE}</host>
          <host id="b" speed="1Gf">{WATTAGE}<prop id="carbon_intensity" value="500"/></host>
        </zone>""",
        "site/platform.xml",
    )
    shown = child.run("""
        carbon = carbonplug.simgrid.enable()
        engine = Engine(["test"])
        engine.load_platform("site/platform.xml")
        engine.run_until(72)
        show([carbon.carbon_grams("a"), carbon.carbon_grams("b")])
    """)
    assert shown == [approx([4, 1])]


def test_dated_series_is_read_from_the_given_start(child):
    shown = child.simulate(
        "sleep_for(72)",
        enable="intensity={'2024-05-01 10:00': 1000, '2024-05-01 11:00': 3000}, start='2024-05-01 10:59:24'",
        after=GRAMS,
    )
    assert shown == [approx([4, 4])]
    assert "[carbonplug] second 0 is 2024-05-01 10:59 UTC" in child.stderr


def test_run_that_outlasts_a_dated_series_is_an_error(child):
    with pytest.raises(
        AssertionError, match=r"InputError.*from 2024-05-01 12:00 UTC to 2024-05-01 13:00 UTC"
    ):
        child.simulate(
            "sleep_for(3 * 3600)", enable="intensity={'2024-05-01 10:00': 1, '2024-05-01 11:00': 3}"
        )
    assert not (child.folder / "trace.csv").exists()


def test_hosts_created_in_code_are_counted_whether_or_not_it_seals_them(child):
    shown = child.run("""
        carbon = carbonplug.simgrid.enable()
        engine = Engine(["test"])
        zone = engine.netzone_root.add_netzone_full("room")

        def create(name):
            host = zone.add_host(name, 1e9)
            host.set_property("wattage_per_state", "100:200")
            return host

        a = create("a").set_property("carbon_intensity", "1000").seal()
        b = create("b")
        carbon.set_intensity(2000, b)
        a.add_actor("x", execute, 36e9)
        engine.run()
        show([carbon.carbon_grams(name) for name in "ab"])
    """)
    assert shown == [approx([2, 2])]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        (WATTAGE, "has no carbon intensity"),
        ('<prop id="carbon_intensity" value="1"/>', "has no wattage_per_state"),
        (f'{WATTAGE}<prop id="carbon_intensity" value="low"/>', 'has "low" in carbon_intensity'),
        ('<prop id="wattage_per_state" value="1:2,1:2"/>', "has 1 speed but 2 entries"),
    ],
)
def test_bad_host_is_an_exception_before_the_simulation_starts(child, properties, message):
    child.platform(f'<host id="a" speed="1Gf">{properties}</host>')
    [(clock, error)] = child.run("""
        carbonplug.simgrid.enable()
        engine = Engine(["test"])
        engine.load_platform("platform.xml")
        try:
            engine.run_until(10)
        except CarbonplugError as error:
            show([Engine.clock, str(error)])
    """)
    assert clock == 0
    assert error.startswith(f'platform.xml: host "a" {message}')


@pytest.mark.parametrize(
    ("first", "mistake", "message"),
    [
        ("", "carbonplug.simgrid.enable()", "before loading or building the platform"),
        ("carbon = carbonplug.simgrid.enable()", "carbonplug.simgrid.enable()", "already called"),
        ("carbon = carbonplug.simgrid.enable()", "carbon.carbon_grams('c')", 'has no host "c"'),
        ("carbon = carbonplug.simgrid.enable()", "carbon.power_watts('master_host')", "master or storage"),
        ("carbon = carbonplug.simgrid.enable()", "carbon.set_intensity(-1)", "not an intensity"),
        ("carbon = carbonplug.simgrid.enable()", "carbon.set_intensity({'c': 1})", 'compute host "c"'),
    ],
)
def test_mistake_is_explained(child, first, mistake, message):
    [error] = child.run(f"""
        {first}
        engine = Engine(["test"])
        engine.load_platform("platform.xml")
        try:
            {mistake}
        except CarbonplugError as error:
            show(str(error))
    """)
    assert message in error
